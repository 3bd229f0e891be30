import type { ComponentChildren, JSX } from "preact";
import { describeBase, describeCheck } from "../../core/checks.js";
import { describeProtection, duration } from "../../core/format.js";
import type { TaskSummary } from "../../core/view.js";
import type { CheckResult } from "../../core/workspace.js";
import type { AgentReport } from "../../features/agents/reports.js";
import { useLoaded } from "./hooks.js";

export const go = (path: string): void => location.assign(`#${path}`);
export const folderName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const ago = (iso: string | number): string => duration(Date.now() - new Date(iso).getTime());

export const BackLink = (): JSX.Element => (
  <a class="back" href="#/">
    ‹ Inbox
  </a>
);

export function StateBadge({ task: { state, failure } }: { task: TaskSummary }): JSX.Element {
  const name = state === "failed" && failure?.kind === "stopped" ? "stopped" : state;
  return <span class={`state ${name}`}>{name.replace("_", " ")}</span>;
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** What a program printed, in its colours. */
export function Output({ text }: { text: string }): JSX.Element {
  const parser = useLoaded(async () => (text.includes("\x1b") ? import("anser") : undefined), text);
  const pieces = parser?.default.ansiToJson(text.trim(), { use_classes: true, remove_empty: true });
  return (
    <pre>
      {pieces?.map(({ content, fg }, at) => (
        <span key={at} class={fg?.replace("bright-", "")}>
          {content}
        </span>
      )) ??
        (text.trim() || "It printed nothing.")}
    </pre>
  );
}

export function Checks({ checks }: { checks: CheckResult[] }): JSX.Element {
  return (
    <>
      {checks.map((check) => (
        <details key={describeCheck(check)} class="fold" open={!check.passed}>
          <summary>
            <span class={check.passed ? "good" : "bad"}>{check.passed ? "✓ passed" : "✗ failed"}</span> ·{" "}
            <code>{describeCheck(check)}</code>
            <span class="muted">
              {" "}
              · {[duration(check.durationMs), describeBase(check)].filter(Boolean).join(" · ")}
            </span>
          </summary>
          <Output text={check.output} />
        </details>
      ))}
    </>
  );
}

export type Option<Value = string> = [value: Value, label: string];

export const agentOption = (agent: AgentReport): Option => [agent.id, `${agent.id} (${describeProtection(agent)})`];

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: Option<NoInfer<Value>>[];
  onChange(value: NoInfer<Value>): void;
}

export function Choice({ label, value, options, onChange }: ChoiceProps<string>): JSX.Element {
  return (
    <label class="field">
      <span>{label}</span>
      <select value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Segments<Value extends string | number>({
  label,
  value,
  options,
  onChange,
}: ChoiceProps<Value>): JSX.Element {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
