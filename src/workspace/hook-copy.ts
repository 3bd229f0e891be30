// Hooks find the repository through `$0`, or have its path written into them. Run where they are, they would act on the
// user's checkout, so each is copied to the same place in the scratch checkout and pointed at that.

import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Repository } from "../core/workspace.js";
import { isInside, statOf } from "../system/paths.js";
import { isPrivate } from "./dependencies/entry.js";
import { resolveLinks } from "./dependencies/paths.js";
import { isText, pathRewriter } from "./dependencies/relocation.js";
import type { GitHooks } from "./git-hooks.js";

export interface CopiedHooks {
  scripts: GitHooks["scripts"];
  /** What they need from outside the repository, such as a global hooks folder. */
  outside: string[];
  /** The installed programs that they use, and that the scratch checkout lacks. */
  missing: string[];
}

/** The scratch checkout holds the task's files, so a link in it could lead a write anywhere. */
function makeFolder(folder: string, scratch: string): void {
  if (folder === scratch) return;
  makeFolder(dirname(folder), scratch);
  if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  rmSync(folder, { force: true });
  mkdirSync(folder);
}

/** `scratch` must have its private git folder already. */
export function copyHooks({ root, commonDir }: Repository, hooks: GitHooks, scratch: string): CopiedHooks {
  const gitDir = join(scratch, ".git");
  const moves = new Map([
    [commonDir, gitDir],
    [root, scratch],
  ]);
  // Hooks are shared by all of a repository's worktrees, and name the one in which they were installed.
  const firstCheckout = basename(commonDir) === ".git" ? dirname(commonDir) : root;
  const rewrite = pathRewriter(new Map([...moves, [firstCheckout, scratch]]));

  function placeOf(path: string): string | undefined {
    const [from, to] = [...moves].find(([folder]) => isInside(path, folder)) ?? [];
    return from && to && join(to, relative(from, path));
  }

  /** Undefined if it needs no change. */
  function rewritten(file: string): string | undefined {
    if (!statOf(file)?.isFile() || !isText(file)) return undefined;
    const text = readFileSync(file, "latin1");
    const moved = rewrite(text, file);
    return moved === text ? undefined : moved;
  }

  function copy(from: string, to: string): void {
    const stats = lstatSync(from);
    if (stats.isDirectory()) {
      makeFolder(to, scratch);
      for (const name of readdirSync(from).filter(isNeeded)) copy(join(from, name), join(to, name));
      return;
    }
    makeFolder(dirname(to), scratch);
    rmSync(to, { recursive: true, force: true });
    const target = stats.isSymbolicLink() ? resolve(realpathSync(dirname(from)), readlinkSync(from)) : undefined;
    const inner = target && placeOf(join(resolveLinks(dirname(target)), basename(target)));
    if (inner) symlinkSync(relative(dirname(to), inner) || ".", to);
    else put(from, to, target);
  }

  function put(from: string, to: string, linkTo: string | undefined): void {
    const text = rewritten(from);
    if (text !== undefined) writeFileSync(to, text, { encoding: "latin1", mode: statSync(from).mode });
    else if (linkTo) symlinkSync(linkTo, to);
    else if (statSync(from).isFile()) copyFileSync(from, to);
  }

  /** A global hook runs where it is, beside its own files, unless it names the checkout. */
  function globalHook(script: string): string {
    if (rewritten(script) === undefined) return script;
    const [from, to] = [dirname(script), join(gitDir, "global-hooks")];
    if (mkdirSync(to, { recursive: true }))
      for (const name of readdirSync(from)) put(join(from, name), join(to, name), join(from, name));
    return join(to, basename(script));
  }

  const outermost = hooks.sources.filter((path) => !hooks.sources.some((it) => it !== path && isInside(path, it)));
  for (const source of outermost) {
    const place = placeOf(source);
    if (place) copy(source, place);
  }
  const scripts = Object.entries(hooks.scripts).map(([name, path]) => [name, placeOf(path) ?? globalHook(path)]);
  return {
    scripts: Object.fromEntries(scripts),
    outside: hooks.sources.filter((it) => !placeOf(it)),
    missing: hooks.installed.filter((it) => !existsSync(join(scratch, it))),
  };
}

const isNeeded = (name: string): boolean => !name.endsWith(".sample") && !isPrivate(name);
