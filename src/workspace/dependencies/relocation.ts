// Makes a fresh copy of an entry independent of the checkout that it came from.

import {
  chmodSync,
  closeSync,
  lstatSync,
  lutimesSync,
  openSync,
  readFileSync,
  readlinkSync,
  readSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isInside } from "../../system/paths.js";
import { contentsOf } from "./contents.js";
import type { Entry } from "./entry.js";
import { isCargoTarget } from "./folders.js";
import { isPlugAndPlayMap, pathRewriter, rewritePlugAndPlay } from "./path-rewrite.js";
import { namesIn, readPlainFile, resolveLinks } from "./paths.js";

const TEXT_BYTES = 16 * 1024 * 1024;
const OWNER_WRITES = 0o200;

/** The files in which each installer records a path. Reading all the others would take longer than the copy. */
const MAY_HOLD_PATHS: Record<Entry["kind"], RegExp> = {
  node: /^(\/[^/]+)?$|\/\.bin\/[^/]+$|^\/\.(?!pnpm\/|store\/|bun\/)[^/]+\/|\/\.prisma\//,
  python:
    /^\/(pyvenv\.cfg|bin\/[^/]+)$|\/site-packages\/([^/]+\.(pth|egg-link)|[^/]*editable[^/]*\.py|_[^/]+\.py|[^/]+\/direct_url\.json)$/,
  composer: /^\/((bin|composer)\/)?[^/]+$/,
  bundler: /(^|\/[\d.]+)\/bin\/[^/]+$/,
  go: /^\/modules\.txt$/,
  build: /^/,
};

export interface Destination {
  /** The root of the workspace. */
  root: string;
  /** A time before any of its tracked files was written. */
  before: Date;
}

export function isText(file: string): boolean {
  if (lstatSync(file).size > TEXT_BYTES) return false;
  const [start, descriptor] = [Buffer.alloc(512), openSync(file, "r")];
  try {
    return !start.subarray(0, readSync(descriptor, start)).includes(0);
  } finally {
    closeSync(descriptor);
  }
}

function rewriteFile(file: string, rewrite: (text: string) => string): void {
  if (!isText(file)) return;
  const text = readFileSync(file, "latin1");
  const rewritten = rewrite(text);
  if (rewritten === text) return;
  const { mode, atime, mtime } = lstatSync(file);
  rmSync(file);
  writeFileSync(file, rewritten, { encoding: "latin1", mode });
  lutimesSync(file, atime, mtime);
  if (!file.endsWith(".py")) return;
  // Python trusts its bytecode for as long as the source keeps its size and time.
  const cache = join(dirname(file), "__pycache__");
  for (const name of namesIn(cache)) if (name.startsWith(basename(file, "py"))) rmSync(join(cache, name));
}

/** `copy` is where the files are now. They are made right for `entry.path` in the destination. */
export function relocate(entry: Entry, copy: string, { root, before }: Destination): void {
  const place = join(root, entry.path);
  const moves = new Map([...entry.checkouts.map((it): [string, string] => [it, root]), [entry.origin, place]]);
  const innermostFirst = [...moves].sort(([a], [b]) => b.length - a.length);
  function moveSpelled(path: string): string | undefined {
    const [from, to] = innermostFirst.find(([it]) => isInside(path, it)) ?? [];
    return from && to && to + path.slice(from.length);
  }
  // `npm link` goes by way of a link in npm's own folder, which may lead back into the checkout.
  const move = (path: string): string => moveSpelled(path) ?? moveSpelled(resolveLinks(path)) ?? path;

  const { folders, files, links, withheld } = contentsOf(entry, copy);
  // Go makes its module folders read-only, and then the workspace could not be removed.
  for (const folder of entry.kind === "node" ? [] : folders) {
    const { mode } = lstatSync(copy + folder);
    if (!(mode & OWNER_WRITES)) chmodSync(copy + folder, mode | OWNER_WRITES);
  }
  for (const inner of withheld) rmSync(copy + inner, { recursive: true });

  for (const inner of links) {
    const text = readlinkSync(copy + inner);
    const target = move(resolve(dirname(entry.origin + inner), text));
    if (resolve(dirname(place + inner), text) === target) continue;
    rmSync(copy + inner);
    symlinkSync(isInside(target, root) ? relative(dirname(place + inner), target) || "." : target, copy + inner);
  }

  const isCargo = entry.kind === "build" && entry.isFolder && isCargoTarget(entry.from);
  const rewritePaths = pathRewriter(new Map([...otherSpellings(entry, copy, root), ...moves]));
  // Cargo keeps its paths relative, and builds the project's own crates again since their sources are newer.
  for (const inner of isCargo ? [] : files.filter((it) => MAY_HOLD_PATHS[entry.kind].test(it))) {
    rewriteFile(copy + inner, (text) =>
      isPlugAndPlayMap(place + inner)
        ? rewritePlugAndPlay(text, entry.origin + inner, place + inner, move)
        : rewritePaths(text, place + inner),
    );
  }

  // Cargo, make and tsc take an output that is newer than its sources for current, whoever's sources it was built from.
  for (const inner of entry.kind === "build" ? files : files.filter((it) => it.endsWith(".tsbuildinfo"))) {
    if (lstatSync(copy + inner).mtime > before) lutimesSync(copy + inner, before, before);
  }
}

/** A venv keeps the path that it was made by, which may go through a link, or be where the project once was. */
function otherSpellings({ kind, path, isFolder }: Entry, copy: string, root: string): [string, string][] {
  if (kind !== "python" || !isFolder) return [];
  const script = readPlainFile(join(copy, "bin", "activate")) ?? "";
  const [, venv = ""] = /^\s*(?:export )?VIRTUAL_ENV=["']?(\/[^"'\n]+)/m.exec(script) ?? [];
  const checkout = venv.slice(0, -path.length - 1);
  return isAbsolute(checkout) && venv.endsWith(`/${path}`) ? [[checkout, root]] : [];
}
