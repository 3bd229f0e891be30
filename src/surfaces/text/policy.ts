import { MODE_SUMMARIES } from "../../core/mode.js";
import type { ResultOf } from "../../features/registry.js";
import { columns, exact, indent, oneLine, type Paint, paragraphs, plain } from "./text.js";

export const COLOURS = { allow: "green", ask: "yellow", deny: "red" } as const;

export function renderPolicy(
  { mode, rules, untrustedRules, requireSpec, sandbox }: ResultOf<"policy">,
  paint: Paint,
): string {
  const rows = rules.map(({ decision, kind, pattern, outside, source }) => [
    paint(COLOURS[decision], decision),
    kind,
    exact(pattern),
    paint("dim", `${source}${outside ? ", also outside the sandbox" : ""}`),
  ]);
  const hosts =
    sandbox.allowedHosts.length > 0 ? `reach only ${plain(sandbox.allowedHosts.join(", "))}` : "have no network";
  return paragraphs(
    `${paint("bold", `Mode ${mode}`)}\n${indent(MODE_SUMMARIES[mode])}`,
    `${paint("bold", "Sandbox")}\n${indent(sandbox.available ? `Confined commands write only in the workspace, and ${hosts}.` : `None: ${sandbox.reason}.`)}`,
    `${paint("bold", "Rules")}\n${indent(columns(rows) || "None.")}`,
    untrustedRules.length > 0 &&
      paint("yellow", `Waiting for baton trust:\n${indent(exact(untrustedRules.join("\n")))}`),
    requireSpec && "No writing run starts without an approved spec.",
    paint("dim", 'To try a command: baton policy check --command "git push"'),
  );
}

export function renderAudit(entries: ResultOf<"audit">, paint: Paint): string {
  const severalTasks = new Set(entries.map(({ task }) => task)).size > 1;
  return columns(
    entries.map(({ at, task, actor, text, rule }) => [
      paint("dim", `${at.slice(0, 19).replace("T", " ")}Z`),
      ...(severalTasks ? [String(task ?? "")] : []),
      plain(`${actor.name} (${actor.surface})`),
      oneLine(text, 200) + (rule ? paint("dim", `  [${plain(rule)}]`) : ""),
    ]),
  );
}

export function renderSpecStatus({ status, approved, revisions }: ResultOf<"spec-status">, paint: Paint): string {
  const rows = revisions.map(({ number, author }) => [
    `Revision ${number}`,
    `by ${plain(author)}`,
    number === approved ? paint("green", "approved") : "",
  ]);
  return `Spec: ${status}\n${columns(rows)}`.trim();
}
