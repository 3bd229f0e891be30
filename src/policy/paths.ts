// Which files a path stands for, and whether they may be read or changed.

import { basename, dirname, join, relative } from "node:path";
import picomatch from "picomatch";
import type { Rule } from "../core/rule.js";
import { isCredentialPath } from "../core/secrets.js";
import { isInside } from "../system/paths.js";
import type { Files, PolicyContext } from "./context.js";
import { alwaysAsks, byMode, type Finding, FULL_ACCESS, forbidden, pathMatcher, ruleOn, withRule } from "./rules.js";
import type { PathEffect } from "./shell/effects.js";
import { isKnown, shown, WILDCARD } from "./shell/text.js";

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
  let paths = [""];
  for (const name of pattern.split("/").slice(1)) {
    if (!name.includes(WILDCARD)) {
      paths = paths.map((folder) => `${folder}/${name}`);
      continue;
    }
    if (name.split(WILDCARD).length > MAX_WILDCARDS + 1) throw new Error("A name has too many wildcards to judge");
    const matches = picomatch(shown(name), { nobrace: true, nonegate: true, posix: true });
    const found = paths.flatMap((folder) =>
      [...files.list(folder || "/"), ...USUAL_SECRETS].filter((it) => matches(it)).map((it) => `${folder}/${it}`),
    );
    if (found.length > MAX_MATCHES) throw new Error(`${shown(pattern)} matches too many files to judge`);
    // With no match the shell passes the pattern on as it is.
    paths = [...found, ...paths.map((folder) => `${folder}/${shown(name)}`)];
  }
  return paths;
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
    const text = shown(path);
    return [{ path: text.startsWith("/") ? realPath(text, files) : text, spelled: text, known: false }];
  }
  const paths = path.includes(WILDCARD) ? expand(path, files) : [path];
  return paths.map((it) => ({ path: realPath(it, files), spelled: join(it), known: true }));
}

/** Whether deleting this, and all below it, empties the root, a system folder, the home or a whole checkout. */
function isVital(path: string, { workspace, repo, home, batonHome }: PolicyContext): boolean {
  const folder = /^(\*+|\.\*|\?\*)$/.test(basename(path)) ? dirname(path) : path;
  const isSystem = /^\/(bin|boot|dev|etc|home|lib\w*|opt|root|sbin|usr|var|Users|System|Library)$/.test(folder);
  return isSystem || [workspace, repo, home, batonHome].some((vital) => isInside(vital, folder));
}

function isPrivate(path: string, { batonHome }: PolicyContext): boolean {
  return isInside(path.toLowerCase(), join(batonHome, "private").toLowerCase());
}

/** Git, Baton and the agents run what these hold. */
export function guardedNames(agentSettings: string[]): string[] {
  return [...new Set([".git", ".baton", ...agentSettings.map((path) => path.split("/")[0] ?? path)])];
}

function guardedName(path: string, { workspace, agentSettings }: PolicyContext): string | undefined {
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
function isTemporary(path: string, { workspace, repo, home, batonHome }: PolicyContext): boolean {
  const top = /^\/tmp\/[^/]+/.exec(path)?.[0];
  return path === "/tmp" || (top !== undefined && ![workspace, repo, home, batonHome].some((it) => isInside(it, top)));
}

/** Findings on every file that a path may stand for. `confined` says whether the sandbox backs them up. */
export function judgePath({ type, path }: PathEffect, context: PolicyContext, confined: boolean): Finding[] {
  const changes = type === "write" || type === "wipe";
  return resolvePaths(path, context.files).flatMap((place) => {
    if (isHarmlessDevice(place.path)) return [];
    if (isPrivate(place.path, context)) return forbidden("touches Baton's private folder");
    if (/^\/dev\/(tcp|udp)\//.test(place.path)) return forbidden("ties the shell to a socket, as a reverse shell does");
    if (type === "list") return [];
    if (type === "wipe" && place.known && isVital(place.path, context)) return forbidden(`wipes ${place.path}`);

    const matches = (rule: Rule): boolean => {
      const paths = rule.decision === "allow" ? [place.path] : [place.path, place.spelled];
      return paths.some(pathMatcher(rule, context));
    };
    const rule = ruleOn(context.rules, changes ? "write" : "read", matches);
    const finding = changes ? judgeWrite(place, context, confined) : judgeRead(place, type, context, confined);
    // The sandbox enforces rules on files, so it would also block what the person then approves.
    const isBlocked = rule?.decision === "ask" && !context.sandbox?.holdsAgent;
    return { ...withRule(finding, rule), outside: finding.outside || isBlocked };
  });
}

function judgeRead(
  { path, spelled, known }: ResolvedPath,
  how: PathEffect["type"],
  context: PolicyContext,
  confined: boolean,
): Finding {
  const { mode, home, batonHome, secrets, agentCredentials } = context;
  const isCredential = (file: string): boolean =>
    isCredentialPath(file) || agentCredentials.some((it) => file.toLowerCase().endsWith(`/${it.toLowerCase()}`));
  if ((isCredential(path) || isCredential(spelled)) && !context.shared?.includes(path))
    return forbidden(`reads credentials (${spelled})`);
  if (how === "search" && known && [home, join(batonHome, "private")].some((it) => isInside(it, path))) {
    if (!isInside(path, context.workspace) || !confined) return forbidden(`reads all of ${path}, credentials included`);
  }
  const reached = how === "search" ? secrets.find((secret) => isInside(secret, path)) : undefined;
  if (confined || (known && !reached)) return byMode(mode, "allow", "Reads pass.");
  if (mode === "full-access") return FULL_ACCESS;
  const cause = reached ? `It may also read ${reached}` : "What it reads is known only at run time";
  return byMode(mode, "ask", `${cause}, and no sandbox hides credentials from it.`);
}

function judgeWrite({ path, known }: ResolvedPath, context: PolicyContext, confined: boolean): Finding {
  const { mode, workspace, batonHome } = context;
  if (isInside(path, "/dev") && !isInside(path, "/dev/shm")) return forbidden("overwrites a device");
  const isInWorkspace = isInside(path, workspace);
  const isInTemp = context.temp?.some((it) => isInside(path, it)) || (confined && isTemporary(path, context));
  if (isInside(path, batonHome) && !isInTemp && !(isInWorkspace && isInside(workspace, batonHome))) {
    return forbidden("changes Baton's own files");
  }
  const guarded = isInWorkspace && guardedName(path, context);
  if (guarded) return { ...alwaysAsks(mode, `writes to ${guarded}`), outside: true };
  if (path.startsWith("/") && !isInWorkspace && !isInTemp) {
    return { ...alwaysAsks(mode, `writes outside the workspace (${path})`), outside: true };
  }
  if (!known && !confined) return alwaysAsks(mode, "writes to a path that is known only at run time");
  switch (mode) {
    case "observe":
      return byMode(mode, "deny", "Nothing may be changed in observe mode.");
    case "ask":
      return byMode(mode, "ask", "Edits ask in ask mode.");
    case "active":
      return byMode(mode, "allow", "Edits in the workspace pass in active mode.");
    case "full-access":
      return FULL_ACCESS;
  }
}
