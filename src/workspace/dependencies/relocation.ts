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
import { pathToFileURL } from "node:url";
import { isInside } from "../../system/paths.js";
import { shellLine } from "../../system/shell.js";
import { asBytes, readable } from "../latin1.js";
import { isCargoTarget } from "./ecosystems.js";
import { contentsOf, type Entry } from "./entry.js";
import { linkedSpellings, mentionsOf, namesIn, readPlainFile, resolveLinks } from "./paths.js";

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

// The rest rewrites the text of one copied file, so that it points at the workspace. Texts and paths are in latin1 here,
// which keeps every byte of a file whatever its encoding.

/** The shortest limit that a kernel puts on a script's first line. */
const SHEBANG_CHARS = 127;
const SOURCE_FILE = /\.(py|[cm]?js|php|rb)$/;
const VIRTUAL_PACKAGE = /^(.*)\/(__virtual__\/[^/]+)\/(\d+)\/(.*)$/;

const isShellScript = (text: string, file: string): boolean =>
  /\/bin\/activate(\.(fish|csh))?$|\.(ba|z)?sh$/.test(file) || /^#!.*[/ ](ba|da|z)?sh\b/.test(text);

/** As it is, and as a shell script may have it. */
function plainSpellings(path: string): string[] {
  const quoted = [`'\\''`, `'"'"'`].map((quote) => path.replaceAll("'", quote));
  return [path, ...quoted, quoteWithin('"', path), path.replace(/[ '"$()&]/g, "\\$&")];
}

/** `moves` maps each old folder to its new place. A folder is also found where a text names it by way of a link. */
export function pathRewriter(moves: Map<string, string>): (text: string, file: string) => string {
  const spellings = new Map<string, string>();
  const linksIn = linkedSpellings([...moves.keys()]);
  let mentions = mentionsOf([]);
  function learn(from: string, to: string): void {
    if (spellings.has(asBytes(from))) return;
    for (const spelling of plainSpellings(from)) spellings.set(asBytes(spelling), asBytes(to));
    spellings.set(pathToFileURL(from).href, pathToFileURL(to).href);
    mentions = mentionsOf([...spellings.keys()]);
  }
  for (const [from, to] of moves) learn(from, to);

  return (text, file) => {
    for (const { spelled, folder, inner } of linksIn(text)) learn(spelled, join(moves.get(folder) as string, inner));
    if (![...spellings.keys()].some((it) => text.includes(it))) return text;
    const isScript = isShellScript(text, file);
    const rewritten = text.replace(mentions, (found, at: number) => {
      const moved = spellings.get(found) as string;
      // The new path may have a space or a quote where the old had none.
      const line = text.slice(text.lastIndexOf("\n", at) + 1, at);
      if (line.startsWith("#")) return moved;
      if (isScript) return quoteWithin(openQuote(line), moved);
      return SOURCE_FILE.test(file) && line.endsWith("'") ? moved.replace(/['\\]/g, "\\$&") : moved;
    });
    return withWorkingShebang(text, rewritten);
  };
}

/** The quote that is still open at the end of this much of a shell's line, or "". */
function openQuote(line: string): string {
  const open: string[] = [];
  for (const [mark] of line.matchAll(/\\.|\$\(|['")]/g)) {
    const inner = open.at(-1);
    if (inner === "'" ? mark.endsWith("'") : mark === inner) open.pop();
    else if (mark === "$(" && inner !== "'") open.push(")");
    else if (/^['"]$/.test(mark) && (inner === undefined || inner === ")")) open.push(mark);
  }
  return open.at(-1)?.replace(")", "") ?? "";
}

function quoteWithin(quote: string, path: string): string {
  if (quote === "'") return path.replaceAll("'", "'\\''");
  return quote === '"' ? path.replace(/["$`\\]/g, "\\$&") : shellLine([path]);
}

/** The kernel cannot start a Python whose path is long or has a space. This is what pip writes for one. */
function withWorkingShebang(original: string, rewritten: string): string {
  const [, flags] = /^#!\/\S+\/(?:python|pypy)[\d.]*((?: \S+)*)\n/.exec(original) ?? [];
  if (flags === undefined) return rewritten;
  const end = rewritten.indexOf("\n");
  const python = rewritten.slice(2, end - flags.length);
  if (!python.includes(" ") && end <= SHEBANG_CHARS) return rewritten;
  return `#!/bin/sh\n'''exec' ${shellLine([python])}${flags} "$0" "$@"\n' '''${rewritten.slice(end)}`;
}

const isPlugAndPlayMap = (file: string): boolean => /^\.pnp\.(c?js|data\.json)$/.test(basename(file));

/** Yarn reaches its shared cache by relative paths, which lead nowhere from another folder. */
function rewritePlugAndPlay(text: string, from: string, to: string, move: (path: string) => string): string {
  const [oldFolder, newFolder] = [asBytes(dirname(from)), asBytes(dirname(to))];
  const moveBytes = (path: string): string => asBytes(move(readable(path)));

  function relocated(location: string): string {
    const [, base = "", name, depth, rest = ""] = VIRTUAL_PACKAGE.exec(location) ?? [];
    if (!name) {
      if (!location.startsWith("../")) return location;
      return `${relative(newFolder, moveBytes(resolve(oldFolder, location)))}/`;
    }
    // The number counts the steps up from the folder that holds __virtual__.
    const target = moveBytes(resolve(oldFolder, base, "../".repeat(Number(depth)), rest));
    const steps = relative(join(newFolder, base), target).split("/");
    const down = steps.filter((step) => step !== "..");
    return `${[base, name, steps.length - down.length, ...down].join("/")}/`;
  }
  return text.replace(/(?<="packageLocation": ?")[^"]+/g, relocated);
}
