import { basename, dirname, join, relative } from "node:path";
import picomatch from "picomatch";
import { isInside } from "../system/paths.js";
import type { Files, PolicyContext } from "./context.js";
import { isKnown, shown, WILDCARD, withUnknownsAs } from "./shell/text.js";

const MAX_LINKS = 40;
const MAX_PATH_CHARS = 4096;
/** In one name. Matching slows steeply with each. */
const MAX_WILDCARDS = 8;
const MAX_MATCHES = 50_000;
/** A wildcard that would match one of these is judged as if it were there. */
const USUAL_SECRETS = [".env", ".ssh", ".aws"];

/** Resolves links as the kernel does, one name at a time, even where the end of the path does not exist. */
export function realPath(path: string, files: Files): string {
  const pending = path.split("/");
  let [resolved, links] = ["/", 0];
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    const next = join(resolved, name);
    // Nothing this long can be looked up.
    if (next.length > MAX_PATH_CHARS && !pending.includes("..")) return join(next, pending.join("/"));
    // Links under /proc and /dev lead somewhere else for each process that looks.
    const target = /^\/(proc|dev)(\/|$)/.test(next) ? undefined : files.readLink(next);
    if (target === undefined) resolved = /^\/proc\/[^/]+\/root$/.test(next) ? "/" : next;
    else if (++links > MAX_LINKS) throw new Error(`${path} is a loop of links`);
    else {
      pending.unshift(...target.split("/"));
      if (target.startsWith("/")) resolved = "/";
    }
  }
  return resolved;
}

function expand(pattern: string, files: Files): string[] {
  return pattern
    .split("/")
    .slice(1)
    .reduce(
      (folders, name) => {
        if (!name.includes(WILDCARD)) return folders.map((folder) => `${folder}/${name}`);
        if (name.split(WILDCARD).length > MAX_WILDCARDS + 1) throw new Error("A name has too many wildcards to judge");
        const matches = picomatch(shown(name), { nobrace: true, nonegate: true, posix: true });
        const found = folders.flatMap((folder) =>
          [...files.list(folder || "/"), ...USUAL_SECRETS].filter((it) => matches(it)).map((it) => `${folder}/${it}`),
        );
        if (found.length > MAX_MATCHES) throw new Error(`${shown(pattern)} matches too many files to judge`);
        // With no match the shell passes the pattern on as it is.
        return [...found, ...folders.map((folder) => `${folder}/${shown(name)}`)];
      },
      [""],
    );
}

export interface ResolvedPath {
  /** With links resolved. Unknown text is shown as an ellipsis. */
  path: string;
  /** As it was given, which matters if the link itself has a telling name. */
  spelled: string;
  known: boolean;
}

/** Every file that a path from a command line may stand for. */
export function resolvePaths(path: string, files: Files): ResolvedPath[] {
  if (!isKnown(path)) {
    const text = withUnknownsAs(path, "…");
    return [{ path: text.startsWith("/") ? realPath(text, files) : text, spelled: text, known: false }];
  }
  const paths = path.includes(WILDCARD) ? expand(path, files) : [path];
  return paths.map((it) => ({ path: realPath(it, files), spelled: join(it), known: true }));
}

/** Whether deleting this, and all below it, empties the root, a system folder, the home or a whole checkout. */
export function isVital(path: string, { workspace, repo, home, batonHome }: PolicyContext): boolean {
  const folder = /^(\*+|\.\*|\?\*)$/.test(basename(path)) ? dirname(path) : path;
  const isSystem = /^\/(bin|boot|dev|etc|home|lib\w*|opt|root|sbin|usr|var|Users|System|Library)$/.test(folder);
  return isSystem || [workspace, repo, home, batonHome].some((vital) => isInside(vital, folder));
}

export function isPrivate(path: string, { batonHome }: PolicyContext): boolean {
  return isInside(path.toLowerCase(), join(batonHome, "private").toLowerCase());
}

/** Git, Baton and the agents run what these hold. */
export function guardedNames(agentSettings: string[]): string[] {
  return [...new Set([".git", ".baton", ...agentSettings.map((path) => path.split("/")[0] ?? path)])];
}

export function guardedName(path: string, { workspace, agentSettings }: PolicyContext): string | undefined {
  const guarded = guardedNames(agentSettings).map((name) => name.toLowerCase());
  return relative(workspace, path)
    .toLowerCase()
    .split("/")
    .find((name) => guarded.includes(name));
}

export function isHarmlessDevice(path: string): boolean {
  return /^\/dev\/(null|zero|stdin|stdout|stderr|tty|u?random|fd\/.*)$/.test(path);
}

/** In the sandbox /tmp is the task's own, apart from any folder in it that holds the person's files. */
export function isTemporary(path: string, { workspace, repo, home, batonHome }: PolicyContext): boolean {
  const top = /^\/tmp\/[^/]+/.exec(path)?.[0];
  return path === "/tmp" || (top !== undefined && ![workspace, repo, home, batonHome].some((it) => isInside(it, top)));
}
