import { existsSync, lstatSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Worktree } from "../core/workspace.js";
import { ecosystemOf, isDependencyFolder } from "./dependencies/folders.js";
import { checkoutOf } from "./git.js";
import { LITTER, NODE_RECEIPTS, patchedFiles } from "./patched-packages.js";
import { type Unsaved, unsavedFiles } from "./unsaved-files.js";

// No checkpoint holds an ignored file or a credential. So Baton records those that can be made again: what it copied in, and what the
// setup or a check made. Any other is somebody's work, which will not land and must not be deleted.

const INVENTORY = "baton-inventory.json";
const COMPARED_BYTES = 20 * 1024 * 1024;

interface Inventory {
  /** Each file's size and time. A folder of installed packages is one entry, ending in a slash. */
  reproducible: Record<string, string>;
  /** Installed files that were edited by hand. */
  patched: string[];
  /** Those that were copied in, or made by the setup or a check. */
  emptyFolders: string[];
  /** The files and empty folders that a check wrote. */
  checkOutput: string[];
}

const fileOf = (worktree: Worktree): string => join(checkoutOf(worktree).gitDir, INVENTORY);

function readInventory(worktree: Worktree): Inventory {
  const file = fileOf(worktree);
  const stored = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  return { reproducible: {}, patched: [], emptyFolders: [], checkOutput: [], ...stored };
}

function stampOf(root: string, path: string): string {
  const stats = path.endsWith("/") ? undefined : lstatSync(join(root, path), { throwIfNoEntry: false });
  return stats ? `${stats.size} ${stats.mtimeMs}` : "";
}

const isFolder = (path: string): boolean => path.endsWith("/");
const hasReceipt = (folder: string): boolean => NODE_RECEIPTS.some((name) => existsSync(join(folder, name)));

/** A test's fixture may be called node_modules too. No installer has been there, and it holds more than links. */
function isHandMade(folder: string): boolean {
  if (basename(folder) !== "node_modules" || hasReceipt(folder)) return false;
  return readdirSync(folder, { withFileTypes: true }).some((it) => it.isDirectory() && !/^[.@]/.test(it.name));
}

async function filesOutside(
  worktree: Worktree,
  tree: string,
  isInstalled: (path: string) => boolean,
): Promise<Unsaved> {
  const isWhole = (path: string): boolean =>
    isDependencyFolder(join(worktree.path, path.slice(0, -1))) && isInstalled(path);
  const { files, emptyFolders } = await unsavedFiles(worktree, tree, isWhole);
  return { files: files.filter((path) => !LITTER.test(path)), emptyFolders };
}

/** What a worktree holds that a fresh checkout of the tree would not, even once it was set up. */
export interface Extras {
  /** Files that cannot be made again. */
  unaccounted: string[];
  emptyFolders: string[];
  checkOutput: string[];
}

export async function extrasIn(worktree: Worktree, tree: string): Promise<Extras> {
  const { path: root } = worktree;
  const inventory = readInventory(worktree);
  const { reproducible } = inventory;
  const isKnown = (path: string): boolean => Object.hasOwn(reproducible, path);
  const isInstalled = (path: string): boolean => isKnown(path) || !isHandMade(join(root, path));
  const { files, emptyFolders } = await filesOutside(worktree, tree, isInstalled);
  const unknown = files.filter((path) => !isFolder(path) && reproducible[path] !== stampOf(root, path));
  const packages = files
    .filter((path) => isFolder(path) && (isKnown(path) || hasReceipt(join(root, path))))
    .map((path) => join(root, path.slice(0, -1)))
    .filter(ecosystemOf);
  const [knownFolders, output] = [new Set(inventory.emptyFolders), new Set(inventory.checkOutput)];
  return {
    unaccounted: [...unknown, ...(await patchedFiles(root, packages, fileOf(worktree), inventory.patched))],
    emptyFolders: emptyFolders.filter((path) => !knownFolders.has(path)),
    checkOutput: [...files, ...emptyFolders].filter((path) => output.has(path)),
  };
}

/** The files that the tree does not hold, and that cannot be made again. */
export async function unaccountedFiles(worktree: Worktree, tree: string): Promise<string[]> {
  return (await extrasIn(worktree, tree)).unaccounted;
}

/** Records that all that is outside the tree can be made again, but for these paths. Returns those that are new or changed. */
export async function recordReproducible(
  worktree: Worktree,
  tree: string,
  except: string[],
  maker: "setup" | "check" = "setup",
): Promise<string[]> {
  const earlier = readInventory(worktree);
  const isInstalled = (folder: string): boolean =>
    Object.hasOwn(earlier.reproducible, folder) || !except.some((it) => it.startsWith(folder));
  const outside = await filesOutside(worktree, tree, isInstalled);
  const excepted = new Set(except);
  const files = outside.files.filter((path) => !excepted.has(path));
  const emptyFolders = outside.emptyFolders.filter((path) => !excepted.has(path));
  const reproducible = Object.fromEntries(files.map((path) => [path, stampOf(worktree.path, path)]));
  const packages = files.filter(isFolder);
  const patched = except.filter((path) => packages.some((folder) => path.startsWith(folder)));

  const knownFolders = new Set(earlier.emptyFolders);
  const made = [
    ...files.filter((path) => !isFolder(path) && reproducible[path] !== earlier.reproducible[path]),
    ...emptyFolders.filter((path) => !knownFolders.has(path)),
  ];
  const output = new Set([...earlier.checkOutput, ...(maker === "check" ? made : [])]);
  const checkOutput = [...files, ...emptyFolders].filter((path) => output.has(path));
  const inventory: Inventory = { reproducible, patched, emptyFolders, checkOutput };
  writeFileSync(`${fileOf(worktree)}.new`, JSON.stringify(inventory));
  renameSync(`${fileOf(worktree)}.new`, fileOf(worktree));
  return made;
}

/** Sets a worktree up, and records the ignored files that this makes. */
export async function asReproducible<T>(worktree: Worktree, tree: string, work: () => Promise<T>): Promise<T> {
  const { unaccounted, emptyFolders } = await extrasIn(worktree, tree);
  return work().finally(
    () => existsSync(worktree.path) && recordReproducible(worktree, tree, [...unaccounted, ...emptyFolders]),
  );
}

/** Those of the files that are not the same in another folder. */
export function differingFiles(root: string, other: string, paths: string[]): string[] {
  return paths.filter((path) => {
    const [mine, theirs] = [root, other].map((it) =>
      existsSync(join(it, path)) ? lstatSync(join(it, path)) : undefined,
    );
    if (!mine?.isFile() || !theirs?.isFile() || mine.size !== theirs.size || mine.size > COMPARED_BYTES) return true;
    return !readFileSync(join(root, path)).equals(readFileSync(join(other, path)));
  });
}
