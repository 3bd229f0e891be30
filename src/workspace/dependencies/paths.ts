import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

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
