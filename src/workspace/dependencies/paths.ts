import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isInside, statOf } from "../../system/paths.js";
import { readable } from "../latin1.js";

/** Resolves the links in as much of an absolute path as exists. */
export function resolveLinks(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return join(resolveLinks(dirname(path)), basename(path));
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Finds any of the folders in a text, but not a longer name such as `/work/app-old` or `/old/work/app`. */
export function mentionsOf(folders: string[]): RegExp {
  const longestFirst = folders.toSorted((a, b) => b.length - a.length);
  const choices = longestFirst.map(literal).join("|");
  // A compiler's flag, as in -I/work/app, may come right before it.
  return new RegExp(`(?<=^|[^\\w.~-]|(?:^|\\s)-[A-Za-z])(?:${choices})(?![\\w.~+@\\u0080-\\uffff-])`, "g");
}

interface LinkedSpelling {
  spelled: string;
  /** The folder that it leads into, and the place in that. */
  folder: string;
  inner: string;
}

/**
 * Finds the paths in a latin1 text that reach one of the folders through a link. A tool records the folder as the
 * user's shell spelled it, and nothing else says how that was.
 */
export function linkedSpellings(folders: string[]): (text: string) => LinkedSpelling[] {
  // Where /proc/self/cwd leads depends on who asks.
  const tops = readdirSync("/").filter((name) => name !== "proc" && name !== "dev");
  const paths = new RegExp(`/(?<![\\w.~-]{3}/)(?:${tops.map(literal).join("|")})(?:/[^/\\n\\r":;,]+)+`, "g");
  const innermostFirst = folders.toSorted((a, b) => b.length - a.length);
  const known = new Map<string, string | undefined>();
  function realOf(path: string): string | undefined {
    if (!known.has(path)) known.set(path, existsSync(path) ? realpathSync.native(path) : undefined);
    return known.get(path);
  }

  function spellingIn(path: string): LinkedSpelling[] {
    // A space or a quote may end the path, or be part of a name.
    for (const { 0: end, index } of path.matchAll(/(?<!^)[/ ')]|$/g)) {
      const spelled = path.slice(0, index);
      const real = /\/\.\.?$/.test(spelled) ? undefined : realOf(spelled);
      const folder = real && innermostFirst.find((it) => isInside(real, it));
      if (real && folder) return real === spelled ? [] : [{ spelled, folder, inner: relative(folder, real) }];
      if (!real && end === "/") break;
    }
    return [];
  }

  return (text) => {
    const found: LinkedSpelling[] = [];
    for (let match = paths.exec(text); match; match = paths.exec(text)) {
      found.push(...spellingIn(readable(match[0])));
      // Another may start after a space.
      paths.lastIndex = match.index + 1;
    }
    return found;
  };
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
