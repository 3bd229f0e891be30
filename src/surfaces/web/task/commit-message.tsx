import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { escapeInvisible } from "../../../core/format.js";
import { act } from "../hub.js";
import { Problem, useAttempt } from "../parts.js";

/** The message that accept will commit with. It opens into an editor. */
export function CommitMessage({ task, message }: { task: number; message: string }): JSX.Element {
  const [draft, setDraft] = useState<string>();
  const attempt = useAttempt();
  const save = (): Promise<unknown> => act("message", { task, message: draft }).then(() => setDraft(undefined));
  return (
    <details class="fold">
      <summary>
        <span class="muted">Commit message</span> · <code>{escapeInvisible(message.split("\n")[0] ?? "")}</code>
        {draft !== undefined && <span class="warning"> · not saved</span>}
      </summary>
      <textarea
        aria-label="Commit message"
        rows={4}
        value={draft ?? message}
        onInput={(event) => setDraft(event.currentTarget.value)}
      />
      <Problem text={attempt.error} />
      <button type="button" disabled={draft === undefined || attempt.blocked} onClick={() => attempt.run(save)}>
        Save the message
      </button>
    </details>
  );
}
