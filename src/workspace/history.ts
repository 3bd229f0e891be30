import type { Worktree } from "../core/workspace.js";
import { checkoutOf, splitList, tryGit } from "./git.js";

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
