import { join } from "node:path";
import { Refusal, UsageError } from "../core/errors.js";
import type { Repository, Worktree } from "../core/workspace.js";
import { statOf } from "../system/paths.js";
import { checkoutOf, isAncestor, listRefs, resolveRevision, tryGit } from "./git.js";
import { commonAncestor } from "./merge.js";
import type { Head } from "./repository.js";

// Where a task starts, and the branch that it lands on.

export type Base = Pick<Worktree, "base" | "target" | "upstream">;

/** Where `--base REF` starts a task, and where it lands: on REF if that is a branch, or else on the current one. */
export async function resolveBase(repository: Repository, ref: string, head: Pick<Head, "branch">): Promise<Base> {
  const name = await nameOf(repository, ref);
  const base = name && (await resolveRevision(repository, `${name}^{commit}`));
  if (name && base) return { base, ...(branchOf(name) ?? { target: head.branch }) };
  throw new UsageError(`--base ${ref}: there is no such branch, tag or commit. If it is new, run git fetch first.`);
}

/** A local or a remote branch, as a place to land. */
export async function findBranch(repository: Repository, ref: string): Promise<Omit<Base, "base"> | undefined> {
  return branchOf((await nameOf(repository, ref)) ?? "");
}

function branchOf(name: string): Omit<Base, "base"> | undefined {
  if (name.startsWith("refs/heads/")) return { target: name.slice("refs/heads/".length) };
  const remoteBranch = /^refs\/remotes\/[^/]+\/(.+)$/.exec(name)?.[1];
  return remoteBranch ? { target: remoteBranch, upstream: name } : undefined;
}

async function nameOf(repository: Repository, ref: string): Promise<string | undefined> {
  return (await fullName(repository, ref)) ?? onlyRemoteBranch(repository, ref);
}

/** A revision such as `main~2` has no full name, and stays as it is. */
async function fullName(repository: Repository, ref: string): Promise<string | undefined> {
  if (ref.startsWith("-")) return undefined;
  // Git would prefer a tag of the same name.
  const branch = `refs/heads/${ref}`;
  const isBranch = (await tryGit(repository, ["show-ref", "--verify", "--quiet", branch])).code === 0;
  // For a symbolic ref, this gives the branch that it points to.
  const query = ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", isBranch ? branch : ref];
  const { code, stdout } = await tryGit(repository, query);
  return code === 0 ? stdout.trim() || ref : undefined;
}

/** As with `git switch`, a branch that exists on just one remote can be named without it. */
async function onlyRemoteBranch(repository: Repository, branch: string): Promise<string | undefined> {
  const refs = await listRefs(repository, "refs/remotes/");
  const matches = refs.filter((ref) => ref.split("/").slice(3).join("/") === branch);
  return matches.length === 1 ? matches[0] : undefined;
}

export interface Target {
  branch: string;
  /** The commit to land on. */
  tip: string;
  /** Where the local branch is now. Null if only a remote has it so far. */
  from: string | null;
}

/** The branch that the task lands on, as it is now. */
export async function targetOf({ repository, target, upstream }: Worktree): Promise<Target> {
  const from = (target && (await resolveRevision(repository, `refs/heads/${target}`))) || null;
  const remoteTip = upstream && (await resolveRevision(repository, upstream));
  const isBehind = remoteTip && (!from || (await isAncestor(repository, from, remoteTip)));
  const tip = isBehind ? remoteTip : from;
  if (target && tip) return { branch: target, tip, from };
  const cause = target ? `The branch ${target} no longer exists` : "It started from a detached HEAD";
  throw new Refusal(`${cause}. Name the branch to land on with --onto BRANCH.`);
}

export async function retarget({ repository }: Worktree, name: string): Promise<Pick<Worktree, "target" | "upstream">> {
  const found = await findBranch(repository, name);
  if (!found) throw new UsageError(`--onto ${name}: there is no such branch. To make one: git branch ${name}`);
  return { upstream: undefined, ...found };
}

/**
 * What a branch that no longer exists is called now. A branch takes its reflog along, and that records the rename.
 * One from before `since` was of an earlier branch with the same name.
 */
export async function renamedTo(repository: Repository, branch: string, since: number): Promise<string | undefined> {
  if (await resolveRevision(repository, `refs/heads/${branch}`)) return undefined;
  const message = `Branch: renamed refs/heads/${branch} to `;
  const search = ["--walk-reflogs", "--branches", "--fixed-strings", `--grep-reflog=${message}`];
  const { stdout } = await tryGit(repository, ["log", ...search, "--no-show-signature", "--date=unix", "--format=%gD"]);
  const names = new Set<string>();
  for (const [, name = "", seconds] of stdout.matchAll(/^(?:refs\/heads\/)?(.+)@\{(\d+)\}$/gm)) {
    // An entry has only whole seconds, so the time of its file settles a tie.
    const written = statOf(join(repository.commonDir, "logs/refs/heads", name))?.mtimeMs ?? since;
    if (Number(seconds) >= Math.floor(since / 1000) && written >= since) names.add(name);
  }
  return names.size === 1 ? [...names][0] : undefined;
}

/** The task's base, or a later commit of the target if the agent has merged that in or rebased onto it. */
export async function mergeBase(worktree: Worktree, commit?: string): Promise<string> {
  const { base, target, upstream } = worktree;
  const [checkout, head] = commit ? [worktree.repository, commit] : [checkoutOf(worktree), "HEAD"];
  if (!target || (await resolveRevision(checkout, head)) === base) return base;
  let newest = base;
  for (const ref of [`refs/heads/${target}`, ...(upstream ? [upstream] : [])]) {
    const common = await commonAncestor(checkout, head, ref);
    if (common && !(await isAncestor(checkout, common, newest))) newest = common;
  }
  return newest;
}
