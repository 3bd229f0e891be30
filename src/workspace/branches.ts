import { join } from "node:path";
import type { Repository, Worktree } from "../core/workspace.js";
import { isInside } from "../system/paths.js";
import { git, isAncestor, listRefs, resolveRevision, tryGit } from "./git.js";

const SLUG_CHARS = 40;
const PREFIXES = ["baton", "baton-task", "baton-work"];

/** Whole words of the title, after the task's key. */
export function branchName(key: string, title: string, prefix = "baton"): string {
  const words = title
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}|'/gu, "")
    .match(/[a-z0-9]+/g);
  const slug = `${words?.join("-") ?? ""}-`.slice(0, SLUG_CHARS + 1).replace(/[^-]*$/, "");
  return `${prefix}/${key}-${slug}`.replace(/-+$/, "");
}

/** Git cannot have `baton/x` beside a branch called `baton`, here or on a remote, so then it takes another prefix. */
export async function availableBranch(repository: Repository, branch: string): Promise<string> {
  const patterns = PREFIXES.flatMap((prefix) => [`refs/heads/${prefix}`, `refs/remotes/*/${prefix}`]);
  const refs = await listRefs(repository, ...patterns);
  const taken = refs.map((ref) => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, ""));
  const [prefix = "", name] = branch.split("/");
  if (!taken.includes(prefix)) return branch;
  const free = PREFIXES.find((it) => !taken.includes(it));
  return free ? `${free}/${name}` : `${prefix}-${name}`;
}

/** Whether someone has checked the task's branch out elsewhere, or put commits on it that `kept` does not lead to. */
export async function isTakenOver({ repository, branch, path }: Worktree, kept: string): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  if (!branch || !(await resolveRevision(repository, ref))) return false;
  const user = await git(repository, ["for-each-ref", "--format=%(worktreepath)", ref]);
  return (user !== "" && !isInside(user, path)) || !(await isAncestor(repository, ref, kept));
}

export async function unusedBranch(repository: Repository, branch: string): Promise<string> {
  let number = 2;
  while (await resolveRevision(repository, `refs/heads/${branch}-${number}`)) number++;
  return `${branch}-${number}`;
}

/** Says whether it worked. It does not if the branch is gone or the name is taken, and the old name then stays. */
export async function renameBranch(repository: Repository, from: string, to: string): Promise<boolean> {
  return (await tryGit(repository, ["branch", "--move", from, to])).code === 0;
}

interface Plan extends Pick<Worktree, "repository" | "key" | "base" | "target" | "upstream"> {
  folder: string;
  /** Names its branch. Without one, its HEAD is detached. */
  title: string;
}

export function planWorktree({ folder, title, ...known }: Plan): Worktree {
  const branch = title ? branchName(known.key, title) : null;
  return { kind: "worktree", path: join(folder, known.key), branch, ...known };
}
