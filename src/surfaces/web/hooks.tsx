import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "../../core/errors.js";
import { MISPRESS_MS } from "../../presenters/next-actions.js";
import { type ShownTask, withButtons } from "../../presenters/remedies.js";
import { useStatus } from "./hub.js";
import { keep, recall, watch } from "./storage.js";

/** Work that a press starts, and how it went. */
export interface Attempt {
  /** Whether its buttons must be off. */
  blocked: boolean;
  isBusy: boolean;
  error?: string;
  run(work: () => Promise<unknown>): Promise<void>;
  dismiss(): void;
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
  const dismiss = (): void => setState((it) => ({ running: it.running }));
  return { isBusy: running > 0, error, blocked, run, dismiss };
}

interface AttemptButtonProps {
  attempt: Attempt;
  work(): Promise<unknown>;
  /** Its CSS class. */
  kind?: string;
  disabled?: boolean;
  title?: string;
  children: ComponentChildren;
}

/** It is off while its attempt is under way, or Baton cannot be reached. */
export function AttemptButton({ attempt, work, kind, disabled, title, children }: AttemptButtonProps): JSX.Element {
  return (
    <button
      type="button"
      class={kind}
      title={title}
      disabled={attempt.blocked || disabled}
      onClick={() => attempt.run(work)}
    >
      {children}
    </button>
  );
}

/** The task whose page this is. */
export const CurrentTask = createContext<ShownTask | undefined>(undefined);

/** A message of Baton's own, in the terms of this page. */
export function Advice({ text, kind = "" }: { text?: string | null; kind?: string }): JSX.Element | null {
  const task = useContext(CurrentTask);
  return text ? <p class={`keep-lines ${kind}`}>{withButtons(text, task)}</p> : null;
}

export function Problem({ text, onDismiss }: { text?: string; onDismiss?(): void }): JSX.Element | null {
  if (!text) return null;
  return (
    <div class="notice bad" role="alert">
      <Advice text={text} />
      {onDismiss && (
        <button type="button" class="quiet" aria-label="Dismiss the error" onClick={onDismiss}>
          ×
        </button>
      )}
    </div>
  );
}

interface ActionRowProps extends Omit<AttemptButtonProps, "attempt"> {
  /** Without the button, its last error still shows. */
  isOffered?: boolean;
  hint?: string;
}

/** A button with an attempt of its own, under that attempt's error. */
export function ActionRow({ isOffered = true, hint, ...button }: ActionRowProps): JSX.Element {
  const attempt = useAttempt();
  return (
    <>
      <Problem text={attempt.error} />
      {isOffered && (
        <div class="buttons">
          <AttemptButton attempt={attempt} {...button} />
          {hint && <span class="muted">{hint}</span>}
        </div>
      )}
    </>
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

/** What loads only once something needs it, such as a module. One that fails is tried again when `version` differs. */
export function useLoaded<Value>(load: () => Promise<Value>, version?: unknown): Value | undefined {
  const [value, setValue] = useState<Value>();
  useEffect(() => void load().then(setValue, () => undefined), [version]);
  return value;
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
      const hasModifier = event.metaKey || ((event.ctrlKey || event.altKey) && !isTyped);
      const mayRepeat = /^[jk.,[\]]$/i.test(event.key);
      if (!action || isTaken || hasModifier || (event.repeat && !mayRepeat)) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}
