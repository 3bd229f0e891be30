import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { statOf } from "../../system/paths.js";

/** Resolves the links in as much of an absolute path as exists. */
export function resolveLinks(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return join(resolveLinks(dirname(path)), basename(path));
}

/** Finds any of the folders in a text, but not a longer name such as `/work/app-old` or `/old/work/app`. */
export function mentionsOf(folders: string[]): RegExp {
  const longestFirst = folders.toSorted((a, b) => b.length - a.length);
  const choices = longestFirst.map((folder) => folder.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  // A compiler's flag, as in -I/work/app, may come right before it.
  return new RegExp(`(?<=^|[^\\w.~-]|(?:^|\\s)-[A-Za-z])(?:${choices})(?![\\w.~+@\\u0080-\\uffff-])`, "g");
}

/** Whether it exists, and neither it nor any folder above it is a link. */
export function isLinkFree(path: string): boolean {
  return existsSync(path) && realpathSync.native(path) === path;
}

/** Counts a link that leads nowhere, too. */
export function isPresent(path: string): boolean {
  return statOf(dirname(path))?.isDirectory() === true && lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** For places that an agent can write, where a link could lead anywhere and a pipe would never end. */
export function readPlainFile(path: string): string | undefined {
  return isLinkFree(path) && lstatSync(path).isFile() ? readFileSync(path, "utf8") : undefined;
}

export function namesIn(folder: string): string[] {
  return isLinkFree(folder) && lstatSync(folder).isDirectory() ? readdirSync(folder).sort() : [];
}

export function sitePackagesOf(venv: string): string[] {
  return namesIn(join(venv, "lib")).map((python) => join(venv, "lib", python, "site-packages"));
}
