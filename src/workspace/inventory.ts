import { execFile } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { promisify } from "node:util";
import type { Worktree } from "../domain/workspace.js";
import { findProgram } from "../system/program.js";
import { ecosystemOf, isDependencyFolder } from "./dependencies/folders.js";
import { checkoutOf, gitList, splitList } from "./git.js";
import { checkedOutSubmodules } from "./submodules.js";

// No checkpoint holds an ignored file. So Baton records those that can be made again: what it copied in, and what the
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

/** The files below a folder, relative to `root`. A folder that `isWhole` accepts is listed in place of its files. */
export function filesUnder(root: string, folder = "", isWhole = (_path: string): boolean => false): string[] {
  // A name that is not UTF-8 cannot be opened by its text, and must still be counted.
  if (folder && (!existsSync(join(root, folder)) || isWhole(folder))) return [folder];
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(root, `${folder}${entry.name}/`, isWhole) : folder + entry.name,
  );
}

/** A test's fixture may be called node_modules too. No installer has been there, and it holds more than links. */
function isHandMade(folder: string): boolean {
  if (basename(folder) !== "node_modules" || NODE_RECEIPTS.some((name) => existsSync(join(folder, name)))) return false;
  return readdirSync(folder, { withFileTypes: true }).some((it) => it.isDirectory() && !/^[.@]/.test(it.name));
}

async function ignoredPaths(worktree: Worktree): Promise<string[]> {
  const listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  const [own, submodules] = await Promise.all([
    gitList(checkoutOf(worktree), listing),
    checkedOutSubmodules(worktree, worktree.base),
  ]);
  const inner = submodules.map(async ({ path, workspace }) =>
    (await ignoredPaths(workspace as Worktree)).map((it) => `${path}/${it}`),
  );
  return [...own, ...(await Promise.all(inner)).flat()];
}

async function ignoredFiles(worktree: Worktree, isInstalled: (path: string) => boolean): Promise<string[]> {
  const isWhole = (path: string): boolean =>
    isDependencyFolder(join(worktree.path, path.slice(0, -1))) && isInstalled(path);
  const paths = await ignoredPaths(worktree);
  // Git lists a folder that no rule names if all that it holds is ignored, and then lists what it holds too.
  const outermost = paths.toSorted().reduce<string[]>((found, path) => {
    const last = found.at(-1);
    if (!last?.endsWith("/") || !path.startsWith(last)) found.push(path);
    return found;
  }, []);
  const files = outermost.flatMap((path) => (path.endsWith("/") ? filesUnder(worktree.path, path, isWhole) : path));
  return files.filter((path) => !LITTER.test(path));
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

/** The ignored files that cannot be made again. */
export async function unaccountedFiles(worktree: Worktree): Promise<string[]> {
  const { path: root } = worktree;
  const { reproducible, patched } = readInventory(worktree);
  const isKnown = (path: string): boolean => Object.hasOwn(reproducible, path);
  const files = await ignoredFiles(worktree, (path) => isKnown(path) || !isHandMade(join(root, path)));
  const isFolder = (path: string): boolean => path.endsWith("/") && existsSync(join(root, path));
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

/** Records that all the ignored files can be made again, but for these. */
export async function recordReproducible(worktree: Worktree, except: string[]): Promise<void> {
  const { reproducible: earlier } = readInventory(worktree);
  const isInstalled = (folder: string): boolean =>
    Object.hasOwn(earlier, folder) || !except.some((it) => it.startsWith(folder));
  const files = await ignoredFiles(worktree, isInstalled);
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
  work: () => Promise<T>,
  unaccounted?: string[],
): Promise<T> {
  const before = unaccounted ?? (await unaccountedFiles(worktree));
  return work().finally(() => existsSync(worktree.path) && recordReproducible(worktree, before));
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
