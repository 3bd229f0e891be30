// No checkpoint holds an ignored file or a credential. So Baton records those that can be made again: what it copied in,
// and what the setup or a check made. Any other is somebody's work, which will not land and must not be deleted.

import { execFile } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { promisify } from "node:util";
import type { Repository, Worktree } from "../core/workspace.js";
import { findProgram } from "../system/program.js";
import { ecosystemOf, isDependencyFolder } from "./dependencies/ecosystems.js";
import { readPlainFile } from "./dependencies/paths.js";
import { checkoutOf, pathOf, queryObjects, splitList } from "./git.js";
import { asBytes, BYTES, onDisk, readable } from "./latin1.js";
import { checkedOutSubmodules, GITLINK } from "./submodules.js";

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

const isFolder = (path: string): boolean => path.endsWith("/");

function stampOf(root: string, path: string): string {
  const stats = isFolder(path) ? undefined : statsOf(join(root, path));
  return stats ? `${stats.size} ${stats.mtimeMs}` : "";
}

const hasReceipt = (folder: string): boolean => NODE_RECEIPTS.some((name) => existsSync(join(folder, name)));

/** A test's fixture may be called node_modules too. No installer has been there, and it holds more than links. */
function isHandMade(folder: string): boolean {
  if (basename(folder) !== "node_modules" || hasReceipt(folder)) return false;
  return readdirSync(folder, { withFileTypes: true }).some((it) => it.isDirectory() && !/^[.@]/.test(it.name));
}

/** Everything in the worktree that the tree does not hold, whatever the reason, but for litter. */
async function filesOutside(
  worktree: Worktree,
  tree: string,
  isInstalled: (path: string) => boolean,
): Promise<Unsaved> {
  const isWhole = (path: string): boolean =>
    isDependencyFolder(join(worktree.path, path.slice(0, -1))) && isInstalled(path);
  const { files, emptyFolders } = listUnsaved(worktree.path, new Set(await savedPaths(worktree, tree)), isWhole);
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

// The disk is compared with the tree directly. Git's own list of ignored files has gaps: it does not look inside a
// nested repository, or a folder that has replaced a tracked file. It walks in latin1, so that any name compares.

/** A folder's path ends in a slash. */
async function pathsInTree(repository: Repository, tree: string, prefix: string): Promise<string[]> {
  const listing = await queryObjects(repository, [tree], ["ls-tree", "-r", "-t", "-z", tree], BYTES);
  return splitList(listing).map((entry) => {
    const holdsFiles = entry.startsWith("040000") || entry.startsWith(GITLINK);
    return `${prefix}${pathOf(entry)}${holdsFiles ? "/" : ""}`;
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

interface Unsaved {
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

// A hand edit to an installed package is told from the work of an installer by the times of the files.

const NODE_RECEIPTS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
/** An installer writes one of these when it has put the packages in place. */
const RECEIPT =
  /\/(\.package-lock\.json|\.modules\.yaml|\.yarn-(integrity|state\.yml)|RECORD|installed\.json|modules\.txt|[^/]+\.gemspec)$/;
/** What tools write among installed packages as they run. */
const CACHE = /\/node_modules\/\.(?!pnpm\/|bin\/)[^/]+(\/|$)|\/__pycache__\/|\.tsbuildinfo$/;
const NODE_PACKAGE = /^.*\/node_modules\/(@[^/]+\/)?[^./@][^/]*\//;
const LITTER = /(^|\/)\.DS_Store$|\.pyc$/;

const statsOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/**
 * The files in these folders of `root` that have been written since `record` was, other than by an installer, with
 * those of `earlier` that no installer has replaced.
 */
async function patchedFiles(root: string, folders: string[], record: string, earlier: string[]): Promise<string[]> {
  if (folders.length === 0 || !existsSync(record)) return [];
  const args = [...folders, "-type", "f", "-newer", record, "-print0"];
  const { stdout } = await promisify(execFile)(findProgram("find") ?? "/usr/bin/find", args, { maxBuffer: 2 ** 30 });
  const written = splitList(stdout);
  const since = statSync(record).mtimeMs;
  const installedAt = written
    .filter((path) => RECEIPT.test(path))
    .reduce((latest, path) => Math.max(latest, statsOf(path)?.mtimeMs ?? 0), 0);
  // Such a script, patch-package for one, writes in packages after the receipt.
  const hasPostinstall = /"postinstall"\s*:/.test(readPlainFile(join(root, "package.json")) ?? "");

  function isInstallers(path: string): boolean {
    const folder = NODE_PACKAGE.exec(path.slice(root.length))?.[0];
    if (!installedAt || !folder) return installedAt > 0;
    // An install leaves alone the packages that it has no need to replace, edits and all.
    const placedAt = statsOf(join(root, folder, "package.json"))?.ctimeMs ?? statsOf(join(root, folder))?.birthtimeMs;
    return (placedAt ?? 0) > since && (hasPostinstall || (statsOf(path)?.mtimeMs ?? 0) <= installedAt);
  }

  const suspects = [
    ...earlier.map((path) => join(root, path)).filter(existsSync),
    ...written.filter((path) => !CACHE.test(path) && !LITTER.test(path)),
  ];
  return [...new Set(suspects)].filter((path) => !isInstallers(path)).map((path) => relative(root, path));
}
