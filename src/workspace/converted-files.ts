import { lstatSync, readFileSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import type { Worktree } from "../core/workspace.js";
import { withTempFolder } from "../system/temp-folder.js";
import { listChanges } from "./change-list.js";
import { checkoutOf, git, gitList, tryGit } from "./git.js";
import { withIndexCopy } from "./git-index.js";
import { STREAMED_BYTES } from "./git-settings.js";
import { BYTES, onDisk, readable } from "./latin1.js";

// Git may store a file with other line ends, another mode, or through a filter. Paths are latin1 here.

const ATTRIBUTES = /(^|\/)\.gitattributes$/;
const EXECUTABLE = 0o100;

const statsOf = (root: string, path: string): Stats | undefined =>
  lstatSync(onDisk(root, path), { throwIfNoEntry: false });

/** The files that may no longer be as git wrote them. A change of mode or line ends alone need not show in the tree. */
async function touchedFiles(worktree: Worktree, tree: string): Promise<string[]> {
  const { repository, base, path: root } = worktree;
  const [paths, changes] = await Promise.all([
    gitList(repository, ["ls-tree", "-r", "-z", "--name-only", tree], BYTES),
    listChanges(repository, base, tree, BYTES),
  ]);
  const changed = new Set(changes.map(({ path }) => path));
  const hasNewRules = changes.some(({ path }) => ATTRIBUTES.test(path));
  const checkedOutAt = statSync(join(checkoutOf(worktree).gitDir, "baton-complete")).mtimeMs;
  return paths.filter((path) => {
    const stats = statsOf(root, path);
    if (!stats?.isFile() || stats.size > STREAMED_BYTES) return false;
    return hasNewRules || changed.has(path) || stats.ctimeMs >= checkedOutAt;
  });
}

function isSameFile(root: string, other: string, path: string): boolean {
  const [mine, theirs] = [statsOf(root, path), statsOf(other, path)];
  if (!mine || !theirs?.isFile() || (mine.mode & EXECUTABLE) !== (theirs.mode & EXECUTABLE)) return false;
  return mine.size === theirs.size && readFileSync(onDisk(root, path)).equals(readFileSync(onDisk(other, path)));
}

/** The worktree's files that would come out differently in a fresh checkout of its tree. */
export async function convertedFiles(worktree: Worktree, tree: string): Promise<string[]> {
  const paths = await touchedFiles(worktree, tree);
  if (paths.length === 0) return [];
  const checkout = checkoutOf(worktree);
  return withTempFolder("fresh", async (fresh) => {
    await withIndexCopy(checkout, async (index) => {
      await git(checkout, ["read-tree", tree], index);
      const args = ["checkout-index", `--prefix=${fresh}/`, "-z", "--stdin"];
      // A file that git fails to write counts as different.
      await tryGit(checkout, args, { ...index, ...BYTES, input: `${paths.join("\0")}\0` });
    });
    return paths.filter((path) => !isSameFile(worktree.path, fresh, path)).map(readable);
  });
}
