export const DECISIONS = ["allow", "ask", "deny"] as const;
export type Decision = (typeof DECISIONS)[number];

export const RULE_KINDS = ["command", "read", "write", "fetch", "ssh", "tool", "host"] as const;
export type RuleKind = (typeof RULE_KINDS)[number];

export interface Rule {
  kind: RuleKind;
  pattern: string;
  decision: Decision;
  /** An allowed command may also leave the sandbox. */
  outside?: boolean;
  /** saved: by `allow --always`, for one repository. */
  source: "user" | "project" | "saved";
}

export function describeRule({ kind, pattern, decision, outside, source }: Rule): string {
  return `${decision} ${kind} "${pattern}"${outside ? " outside the sandbox" : ""} (${source} rule)`;
}

export interface PolicyDecision {
  decision: Decision;
  reason: string;
  /** What decided: a rule, `mode:…`, or one of Baton's own, such as `forbidden`. */
  rule: string;
}
