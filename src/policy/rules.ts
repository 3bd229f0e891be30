// How rules match, and how their rulings combine with those of the mode.

import { relative } from "node:path";
import picomatch from "picomatch";
import type { Mode } from "../core/mode.js";
import { DECISIONS, type Decision, describeRule, type PolicyDecision, type Rule, type RuleKind } from "../core/rule.js";
import { isInside } from "../system/paths.js";
import type { PolicyContext } from "./context.js";
import type { RunEffect } from "./shell/effects.js";

/** `*` stands for any text. One at the end, after a space, also stands for none. */
export function matchesText(pattern: string, text: string): boolean {
  if (pattern.endsWith(" *") && matchesText(pattern.slice(0, -2), text)) return true;
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined) return text === pattern;
  let position = text.startsWith(first) ? first.length : -1;
  for (const piece of pieces) {
    const found = position === -1 ? -1 : text.indexOf(piece, position);
    position = found === -1 ? -1 : found + piece.length;
  }
  return position !== -1 && text.length - last.length >= position && text.endsWith(last);
}

/** Agents spell one tool as `WebSearch` or `web_search`, and as `mcp__docs__find` or `mcp_docs_find`. */
export function matchesTool(pattern: string, name: string): boolean {
  const bare = (text: string): string => text.toLowerCase().replaceAll("_", "");
  return matchesText(bare(pattern), bare(name));
}

export function matchesHost(pattern: string, host: string): boolean {
  return matchesText(pattern.toLowerCase(), host.toLowerCase().replace(/\.$/, ""));
}

/** A rule that tightens catches any spelling and any further arguments. One that allows must match as written. */
export function matchesCommand(
  { pattern, decision }: Rule,
  { argv, canonical }: Pick<RunEffect, "argv" | "canonical">,
): boolean {
  const wanted = pattern.replace(/\s+/g, " ");
  if (decision === "allow") return matchesText(wanted, argv.join(" "));
  return [argv, canonical].some((words) => matchesText(`${wanted.replace(/ \*$/, "")} *`, words.join(" ")));
}

/** As in .gitignore: a name alone matches at any depth, and a folder covers all that it holds. */
export function pathMatcher(
  { pattern, decision }: Rule,
  { workspace, repo, home }: Pick<PolicyContext, "workspace" | "repo" | "home">,
): (path: string) => boolean {
  const glob = pattern.replace(/^~(?=\/)/, () => home).replace(/(?<=.)\/$/, "");
  const anchored = glob.includes("/") ? glob.replace(/^\.\//, "") : `**/${glob}`;
  const matches = picomatch([anchored, `${anchored}/**`], { dot: true, nocase: decision !== "allow", nonegate: true });
  if (glob.startsWith("/")) return (path) => matches(path);
  return (path) =>
    [workspace, repo].some((root) => isInside(path, root) && path !== root && matches(relative(root, path)));
}

export function strictest<T extends { decision: PolicyDecision["decision"] }>(candidates: T[]): T | undefined {
  const rank = ({ decision }: T): number => DECISIONS.indexOf(decision);
  return candidates.reduce<T | undefined>((best, it) => (!best || rank(it) > rank(best) ? it : best), undefined);
}

const VERBS = { allow: "allows", ask: "asks about", deny: "denies" };

/** The ruling of the strictest rule of this kind that matches, if any does. */
export function ruleOn(rules: Rule[], kind: RuleKind, matches: (rule: Rule) => boolean): PolicyDecision | undefined {
  const rule = strictest(rules.filter((it) => it.kind === kind && matches(it)));
  if (!rule) return undefined;
  const reason = `A ${rule.source} rule ${VERBS[rule.decision]} this: ${kind} "${rule.pattern}".`;
  return { decision: rule.decision, reason, rule: describeRule(rule) };
}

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
