import { UsageError } from "../core/errors.js";
import type { Repository, Worktree } from "../core/workspace.js";
import { gitLines, resolveRevision, tryGit } from "./git.js";
import type { Head } from "./repository.js";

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
  const refs = await gitLines(repository, ["for-each-ref", "--format=%(refname)", "refs/remotes/"]);
  const matches = refs.filter((ref) => ref.split("/").slice(3).join("/") === branch);
  return matches.length === 1 ? matches[0] : undefined;
}
