import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useLayoutEffect, useState } from "preact/hooks";
import { describeBase, describeCheck } from "../../core/checks.js";
import { messageOf } from "../../core/errors.js";
import { duration } from "../../core/format.js";
import type { TaskSummary } from "../../core/view.js";
import type { CheckResult } from "../../core/workspace.js";
import { MISPRESS_MS } from "../../presenters/next-actions.js";
import { withButtons } from "../../presenters/remedies.js";
import { useStatus } from "./hub.js";
import { keep, recall, watch } from "./storage.js";

export const go = (path: string): void => location.assign(`#${path}`);
export const folderName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const ago = (iso: string | number): string => duration(Date.now() - new Date(iso).getTime());

export function StateBadge({ task: { state, failure } }: { task: TaskSummary }): JSX.Element {
  const name = state === "failed" && failure?.kind === "stopped" ? "stopped" : state;
  return <span class={`state ${name}`}>{name.replace("_", " ")}</span>;
}

/** The task whose page this is. */
export const CurrentTask = createContext<number | undefined>(undefined);

export function Problem({ text }: { text?: string }): JSX.Element | null {
  const task = useContext(CurrentTask);
  return text ? (
    <p class="notice bad" role="alert">
      {task ? withButtons(text, task) : text}
    </p>
  ) : null;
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
  const parser = useModule(async () => (text.includes("\x1b") ? import("anser") : undefined), text);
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

export function Choice({
  label,
  value,
  options,
  onChange,
}: {
  label: string;
  value: string;
  options: [value: string, label: string][];
  onChange(value: string): void;
}): JSX.Element {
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

export function Segments<Value extends string>({
  label,
  value,
  options,
  onChange,
}: {
  label: string;
  value: Value;
  options: [NoInfer<Value>, ComponentChildren][];
  onChange(value: NoInfer<Value>): void;
}): JSX.Element {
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

/** State that survives a reload, and is the same in every tab. */
export function useKept<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const stored = (): Value => recall(key) ?? initial;
  const [state, setState] = useState(() => ({ key, value: stored() }));
  useEffect(() => watch(key, () => setState({ key, value: stored() })), [key]);
  return [
    state.key === key ? state.value : stored(),
    (value) => {
      keep(key, value);
      setState({ key, value });
    },
  ];
}

/** Whether `version` has been on the screen for long enough that a press is meant for it. */
export function useIsSeen(version: string): boolean {
  const [seen, setSeen] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSeen(version), MISPRESS_MS);
    return () => clearTimeout(timer);
  }, [version]);
  return seen === version;
}

export interface Attempt {
  /** Whether its buttons must be off. */
  blocked: boolean;
  isBusy: boolean;
  error?: string;
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAttempt(): Attempt {
  // Several can be under way, as when an image is pasted during a send.
  const [{ running, error }, setState] = useState<{ running: number; error?: string }>({ running: 0 });
  const blocked = useStatus() !== "online" || running > 0;
  async function run(work: () => Promise<unknown>): Promise<void> {
    setState((it) => ({ running: it.running + 1 }));
    const failure = await work().then(() => undefined, messageOf);
    setState((it) => ({ running: it.running - 1, error: failure ?? it.error }));
  }
  return { isBusy: running > 0, error, blocked, run };
}

/** A module that loads only once something needs it. */
export function useModule<Module>(load: () => Promise<Module>, version?: unknown): Module | undefined {
  const [module, setModule] = useState<Module>();
  useEffect(() => void load().then(setModule, () => undefined), [version]);
  return module;
}

/** Single keys, while the person is not typing. None of them may decide anything. */
export function useKeys(keys: Record<string, (() => unknown) | undefined>): void {
  // At once, so that a key acts on what is on the screen.
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const isTaken = (event.target as Element).closest("input:not([type=checkbox]),textarea,select");
      const action = Object.hasOwn(keys, event.key) && keys[event.key];
      // Many keyboards have the brackets only with Option or AltGr, which Windows reports as Ctrl+Alt.
      const isTyped = event.altKey && /^[[\]]$/.test(event.key);
      if (
        !action ||
        isTaken ||
        event.metaKey ||
        ((event.ctrlKey || event.altKey) && !isTyped) ||
        (event.repeat && !/^[jk.,[\]]$/i.test(event.key))
      )
        return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}
