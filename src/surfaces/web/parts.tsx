import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { describeBase, describeCheck } from "../../core/checks.js";
import { messageOf } from "../../core/errors.js";
import { duration } from "../../core/format.js";
import type { TaskState } from "../../core/task.js";
import type { CheckResult } from "../../core/workspace.js";
import { useStatus } from "./hub.js";
import { keep, recall } from "./storage.js";

export const go = (path: string): void => location.assign(`#${path}`);
export const folderName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const ago = (iso: string | number): string => duration(Date.now() - new Date(iso).getTime());

export const StateBadge = ({ state }: { state: TaskState }): JSX.Element => (
  <span class={`state ${state}`}>{state.replace("_", " ")}</span>
);

export const Problem = ({ text }: { text?: string }): JSX.Element | null =>
  text ? (
    <p class="notice bad" role="alert">
      {text}
    </p>
  ) : null;

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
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
          <pre>{check.output.trim() || "It printed nothing."}</pre>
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

/** State that survives a reload. */
export function useKept<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState<Value>(() => recall(key) ?? initial);
  return [
    value,
    (next) => {
      keep(key, next);
      setValue(next);
    },
  ];
}

export interface Attempt {
  /** Whether its buttons must be off. */
  blocked: boolean;
  isBusy: boolean;
  error?: string;
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAttempt(): Attempt {
  const [state, setState] = useState<{ isBusy: boolean; error?: string }>({ isBusy: false });
  const blocked = useStatus() !== "online" || state.isBusy;
  async function run(work: () => Promise<unknown>): Promise<void> {
    setState({ isBusy: true });
    setState({ isBusy: false, error: await work().then(() => undefined, messageOf) });
  }
  return { ...state, blocked, run };
}

/** A module that loads only once something needs it. */
export function useModule<Module>(load: () => Promise<Module>): Module | undefined {
  const [module, setModule] = useState<Module>();
  useEffect(() => void load().then(setModule, () => undefined), []);
  return module;
}

/** Single keys, while the person is not typing. Enter stays with a focused control. */
export function useKeys(keys: Record<string, (() => unknown) | undefined>): void {
  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const isTaken = (event.target as Element).closest(
        event.key === "Enter" ? "input,textarea,select,button,summary,a:not([aria-current])" : "input,textarea,select",
      );
      const action = Object.hasOwn(keys, event.key) && keys[event.key];
      if (
        !action ||
        isTaken ||
        event.metaKey ||
        event.ctrlKey ||
        event.altKey ||
        (event.repeat && !/^[jk]$/i.test(event.key))
      )
        return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}
