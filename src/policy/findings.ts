import type { Mode } from "../core/mode.js";
import type { Decision, PolicyDecision } from "../core/rule.js";
import { strictest } from "./rules.js";

/** A ruling on one part of an operation. */
export interface Finding extends PolicyDecision {
  /** The sandbox would block it, so an approval is of use only outside. */
  outside?: boolean;
  /** An approval lets the sandbox reach these. */
  hosts?: string[];
  /** It passes only because a checkpoint is taken first. */
  needsCheckpoint?: boolean;
}

export function byMode(mode: Mode, decision: Decision, reason: string): Finding {
  return { decision, reason, rule: `mode:${mode}` };
}

export function forbidden(what: string): Finding {
  return { decision: "deny", reason: `It ${what}, which is forbidden in every mode.`, rule: "forbidden" };
}

export const FULL_ACCESS = byMode("full-access", "allow", "The mode is full-access.");

/** For what no rule can wave through. */
export function alwaysAsks(mode: Mode, what: string): Finding {
  if (mode === "full-access") return FULL_ACCESS;
  if (mode === "observe") return byMode(mode, "deny", `It ${what}, and observe mode is read-only.`);
  return { decision: "ask", reason: `It ${what}, which always asks below full-access.`, rule: "always-asks" };
}

/** A rule may tighten anything, but it lifts only a question that the mode alone has raised. */
export function withRule(finding: Finding, rule: PolicyDecision | undefined): Finding {
  if (!rule) return finding;
  const lifts = rule.decision === "allow" && finding.decision === "ask" && finding.rule.startsWith("mode:");
  const isFirm = finding.rule === "forbidden" || finding.rule === "always-asks";
  const winner = lifts
    ? rule
    : (strictest(isFirm || rule.decision === "allow" ? [finding, rule] : [rule, finding]) as PolicyDecision);
  return { ...finding, ...winner };
}

/** The strictest, and among equals the one that no rule could lift. */
export function overall(findings: Finding[]): Finding | undefined {
  const weight = ({ rule }: Finding): number =>
    rule === "forbidden" ? 3 : rule === "always-asks" ? 2 : rule.startsWith("mode:") ? 0 : 1;
  return strictest(findings.toSorted((a, b) => weight(b) - weight(a)));
}
