import { readdirSync } from "node:fs";
import type { Repository, Worktree } from "../core/workspace.js";
import { pathOf, splitList } from "./git.js";
import { asBytes, BYTES, onDisk, readable } from "./latin1.js";
import { queryObjects } from "./object-query.js";
import { checkedOutSubmodules, GITLINK } from "./submodules.js";

// The disk is compared with the tree directly. Git's own list of ignored files has gaps: it does not look inside a
// nested repository, or a folder that has replaced a tracked file. Paths are latin1 here, so that any name compares.

/** A folder's path ends in a slash. */
async function pathsInTree(repository: Repository, tree: string, prefix: string): Promise<string[]> {
  const listing = await queryObjects(repository, [tree], ["ls-tree", "-r", "-t", "-z", tree], BYTES);
  return splitList(listing).map((entry) => {
    const isFolder = entry.startsWith("040000") || entry.startsWith(GITLINK);
    return `${prefix}${pathOf(entry)}${isFolder ? "/" : ""}`;
  });
}

async function savedPaths(worktree: Worktree, tree: string, prefix = ""): Promise<string[]> {
  const [own, submodules] = await Promise.all([
    pathsInTree(worktree.repository, tree, prefix),
    checkedOutSubmodules(worktree, tree),
  ]);
  const inner = submodules.map(({ path, workspace, commit }) =>
    savedPaths(workspace as Worktree, commit, `${prefix}${asBytes(path)}/`),
  );
  return own.concat(...(await Promise.all(inner)));
}

type IsWhole = (folder: string) => boolean;

export interface Unsaved {
  files: string[];
  /** Each ends in a slash. */
  emptyFolders: string[];
}

/**
 * What is in a folder, but for the saved paths. A repository's `.git` folder counts as one file. So does a folder that
 * holds nothing saved and that `isWhole` accepts, with a slash at its end.
 */
function listUnsaved(root: string, saved = new Set<string>(), isWhole: IsWhole = () => false): Unsaved {
  const emptyFolders: string[] = [];
  function list(folder: string): string[] {
    const entries = readdirSync(onDisk(root, folder), { withFileTypes: true, ...BYTES });
    if (entries.length === 0 && folder && !saved.has(folder)) emptyFolders.push(readable(folder));
    return entries.flatMap((entry) => {
      const path = folder + entry.name;
      // As a file, it only points to a git folder elsewhere.
      if (entry.name === ".git") return entry.isDirectory() ? readable(path) : [];
      if (!entry.isDirectory()) return saved.has(path) ? [] : readable(path);
      const inner = `${path}/`;
      return !saved.has(inner) && isWhole(readable(inner)) ? readable(inner) : list(inner);
    });
  }
  return { files: list("").sort(), emptyFolders };
}

export const filesUnder = (root: string): string[] => listUnsaved(root).files;

/** Everything in the worktree that the tree does not hold, whatever the reason. */
export async function unsavedFiles(worktree: Worktree, tree: string, isWhole: IsWhole): Promise<Unsaved> {
  return listUnsaved(worktree.path, new Set(await savedPaths(worktree, tree)), isWhole);
}
