// Rewrites the text of one copied file, so that it points at the workspace. Texts and paths are in latin1 here, which
// keeps every byte of a file whatever its encoding.

import { basename, dirname, join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { shellLine } from "../../system/shell.js";
import { asBytes, readable } from "../latin1.js";
import { linkedSpellings, mentionsOf } from "./paths.js";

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

export const isPlugAndPlayMap = (file: string): boolean => /^\.pnp\.(c?js|data\.json)$/.test(basename(file));

/** Yarn reaches its shared cache by relative paths, which lead nowhere from another folder. */
export function rewritePlugAndPlay(text: string, from: string, to: string, move: (path: string) => string): string {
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
