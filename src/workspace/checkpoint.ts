import { cpSync, existsSync, lstatSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isCredentialPath } from "../domain/credentials.js";
import { Refusal } from "../domain/errors.js";
import type { Snapshot } from "../domain/task.js";
import type { Checkpoint, GitWorkspace, Repository } from "../domain/workspace.js";
import { BATON_IDENTITY, checkoutOf, type GitOptions, git, gitList, resolveRevision, tryGit } from "./git.js";

/** Works on a copy of the index, so that the real one is never touched and unchanged files are not read again. */
async function withIndexCopy<T>(checkout: Repository, use: (options: GitOptions) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "baton-index-"));
  const [index, copy] = [join(checkout.gitDir, "index"), join(folder, "index")];
  try {
    // Git trusts an entry only if it is older than the index, so the copy must not look newer.
    if (existsSync(index)) cpSync(index, copy, { preserveTimestamps: true });
    return await use({ env: { GIT_INDEX_FILE: copy } });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Git lists a nested repository as a folder, and could store only a pointer to it. */
function cannotBeKept(path: string): boolean {
  return path.endsWith("/") || isCredentialPath(path);
}

function untrackedFiles(checkout: Repository): Promise<string[]> {
  return gitList(checkout, ["ls-files", "-z", "--others", "--exclude-standard"]);
}

/** Untracked credential files and nested repositories, which no checkpoint holds. */
export async function filesLeftOut(workspace: GitWorkspace): Promise<string[]> {
  return (await untrackedFiles(checkoutOf(workspace))).filter(cannotBeKept);
}

export function currentTree(workspace: GitWorkspace): Promise<string> {
  const checkout = checkoutOf(workspace);
  return withIndexCopy(checkout, async (index) => {
    const [untracked] = await Promise.all([untrackedFiles(checkout), git(checkout, ["add", "--update"], index)]);
    const input = untracked.filter((path) => !cannotBeKept(path)).join("\0");
    if (input)
      await git(checkout, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { ...index, input });
    return git(checkout, ["write-tree"], index);
  });
}

function refFolder({ key }: GitWorkspace): string {
  return `refs/baton/${key}/`;
}

/** Its parent is HEAD, so it also keeps any commits that the agent made. */
export async function takeCheckpoint(workspace: GitWorkspace, name: string): Promise<Checkpoint> {
  const checkout = checkoutOf(workspace);
  const [tree, head] = await Promise.all([currentTree(workspace), resolveRevision(checkout, "HEAD")]);
  const args = ["commit-tree", tree, ...(head ? ["-p", head] : []), "-m", `Baton checkpoint: ${name}`];
  const commit = await git(checkout, args, { env: BATON_IDENTITY });
  const ref = refFolder(workspace) + name;
  await git(checkout, ["update-ref", ref, commit]);
  return { ref, commit, tree };
}

/** Turns the files from `from`, which they must match, into `to`. */
export async function restoreCheckpoint(
  workspace: GitWorkspace,
  from: Pick<Checkpoint, "tree">,
  to: Pick<Snapshot, "tree" | "base">,
): Promise<void> {
  const checkout = checkoutOf(workspace);
  await refuseToOverwriteIgnored(checkout, from.tree, to.tree);
  await withIndexCopy(checkout, async (index) => {
    await git(checkout, ["read-tree", "--reset", from.tree], index);
    await tryGit(checkout, ["update-index", "-q", "--refresh"], index);
    await git(checkout, ["read-tree", "-m", "-u", from.tree, to.tree], index);
  });
  // A worktree's index is the task's own, and a stale one would bring back what was just removed.
  if (workspace.kind === "worktree") await git(checkout, ["reset", "--quiet", "--mixed", to.base ?? workspace.base]);
}

/** No checkpoint holds an ignored file, so overwriting one could not be undone. */
async function refuseToOverwriteIgnored(checkout: Repository, from: string, to: string): Promise<void> {
  const added = await gitList(checkout, ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to]);
  for (const path of added.filter((it) => existsSync(join(checkout.root, it)))) {
    if (!lstatSync(join(checkout.root, path)).isFile()) continue;
    if ((await git(checkout, ["hash-object", "--", path])) === (await resolveRevision(checkout, `${to}:${path}`)))
      continue;
    throw new Refusal(
      `${path} would be overwritten, and no checkpoint holds it. Move it away in ${checkout.root} first.`,
    );
  }
}

export async function dropCheckpoints(workspace: GitWorkspace, keep: string[]): Promise<void> {
  const folder = refFolder(workspace);
  const refs = await git(workspace.repository, ["for-each-ref", "--format=%(refname)", folder]);
  const dropped = refs.split("\n").filter((ref) => ref && !keep.includes(ref.slice(folder.length)));
  await git(workspace.repository, ["update-ref", "--stdin"], {
    input: dropped.map((ref) => `delete ${ref}\n`).join(""),
  });
}

/** Commits exactly this tree in the user's own name. If that fails, what they had staged is as it was. */
export async function commitTree(checkout: Repository, tree: string, message: string): Promise<string> {
  await withIndexCopy(checkout, async (index) => {
    await git(checkout, ["read-tree", tree], index);
    await git(checkout, ["commit", "--quiet", "--file=-"], { ...index, input: message, attached: true });
  });
  await git(checkout, ["reset", "--quiet"]);
  return git(checkout, ["rev-parse", "HEAD"]);
}
