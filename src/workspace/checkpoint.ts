import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../domain/errors.js";
import type { Snapshot } from "../domain/task.js";
import type { Checkpoint, GitWorkspace, Repository, Worktree } from "../domain/workspace.js";
import { type Files, readFiles, withIndexCopy } from "./files.js";
import { BATON_IDENTITY, checkoutOf, git, gitList, resolveRevision, tryGit } from "./git.js";
import { checkedOutSubmodules, hasCommit, submodulesAt, withoutEdits } from "./submodules.js";

function refFolder({ key }: GitWorkspace): string {
  return `refs/baton/${key}/`;
}

/** Its parent is HEAD, so it also keeps any commits that the agent made. */
export async function takeCheckpoint(workspace: GitWorkspace, name: string): Promise<Checkpoint> {
  const checkout = checkoutOf(workspace);
  const [files, head] = await Promise.all([readFiles(workspace), resolveRevision(checkout, "HEAD")]);
  const args = ["commit-tree", files.tree, ...(head ? ["-p", head] : []), "-m", `Baton checkpoint: ${name}`];
  const commit = await git(checkout, args, { env: BATON_IDENTITY });
  const ref = refFolder(workspace) + name;
  await keepSubmodules(files, ref);
  await git(checkout, ["update-ref", ref, commit]);
  return { ref, commit, tree: files.tree };
}

/** A submodule's objects are in its own repository, so that needs a ref too. */
async function keepSubmodules({ submodules }: Pick<Files, "submodules">, ref: string): Promise<void> {
  for (const { workspace, commit } of submodules) {
    await git(checkoutOf(workspace), ["update-ref", ref, commit]);
    await keepSubmodules({ submodules: await checkedOutSubmodules(workspace, commit) }, ref);
  }
}

/** Turns the files from `from`, which they must match, into `to`. */
export async function restoreCheckpoint(
  workspace: GitWorkspace,
  from: Pick<Checkpoint, "tree">,
  to: Pick<Snapshot, "tree" | "base">,
): Promise<void> {
  const checkout = checkoutOf(workspace);
  await refuseToOverwriteIgnored(checkout, from.tree, to.tree);
  await restoreSubmodules(workspace, from.tree, to.tree);
  await withIndexCopy(checkout, async (index) => {
    await git(checkout, ["read-tree", "--reset", from.tree], index);
    await tryGit(checkout, ["update-index", "-q", "--ignore-submodules", "--refresh"], index);
    await git(checkout, ["read-tree", "-m", "-u", from.tree, to.tree], index);
  });
  if (workspace.kind === "worktree") await resetHead({ ...workspace, base: to.base ?? workspace.base });
}

async function restoreSubmodules(parent: GitWorkspace, from: string, to: string): Promise<void> {
  const present = await checkedOutSubmodules(parent, from);
  const wanted = present.length > 0 ? await submodulesAt(parent.repository, to) : [];
  for (const { path, commit, workspace } of present) {
    const next = wanted.find((it) => it.path === path)?.commit;
    if (!next || next === commit || !(await hasCommit(workspace.repository, next))) continue;
    const base = await withoutEdits(workspace.repository, next);
    await restoreCheckpoint(workspace, { tree: commit }, { tree: next, base });
  }
}

/** Puts a worktree's HEAD and index on its base. A stale index would bring back what was just removed. */
export async function resetHead(worktree: Worktree): Promise<void> {
  const checkout = checkoutOf(worktree);
  // The agent may have checked out one of the user's branches, which a reset would move.
  const ownBranch = worktree.branch && `refs/heads/${worktree.branch}`;
  const isOnOwnBranch = (await tryGit(checkout, ["symbolic-ref", "--quiet", "HEAD"])).stdout.trim() === ownBranch;
  await git(checkout, ["update-ref", ...(isOnOwnBranch ? [] : ["--no-deref"]), "HEAD", worktree.base]);
  await git(checkout, ["read-tree", "--reset", worktree.base]);
  await tryGit(checkout, ["update-index", "-q", "--ignore-submodules", "--refresh"]);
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
  for (const { repository } of dropped[0] ? await submodulesAt(workspace.repository, dropped[0]) : []) {
    if (repository) await dropCheckpoints({ ...workspace, repository }, keep);
  }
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
