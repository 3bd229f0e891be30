// Rewrites the text of one copied file, so that it points at the workspace. Texts and paths are in latin1 here, which
// keeps every byte of a file whatever its encoding.

import { basename, dirname, join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { shellLine } from "../../system/shell.js";
import { mentionsOf } from "./paths.js";

/** The shortest limit that a kernel puts on a script's first line. */
const SHEBANG_CHARS = 127;
const VIRTUAL_PACKAGE = /^(.*)\/(__virtual__\/[^/]+)\/(\d+)\/(.*)$/;

const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

/** `moves` maps each old folder to its new place. */
export function pathRewriter(moves: Map<string, string>): (text: string, file: string) => string {
  const spellings = new Map<string, string>();
  for (const [from, to] of moves) {
    spellings.set(asBytes(from), asBytes(to));
    spellings.set(pathToFileURL(from).href, pathToFileURL(to).href);
  }
  const olds = [...spellings.keys()];
  const mentions = mentionsOf(olds);

  return (text, file) => {
    if (!olds.some((it) => text.includes(it))) return text;
    const isActivation = /\/bin\/activate(\.(fish|csh))?$/.test(file);
    const rewritten = text.replace(mentions, (found, at: number) => {
      const moved = spellings.get(found) as string;
      // venv quotes the path only if it needs to, and the new one may have a space where the old had none.
      const isBare = isActivation && /[= ]/.test(text[at - 1] ?? "");
      return isBare ? shellLine([moved]) : moved;
    });
    return withWorkingShebang(text, rewritten);
  };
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
  const moveBytes = (path: string): string => asBytes(move(Buffer.from(path, "latin1").toString()));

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
