import { execFile } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { promisify } from "node:util";
import type { Worktree } from "../core/workspace.js";
import { findProgram } from "../system/program.js";
import { ecosystemOf, isDependencyFolder } from "./dependencies/folders.js";
import { checkoutOf, splitList } from "./git.js";
import { unsavedFiles } from "./unsaved-files.js";

// No checkpoint holds an ignored file or a credential. So Baton records those that can be made again: what it copied in, and what the
// setup or a check made. Any other is somebody's work, which will not land and must not be deleted.

const INVENTORY = "baton-inventory.json";
const COMPARED_BYTES = 20 * 1024 * 1024;
const NODE_RECEIPTS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
/** An installer writes these, so beside them new files are no hand edit. */
const RECEIPT =
  /\/(\.package-lock\.json|\.modules\.yaml|\.yarn-(integrity|state\.yml)|RECORD|installed\.json|modules\.txt|[^/]+\.gemspec)$/;
/** What tools write among installed packages as they run. */
const CACHE = /\/node_modules\/\.(?!pnpm\/|bin\/)[^/]+(\/|$)|\/__pycache__\/|\.tsbuildinfo$/;
const LITTER = /(^|\/)\.DS_Store$|\.pyc$/;

interface Inventory {
  /** Each file's size and time. A folder of installed packages is one entry, ending in a slash. */
  reproducible: Record<string, string>;
  /** Installed files that were edited by hand. */
  patched: string[];
}

const fileOf = (worktree: Worktree): string => join(checkoutOf(worktree).gitDir, INVENTORY);

function readInventory(worktree: Worktree): Inventory {
  const file = fileOf(worktree);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { reproducible: {}, patched: [] };
}

function stampOf(root: string, path: string): string {
  const stats = path.endsWith("/") ? undefined : lstatSync(join(root, path), { throwIfNoEntry: false });
  return stats ? `${stats.size} ${stats.mtimeMs}` : "";
}

/** A test's fixture may be called node_modules too. No installer has been there, and it holds more than links. */
function isHandMade(folder: string): boolean {
  if (basename(folder) !== "node_modules" || NODE_RECEIPTS.some((name) => existsSync(join(folder, name)))) return false;
  return readdirSync(folder, { withFileTypes: true }).some((it) => it.isDirectory() && !/^[.@]/.test(it.name));
}

async function filesOutside(
  worktree: Worktree,
  tree: string,
  isInstalled: (path: string) => boolean,
): Promise<string[]> {
  const isWhole = (path: string): boolean =>
    isDependencyFolder(join(worktree.path, path.slice(0, -1))) && isInstalled(path);
  return (await unsavedFiles(worktree, tree, isWhole)).filter((path) => !LITTER.test(path));
}

/** The installed files that have been written since the inventory was, other than by an installer. */
async function patchedFiles(worktree: Worktree, folders: string[], earlier: string[]): Promise<string[]> {
  const packages = folders.map((it) => join(worktree.path, it.slice(0, -1))).filter(ecosystemOf);
  if (packages.length === 0 || !existsSync(fileOf(worktree))) return [];
  const args = [...packages, "-type", "f", "-newer", fileOf(worktree), "-print0"];
  const { stdout } = await promisify(execFile)(findProgram("find") ?? "/usr/bin/find", args, { maxBuffer: 2 ** 30 });
  const written = splitList(stdout);
  if (written.some((path) => RECEIPT.test(path))) return [];
  const fresh = written
    .filter((path) => !CACHE.test(path) && !LITTER.test(path))
    .map((it) => relative(worktree.path, it));
  return [...new Set([...earlier.filter((path) => existsSync(join(worktree.path, path))), ...fresh])];
}

/** The files that the tree does not hold, and that cannot be made again. */
export async function unaccountedFiles(worktree: Worktree, tree: string): Promise<string[]> {
  const { path: root } = worktree;
  const { reproducible, patched } = readInventory(worktree);
  const isKnown = (path: string): boolean => Object.hasOwn(reproducible, path);
  const files = await filesOutside(worktree, tree, (path) => isKnown(path) || !isHandMade(join(root, path)));
  const isFolder = (path: string): boolean => path.endsWith("/");
  const unknown = files.filter((path) => !isFolder(path) && reproducible[path] !== stampOf(root, path));
  return [
    ...unknown,
    ...(await patchedFiles(
      worktree,
      files.filter((it) => isFolder(it) && isKnown(it)),
      patched,
    )),
  ];
}

/** Records that all the files outside the tree can be made again, but for these. */
export async function recordReproducible(worktree: Worktree, tree: string, except: string[]): Promise<void> {
  const { reproducible: earlier } = readInventory(worktree);
  const isInstalled = (folder: string): boolean =>
    Object.hasOwn(earlier, folder) || !except.some((it) => it.startsWith(folder));
  const files = await filesOutside(worktree, tree, isInstalled);
  const excepted = new Set(except);
  const reproducible = Object.fromEntries(
    files.flatMap((path) => (excepted.has(path) ? [] : [[path, stampOf(worktree.path, path)]])),
  );
  const folders = files.filter((path) => path.endsWith("/"));
  const patched = except.filter((path) => folders.some((folder) => path.startsWith(folder)));
  writeFileSync(`${fileOf(worktree)}.new`, JSON.stringify({ reproducible, patched } satisfies Inventory));
  renameSync(`${fileOf(worktree)}.new`, fileOf(worktree));
}

/** Runs the setup or a check, and records the ignored files that it makes. */
export async function asReproducible<T>(
  worktree: Worktree,
  tree: string,
  work: () => Promise<T>,
  unaccounted?: string[],
): Promise<T> {
  const before = unaccounted ?? (await unaccountedFiles(worktree, tree));
  return work().finally(() => existsSync(worktree.path) && recordReproducible(worktree, tree, before));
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
