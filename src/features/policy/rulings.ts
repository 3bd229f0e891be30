import { resolve } from "node:path";
import { HOST_MARK } from "../../core/hosts.js";
import type { Operation } from "../../core/operation.js";
import { describeRule, type Rule } from "../../core/rule.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { currentConfiguration, listProjectFiles } from "../../engine/actions/current-project.js";
import { policyContextIn } from "../../engine/gate/policy-context.js";
import { whyNoSandbox } from "../../engine/sandbox/sandbox.js";
import { commandEffects } from "../../policy/commands.js";
import type { PolicyContext } from "../../policy/context.js";
import { decide, type Judgement } from "../../policy/decide.js";
import { expandHome } from "../../system/paths.js";
import { shellLine } from "../../system/shell.js";

export type Subject = Pick<Rule, "kind" | "pattern">;

/** With `confinable`, as a task with a worktree would find it. */
export async function policyContextHere(context: ActionContext, confinable: boolean): Promise<PolicyContext> {
  const [configuration, { secrets }] = await Promise.all([currentConfiguration(context), listProjectFiles(context)]);
  return policyContextIn(context.app, configuration.root, configuration, { confinable, isWorktree: true, secrets });
}

export async function policyContextOfNewTask(context: ActionContext): Promise<PolicyContext> {
  const { settings } = await currentConfiguration(context);
  return policyContextHere(context, !(await whyNoSandbox(settings, context.app.env)));
}

function operationFor({ kind, pattern }: Subject, cwd: string, home: string): Operation {
  switch (kind) {
    case "command":
      return { type: "command", command: pattern, cwd };
    case "ssh":
      return { type: "command", command: `ssh ${pattern} uptime`, cwd };
    case "host":
      return { type: "command", command: `${HOST_MARK} ${pattern}\ntrue`, cwd };
    case "read":
    case "write":
      return { type: kind, path: resolve(cwd, expandHome(pattern, home)) };
    case "fetch":
      return { type: "fetch", url: pattern };
    case "tool":
      return { type: "tool", name: pattern, input: {} };
  }
}

export function rulingOn(subject: Subject, cwd: string, policyContext: PolicyContext): Judgement {
  const operation = operationFor(subject, cwd, policyContext.home);
  return decide({ tool: operation.type, operations: [operation] }, policyContext);
}

const PLACES = { user: "your own settings file", project: ".baton/config.json" };

function cureFor({ rule: winner }: Judgement, { rules }: PolicyContext): string {
  const rule = rules.find((it) => describeRule(it) === winner);
  if (rule?.source === "saved")
    return `To drop that rule: ${shellLine(["baton", "policy", "forget", `--${rule.kind}`, rule.pattern])}`;
  if (rule) return `The strictest rule wins, so remove that one from ${PLACES[rule.source]}.`;
  if (winner === "forbidden") return "No rule or mode lifts that.";
  if (winner === "always-asks") return "No rule lifts that. Only --mode full-access does.";
  return "See: baton policy";
}

/** Why a rule that was just saved will not decide what it names, and what to do, if that is so. */
export function whyOverridden(saved: Rule, here: PolicyContext): string | undefined {
  // Observe denies nearly everything, and says nothing of the rule.
  const policyContext = here.mode === "observe" ? { ...here, mode: "active" as const } : here;
  const example = saved.pattern.replace(/ \*$/, "").replace(/\*+/g, "x");
  const parts =
    saved.kind === "command" ? commandEffects({ type: "command", command: example, cwd: here.repo }, here) : [];
  if (saved.decision === "allow" && /[;&|]/.test(example) && parts.filter(({ type }) => type === "run").length > 1)
    return "It will never match. A rule is for one program with its arguments, so save one for each part of the line.";
  const pattern = saved.kind === "fetch" ? `https://${example}` : example;
  const ruling = rulingOn({ kind: saved.kind, pattern }, here.repo, policyContext);
  if (ruling.decision === saved.decision || ruling.rule === "error") return undefined;
  // A host can't be tried in full-access, nor all local ports at once.
  if (saved.kind === "host" && ruling.decision === "allow") return undefined;
  const outcome = { allow: "allowed", ask: "asked about", deny: "denied" }[ruling.decision];
  return `It will still be ${outcome}. ${ruling.reason} ${cureFor(ruling, policyContext)}`;
}
