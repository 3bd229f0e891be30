import { addressOfUrl, hostsAskedIn, isAddress, isLoopback } from "../core/hosts.js";
import { type CommandOperation, hostOf, leavesSandbox } from "../core/operation.js";
import type { PolicyContext } from "./context.js";
import { judgeHosts } from "./hosts.js";
import { judgePath } from "./paths.js";
import {
  alwaysAsks,
  byMode,
  type Finding,
  FULL_ACCESS,
  forbidden,
  matchesCommand,
  matchesHost,
  ruleOn,
  withRule,
} from "./rules.js";
import type { Effect, Reach, RunEffect } from "./shell/effects.js";
import { effectsOf } from "./shell/walk.js";

export function commandEffects({ command, cwd }: CommandOperation, { home, batonHome }: PolicyContext): Effect[] {
  return effectsOf(command, { cwd, home, variables: { BATON_HOME: batonHome, TMPDIR: "/tmp" } });
}

/** The hosts that the line downloads packages from, and that the sandbox does not reach yet. */
export function missingRegistries(operation: CommandOperation, context: PolicyContext): string[] {
  const registries = commandEffects(operation, context).flatMap((it) =>
    it.type === "run" && it.registry ? (context.sandbox?.registries?.(it.registry) ?? []) : [],
  );
  return [...new Set(judgeHosts(registries, context).flatMap(({ hosts }) => hosts ?? []))];
}

/** Judges the line in the sandbox if all of it can work there, and otherwise as if there were none. */
export function judgeCommand(
  operation: CommandOperation,
  context: PolicyContext,
): { findings: Finding[]; confined: boolean } {
  const effects = commandEffects(operation, context);
  const words = { argv: [operation.command], canonical: [operation.command] };
  const wholeLine = ruleOn(
    context.rules,
    "command",
    (rule) => rule.decision !== "allow" && matchesCommand(rule, words),
  );
  const judge = (confined: boolean): Finding[] => [
    ...effects.flatMap((effect) => judgeEffect(effect, context, confined)),
    ...(wholeLine ? [wholeLine] : []),
  ];
  const { sandbox, mode } = context;
  const asOutside = () => ({ findings: judge(false), confined: false });
  if (!sandbox || (!sandbox.holdsAgent && (mode === "full-access" || leavesSandbox(operation)))) return asOutside();

  const inside = [...judge(true), ...judgeHosts(hostsAskedIn(operation.command), context)];
  if (sandbox.holdsAgent) return { findings: inside, confined: true };
  if (inside.some((finding) => finding.outside)) return asOutside();
  // A rule that lets an install run outside needs no question about its registry.
  const ruled = inside.some(({ hosts }) => hosts) ? asOutside() : undefined;
  const isRuledOut =
    ruled?.findings.every(({ decision }) => decision === "allow") && !hostsAskedIn(operation.command)[0];
  return ruled && isRuledOut ? ruled : { findings: inside, confined: true };
}

/** In a worktree's sandbox, what happens to the files harms nobody's work for good. */
const isUndoable = ({ mode, sandbox }: PolicyContext, confined: boolean): boolean =>
  confined && mode === "active" && sandbox?.isWorktree === true;

function judgeDanger(
  { what, reach }: { what: string; reach?: Reach },
  context: PolicyContext,
  confined: boolean,
): Finding {
  const { mode } = context;
  if (reach === "processes" && confined && mode === "active")
    return byMode(mode, "allow", "The sandbox shows it only the task's own processes.");
  if (reach !== "workspace" || !isUndoable(context, confined)) return alwaysAsks(mode, what);
  return {
    ...byMode(mode, "allow", "The sandbox confines it, and a checkpoint is taken first."),
    needsCheckpoint: true,
  };
}

function judgeEffect(effect: Effect, context: PolicyContext, confined: boolean): Finding[] {
  const { mode, rules } = context;
  switch (effect.type) {
    case "run":
      return judgeRun(effect, context, confined);
    case "forbidden":
      return [forbidden(effect.what)];
    case "dangerous":
      return [judgeDanger(effect, context, confined)];
    case "dynamic":
    case "hidden": {
      const couldEvade =
        effect.type === "hidden" || rules.some((it) => it.kind === "command" && it.decision !== "allow");
      if (!couldEvade) return [judgeDanger({ ...effect, reach: "workspace" }, context, confined)];
      if (mode !== "full-access") return [alwaysAsks(mode, effect.what)];
      return [{ decision: "ask", reason: `It ${effect.what}, so it cannot be judged.`, rule: "always-asks" }];
    }
    case "fetch": {
      const host = hostOf(effect.url);
      const rule = ruleOn(rules, "fetch", (it) => it.decision !== "allow" && matchesHost(it.pattern, host));
      const finding = withRule(byMode(mode, "allow", "No rule is against this host."), rule);
      const address = addressOfUrl(effect.url);
      if (!confined || isLoopback(host)) return [finding];
      return address && isAddress(address)
        ? [finding, ...judgeHosts([address], context)]
        : [{ ...finding, outside: true }];
    }
    case "ssh": {
      const rule = ruleOn(rules, "ssh", ({ pattern }) => matchesHost(pattern, effect.host));
      return [rule?.decision === "allow" && effect.readOnly ? rule : withRule(alwaysAsks(mode, "uses ssh"), rule)];
    }
    default:
      return judgePath(effect, context, confined);
  }
}

function isCheck({ argv }: RunEffect, context: PolicyContext): boolean {
  const runsOf = (command: string): Effect[] =>
    commandEffects({ type: "command", command, cwd: context.workspace }, context);
  return context.checks.flatMap(runsOf).some((it) => it.type === "run" && it.argv.join("\0") === argv.join("\0"));
}

/** Outside the sandbox, git uses the person's git folder in place of the agent's. */
function whyNotOutside(
  { canonical: [program, verb, ...args], readOnly }: RunEffect,
  privateBranch?: string,
): string | undefined {
  if (program !== "git" || readOnly) return undefined;
  if (verb === "stash")
    return "This line would run outside the sandbox, where the stash is the person's. Run git stash as a command of its own.";
  if (verb !== "push" || !privateBranch || args.some((it) => it.includes(":") && !it.startsWith(`${privateBranch}:`)))
    return undefined;
  return `The branch ${privateBranch} exists only in the sandbox. To push it: git push REMOTE HEAD:refs/heads/${privateBranch}`;
}

function judgeRun(effect: RunEffect, context: PolicyContext, confined: boolean): Finding[] {
  const { mode, sandbox } = context;
  const mistake =
    !confined && mode !== "full-access" && sandbox?.isWorktree && whyNotOutside(effect, sandbox.privateBranch);
  if (mistake) return [{ decision: "deny", reason: mistake, rule: "sandbox:git" }];
  const registry = (confined && effect.registry && sandbox?.registries?.(effect.registry)) || [];
  const needsOutside =
    effect.needs === "outside" ||
    (effect.needs === "git folder" && !(confined && sandbox?.isWorktree)) ||
    (effect.needs === "network" && registry.length === 0 && sandbox?.allowedHosts.length === 0);
  const downloads = judgeHosts(registry, context);
  // What is allowed in the sandbox is not thereby allowed to leave it.
  const escapes = sandbox !== undefined && !confined && !needsOutside;
  const rule = ruleOn(
    context.rules,
    "command",
    (it) => matchesCommand(it, effect) && !(it.decision === "allow" && escapes && !it.outside),
  );
  if (effect.implied) return rule && rule.decision !== "allow" ? [rule] : downloads;

  function byDefault(): Finding {
    if (mode === "full-access") return FULL_ACCESS;
    if (effect.readOnly) return byMode(mode, "allow", "It is read-only.");
    const program = `"${effect.argv.join(" ").slice(0, 60)}"`;
    if (mode === "observe")
      return byMode(mode, "deny", `${program} is not known to be read-only, and the mode is observe.`);
    if (mode === "ask") return byMode(mode, "ask", `${program} is not known to be read-only, so it asks in ask mode.`);
    if (confined) return byMode(mode, "allow", "The sandbox confines it.");
    if (!sandbox && isCheck(effect, context)) return byMode(mode, "allow", "It is one of the checks.");
    return byMode(mode, "ask", `${program} is not known to be read-only, and no sandbox would confine it.`);
  }
  return [{ ...withRule(byDefault(), rule), outside: needsOutside }, ...downloads];
}
