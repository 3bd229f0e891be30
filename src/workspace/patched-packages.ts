import { execFile } from "node:child_process";
import { existsSync, lstatSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../system/program.js";
import { readPlainFile } from "./dependencies/paths.js";
import { splitList } from "./git.js";

// Tells a hand edit to an installed package from the work of an installer, by the times of the files.

export const NODE_RECEIPTS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
/** An installer writes one of these when it has put the packages in place. */
const RECEIPT =
  /\/(\.package-lock\.json|\.modules\.yaml|\.yarn-(integrity|state\.yml)|RECORD|installed\.json|modules\.txt|[^/]+\.gemspec)$/;
/** What tools write among installed packages as they run. */
const CACHE = /\/node_modules\/\.(?!pnpm\/|bin\/)[^/]+(\/|$)|\/__pycache__\/|\.tsbuildinfo$/;
const NODE_PACKAGE = /^.*\/node_modules\/(@[^/]+\/)?[^./@][^/]*\//;
export const LITTER = /(^|\/)\.DS_Store$|\.pyc$/;

const statsOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/**
 * The files in these folders of `root` that have been written since `record` was, other than by an installer, with
 * those of `earlier` that no installer has replaced.
 */
export async function patchedFiles(
  root: string,
  folders: string[],
  record: string,
  earlier: string[],
): Promise<string[]> {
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
