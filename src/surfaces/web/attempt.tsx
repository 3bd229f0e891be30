import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { messageOf } from "../../core/errors.js";
import { type ShownTask, withButtons } from "../../presenters/remedies.js";
import { useStatus } from "./hub.js";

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
