import type { RuleKind } from "./rule.js";

export const APPROVAL_LEVELS = [
  "auto-allowed",
  "approve-once",
  "approve-each-write",
  "local-presence-required",
  "prohibited-remotely",
] as const;

/** One action of a capability pack. */
export interface Capability {
  /** `pack.action` */
  name: string;
  description: string;
  risk: "low" | "medium" | "high";
  mutates: boolean;
  approval: (typeof APPROVAL_LEVELS)[number];
  /** A JSON Schema. */
  input: object;
  rollback: string;
  covers: Partial<Record<Extract<RuleKind, "tool" | "command" | "write">, string[]>>;
  backend?: { builtin: string } | { run: string[] } | { server: string; tool: string };
  shipped?: boolean;
}

/** What a task does, in place of running an agent. */
export interface Act {
  name: string;
  input: Record<string, unknown>;
}
