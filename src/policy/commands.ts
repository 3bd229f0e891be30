import { type CommandOperation, hostOf, leavesSandbox } from "../core/operation.js";
import type { PolicyContext } from "./context.js";
import { judgePath } from "./file-access.js";
import { alwaysAsks, byMode, type Finding, FULL_ACCESS, forbidden, withRule } from "./findings.js";
import { matchesCommand, matchesHost, ruleOn } from "./rules.js";
import type { Effect, RunEffect } from "./shell/effects.js";
import { effectsOf } from "./shell/walk.js";

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])$/;

export function commandEffects({ command, cwd }: CommandOperation, { home, batonHome }: PolicyContext): Effect[] {
  return effectsOf(command, { cwd, home, variables: { BATON_HOME: batonHome, TMPDIR: "/tmp" } });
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
  const mayConfine = context.sandbox && context.mode !== "full-access" && !leavesSandbox(operation);
  const inside = mayConfine ? judge(true) : undefined;
  if (inside?.every((finding) => !finding.outside)) return { findings: inside, confined: true };
  return { findings: judge(false), confined: false };
}

function judgeEffect(effect: Effect, context: PolicyContext, confined: boolean): Finding[] {
  const { mode, rules } = context;
  switch (effect.type) {
    case "run":
      return judgeRun(effect, context, confined);
    case "forbidden":
      return [forbidden(effect.what)];
    case "dangerous":
      return [alwaysAsks(mode, effect.what)];
    case "dynamic":
    case "hidden": {
      const couldEvade =
        effect.type === "hidden" || rules.some((it) => it.kind === "command" && it.decision !== "allow");
      if (mode !== "full-access" || !couldEvade) return [alwaysAsks(mode, effect.what)];
      return [{ decision: "ask", reason: `It ${effect.what}, so it cannot be judged.`, rule: "always-asks" }];
    }
    case "fetch": {
      const host = hostOf(effect.url);
      const rule = ruleOn(rules, "fetch", (it) => it.decision !== "allow" && matchesHost(it.pattern, host));
      const isReachable = LOOPBACK.test(host) || context.sandbox?.allowedHosts.some((it) => matchesHost(it, host));
      return [{ ...withRule(byMode(mode, "allow", "No rule is against this host."), rule), outside: !isReachable }];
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

function judgeRun(effect: RunEffect, context: PolicyContext, confined: boolean): Finding[] {
  const { mode, sandbox } = context;
  const needsOutside = effect.needs === "outside" || (effect.needs === "network" && sandbox?.allowedHosts.length === 0);
  // What is allowed in the sandbox is not thereby allowed to leave it.
  const escapes = sandbox !== undefined && !confined && !needsOutside;
  const rule = ruleOn(
    context.rules,
    "command",
    (it) => matchesCommand(it, effect) && !(it.decision === "allow" && escapes && !it.outside),
  );
  if (effect.implied) return rule && rule.decision !== "allow" ? [rule] : [];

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
  return [{ ...withRule(byDefault(), rule), outside: needsOutside }];
}
