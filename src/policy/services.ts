import { approvalKey, hostOf, type Operation } from "../core/operation.js";
import type { PolicyContext } from "./context.js";
import { byMode, type Finding, FULL_ACCESS, withRule } from "./findings.js";
import { matchesHost, ruleOn } from "./rules.js";

/** The web and MCP: they ask, and in active mode only once for each host or tool. */
export function judgeService(
  operation: Extract<Operation, { type: "fetch" | "tool" }>,
  context: PolicyContext,
): Finding {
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
