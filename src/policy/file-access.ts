import { join } from "node:path";
import { isCredentialPath } from "../core/credentials.js";
import { isInside } from "../system/paths.js";
import type { PolicyContext } from "./context.js";
import { alwaysAsks, byMode, type Finding, FULL_ACCESS, forbidden, withRule } from "./findings.js";
import {
  guardedName,
  isHarmlessDevice,
  isPrivate,
  isTemporary,
  isVital,
  type ResolvedPath,
  resolvePaths,
} from "./paths.js";
import { pathMatcher, ruleOn } from "./rules.js";
import type { PathEffect } from "./shell/effects.js";

/** Findings on every file that a path may stand for. `confined` says whether the sandbox backs them up. */
export function judgePath({ type, path }: PathEffect, context: PolicyContext, confined: boolean): Finding[] {
  const changes = type === "write" || type === "wipe";
  return resolvePaths(path, context.files).flatMap((place) => {
    if (isHarmlessDevice(place.path)) return [];
    if (isPrivate(place.path, context)) return forbidden("touches Baton's private folder");
    if (/^\/dev\/(tcp|udp)\//.test(place.path)) return forbidden("ties the shell to a socket, as a reverse shell does");
    if (type === "list") return [];
    if (type === "wipe" && place.known && isVital(place.path, context)) return forbidden(`wipes ${place.path}`);

    const matches = (rule: Parameters<typeof pathMatcher>[0]): boolean => {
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
