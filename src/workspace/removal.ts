import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname } from "node:path";
import { listFiles, summarizePaths } from "../core/format.js";
import type { Worktree } from "../core/workspace.js";
import { type Files, readFiles } from "./files.js";
import { isAncestor, resolveRevision, tryGit } from "./git.js";
import { filesUnder, unaccountedFiles } from "./inventory.js";
import {
  deleteGitFolders,
  ensureWorktree,
  isOrphaned,
  markIncomplete,
  refuseIfMoved,
  worktreeExists,
} from "./worktree.js";

export function describeKept(folder: string, kept: string[]): string {
  return `No checkpoint holds ${listFiles(summarizePaths(kept), 10)}, so that is kept in ${folder}. Take what you need, then run: baton gc --force`;
}

/**
 * Removes a worktree and its branch, once `checkpoint` has kept its files. Whatever cannot be accounted for stays where
 * it is, in a folder that holds nothing else.
 */
export async function removeWorktree(
  worktree: Worktree,
  checkpoint?: (files: Files) => Promise<void>,
): Promise<{ kept: string[] }> {
  const { repository, path, branch, key, base } = worktree;
  // It is renamed first, so that what a crash leaves of it is not taken for files that must be kept.
  const trash = `${path}.removed`;
  refuseIfMoved(worktree);
  await rm(trash, { recursive: true, force: true });
  if (isOrphaned(worktree)) await ensureWorktree(worktree);
  if (worktreeExists(worktree)) {
    const files = await readFiles(worktree);
    await checkpoint?.(files);
    const kept = await unaccountedFiles(worktree, files.tree);
    // A crash must not make its half-deleted files look like the task's change.
    markIncomplete(worktree);
    if (kept.length > 0) await deleteAllBut(path, kept);
    else renameSync(path, trash);
  }
  await rm(trash, { recursive: true, force: true });
  deleteGitFolders(worktree);

  const last =
    existsSync(repository.gitDir) && ((await resolveRevision(repository, `refs/baton/${key}/final`)) ?? base);
  // It fails only if the user has checked the branch out, and then it is theirs.
  if (branch && last && (await isAncestor(repository, `refs/heads/${branch}`, last)))
    await tryGit(repository, ["branch", "-D", branch]);
  const kept = existsSync(path) ? filesUnder(path) : [];
  if (kept.length === 0) rmSync(path, { recursive: true, force: true });
  return { kept };
}

/** Most of its time is spent waiting for the disk, so it deletes several files at once. */
async function deleteAllBut(root: string, paths: string[]): Promise<void> {
  const kept = new Set(paths);
  const parents = new Set<string>();
  for (const path of kept)
    for (let it = dirname(path); it !== "." && !parents.has(it); it = dirname(it)) parents.add(it);

  async function clear(folder: Buffer, prefix: string): Promise<void> {
    for (const name of readdirSync(folder, { encoding: "buffer" })) {
      const [path, place] = [prefix + name.toString(), Buffer.concat([folder, Buffer.from("/"), name])];
      if (kept.has(path)) continue;
      if (parents.has(path)) await clear(place, `${path}/`);
      else await rm(place, { recursive: true, force: true });
    }
  }
  await clear(Buffer.from(root), "");
}
