// Reads what git knows of a repository: where it is, its HEAD and its history.

import type { Repository, Worktree } from "../core/workspace.js";
import { type Checkout, checkoutOf, git, gitFailure, gitList, splitList, tryGit } from "./git.js";

/** The checkout that holds `folder`, if any. */
export async function findRepository(folder: string): Promise<Repository | undefined> {
  const args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
  const result = await tryGit({ root: folder }, args);
  if (result.stderr.includes("not a git repository")) return undefined;
  if (result.code !== 0) throw gitFailure(args, result);
  const [root = "", gitDir = "", commonDir = ""] = result.stdout.split("\n");
  return { root, gitDir, commonDir };
}

export interface Head {
  commit: string | null;
  branch: string | null;
  uncommitted: string[];
}

/** How many space-separated fields come before the path, for each kind of status entry. */
const FIELDS_BEFORE_PATH: Record<string, number> = { "1": 8, u: 10, "?": 1 };

export async function describeHead(checkout: Checkout, untracked: "normal" | "all" = "normal"): Promise<Head> {
  const options = ["--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty"];
  const entries = await gitList(checkout, ["status", "-z", `--untracked-files=${untracked}`, ...options]);
  const header = (name: string, absent: string): string | null => {
    const value = entries.find((entry) => entry.startsWith(`# ${name} `))?.slice(name.length + 3);
    return value === undefined || value === absent ? null : value;
  };
  return {
    commit: header("branch.oid", "(initial)"),
    branch: header("branch.head", "(detached)"),
    uncommitted: entries
      .filter((entry) => !entry.startsWith("#"))
      .map((entry) => entry.split(" ").slice(FIELDS_BEFORE_PATH[entry.charAt(0)]).join(" ")),
  };
}

const SAMPLE_SUBJECTS = 8;
const SUBJECT_CHARS = 120;
const LOG = ["log", "-z", "--no-merges", "--no-show-signature", "--encoding=UTF-8"];

/** What an agent is shown of the repository's style. */
export async function recentSubjects({ repository, base }: Worktree): Promise<string[]> {
  const { stdout } = await tryGit(repository, [...LOG, `-${SAMPLE_SUBJECTS}`, "--format=%s", base, "--"]);
  return splitList(stdout).map((subject) => [...subject].slice(0, SUBJECT_CHARS).join(""));
}

/** The messages of the commits made in the worktree since `since`, oldest first. Merged branches add none. */
export async function ownCommitMessages(worktree: Worktree, since: number): Promise<string[]> {
  const { base, target } = worktree;
  const range = ["--ignore-missing", "HEAD", `^${base}`, ...(target ? [`^refs/heads/${target}`] : [])];
  const options = ["--first-parent", "--reverse", `--since=@${Math.floor(since / 1000)}`, "--format=%B"];
  const { stdout } = await tryGit(checkoutOf(worktree), [...LOG, ...options, ...range, "--"]);
  return splitList(stdout).flatMap((message) => message.trim() || []);
}

/** `git merge-tree --write-tree`, on which accept relies, came with 2.38. */
export async function gitVersion(): Promise<{ version: string; supported: boolean }> {
  const [version = "", major, minor] = /(\d+)\.(\d+)\S*/.exec(await git({ root: "/" }, ["--version"])) ?? [];
  return { version, supported: Number(major) > 2 || Number(minor) >= 38 };
}
