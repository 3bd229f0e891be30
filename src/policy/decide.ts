import { messageOf } from "../core/errors.js";
import { REGISTRY_RULE } from "../core/hosts.js";
import { approvalKey, hostOf, type Operation, type ToolCall } from "../core/operation.js";
import type { PolicyDecision } from "../core/rule.js";
import { commandEffects, judgeCommand } from "./commands.js";
import type { PolicyContext } from "./context.js";
import { covering, needsPresence, rulingOf } from "./packs.js";
import { isHarmlessDevice, judgePath, resolvePaths } from "./paths.js";
import {
  byMode,
  type Finding,
  FULL_ACCESS,
  matchesHost,
  matchesTool,
  overall,
  ruleOn,
  strictest,
  withRule,
} from "./rules.js";

export interface Judgement extends PolicyDecision {
  /** Whether its command is to run in the sandbox. The decision rests on that. */
  confined: boolean;
  /** Only the person at the computer may approve it. */
  localOnly?: boolean;
  /** An approval lets the sandbox reach these. */
  hosts?: string[];
  needsCheckpoint?: boolean;
}

/** Rules on tools may use these names for any agent's tools of that kind. */
const COMMON_NAMES = {
  command: ["bash"],
  read: ["read_file"],
  write: ["write_file", "edit_file"],
  fetch: ["web_fetch"],
};

const changesNothing = ({ mode }: PolicyContext): Finding => byMode(mode, "allow", "It changes nothing.");

/** The whole policy: a pure function, in which the strictest finding wins and any error denies. */
export function decide(call: Pick<ToolCall, "tool" | "operations">, context: PolicyContext): Judgement {
  try {
    const judged = call.operations.map((operation) => judge(operation, call.tool, context));
    const idle = withRule(changesNothing(context), toolRule([call.tool], context));
    const findings = judged.flatMap((it) => it.findings).map((it) => withinReach(it, context));
    const { decision, reason, rule } = overall([...findings, idle]) as Finding;
    const hosts = decision === "ask" ? [...new Set(findings.flatMap((it) => it.hosts ?? []))] : [];
    // An approval for good must not cover a further host on the same line.
    const otherHost = findings.find((it) => it.hosts && it.rule !== REGISTRY_RULE);
    const named = rule === REGISTRY_RULE && otherHost ? otherHost : { reason, rule };
    return {
      decision,
      reason: hosts.length > 0 ? `${named.reason} Allowing it lets the sandbox reach ${hosts.join(", ")}.` : reason,
      rule: named.rule,
      ...(hosts.length > 0 && { hosts }),
      ...(findings.some((it) => it.needsCheckpoint) && { needsCheckpoint: true }),
      confined: judged.some(({ confined }) => confined),
      ...(judged.some(({ localOnly }) => localOnly) && { localOnly: true }),
    };
  } catch (error) {
    return { decision: "deny", reason: `It could not be judged: ${messageOf(error)}.`, rule: "error", confined: false };
  }
}

/** It is no use to ask about what the sandbox would block all the same. */
function withinReach(finding: Finding, { sandbox }: PolicyContext): Finding {
  if (!sandbox?.holdsAgent || !finding.outside || finding.decision === "deny") return finding;
  const reason = "It works only outside the sandbox, which holds this agent's whole process. Leave it to the person.";
  return { decision: "deny", reason, rule: "sandbox:agent" };
}

function toolRule(names: string[], { rules }: PolicyContext): PolicyDecision | undefined {
  return ruleOn(rules, "tool", ({ pattern }) => names.some((name) => matchesTool(pattern, name)));
}

function judge(
  operation: Operation,
  tool: string,
  context: PolicyContext,
): { findings: Finding[]; confined: boolean; localOnly: boolean } {
  const { findings, confined } = judgeOperation(operation, context);
  const names = [tool, ...(operation.type === "tool" ? [operation.name] : COMMON_NAMES[operation.type])];
  const rule = toolRule(names, context);
  const covered = covering(operation, context);
  const ruling = strictest(covered.map((it) => rulingOf(it, context)));
  // A command line may do more than the part that a pack covers, so there a pack can only tighten.
  const contract = ruling?.decision !== "allow" || context.acting || operation.type === "tool" ? ruling : undefined;
  const ruled = [...findings, changesNothing(context)].map((finding) => withRule(withRule(finding, rule), contract));
  return { findings: ruled, confined, localOnly: covered.some(needsPresence) };
}

function judgeOperation(operation: Operation, context: PolicyContext): { findings: Finding[]; confined: boolean } {
  switch (operation.type) {
    case "command":
      return judgeCommand(operation, context);
    case "read":
    case "write": {
      const type = operation.type === "read" && operation.recursive ? "search" : operation.type;
      const isHeld = context.sandbox?.holdsAgent === true;
      return { findings: judgePath({ type, path: operation.path }, context, isHeld), confined: false };
    }
    case "fetch":
    case "tool":
      return { findings: [judgeService(operation, context)], confined: false };
  }
}

/** The web and MCP: they ask, and in active mode only once for each host or tool. */
function judgeService(operation: Extract<Operation, { type: "fetch" | "tool" }>, context: PolicyContext): Finding {
  const { mode, rules, approved } = context;
  const host = operation.type === "fetch" ? hostOf(operation.url) : undefined;
  const rule = host === undefined ? undefined : ruleOn(rules, "fetch", ({ pattern }) => matchesHost(pattern, host));
  if (mode === "full-access") return withRule(FULL_ACCESS, rule);
  const what = operation.type === "fetch" ? "host" : "tool";
  if (mode !== "active") return withRule(byMode(mode, "ask", `The web and outside tools ask in ${mode} mode.`), rule);
  const finding = approved.includes(approvalKey(operation) ?? "")
    ? byMode(mode, "allow", `You have approved this ${what} in this task.`)
    : byMode(mode, "ask", `Each ${what} asks once in active mode.`);
  return withRule(finding, rule);
}

/** The files that the call is known to change. */
export function targetsOf({ operations }: Pick<ToolCall, "operations">, context: PolicyContext): string[] {
  const effects = operations.flatMap((it): { type: string; path?: string }[] =>
    it.type === "command" ? commandEffects(it, context) : [it],
  );
  return effects
    .flatMap(({ type, path }) =>
      path && (type === "write" || type === "wipe") ? resolvePaths(path, context.files) : [],
    )
    .filter(({ path, known }) => known && !isHarmlessDevice(path))
    .map(({ path }) => path);
}

export function makesCommit({ operations }: Pick<ToolCall, "operations">, context: PolicyContext): boolean {
  const effects = operations.flatMap((it) => (it.type === "command" ? commandEffects(it, context) : []));
  return effects.some((it) => it.type === "run" && it.canonical[0] === "git" && it.canonical[1] === "commit");
}
