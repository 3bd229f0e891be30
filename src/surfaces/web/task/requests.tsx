import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { diffOfWrite } from "../../../core/diff.js";
import { escapeInvisible } from "../../../core/format.js";
import { type TaskView, whyUnchecked } from "../../../core/view.js";
import { describeWorker } from "../../../features/handoff/flow.js";
import { actionsFor, actionsKey, MISPRESS_MS, type NextAction } from "../../../presenters/next-actions.js";
import { progressOf } from "../../../presenters/progress.js";
import { ADDS_CHECK, type CardPart, requestCard } from "../../../presenters/request-card.js";
import { Diff } from "../diff.js";
import { act, isPhone } from "../hub.js";
import { Markdown } from "../markdown.js";
import { Checks, Problem, useAttempt, useKeys } from "../parts.js";
import { CommitMessage } from "./commit-message.js";

function useIsSeen(version: string): boolean {
  const [seen, setSeen] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSeen(version), MISPRESS_MS);
    return () => clearTimeout(timer);
  }, [version]);
  return seen === version;
}

function Part({ part, workspace }: { part: CardPart; workspace: string }): JSX.Element | null {
  switch (part.kind) {
    case "code":
      return <pre class="command">{escapeInvisible(part.text)}</pre>;
    case "markdown":
      return <Markdown text={part.text} />;
    case "write":
      return <Diff diff={diffOfWrite(part.operation, workspace)} />;
    case "check":
      return (
        <p class="muted">
          {ADDS_CHECK} <code>{escapeInvisible(part.text)}</code>
        </p>
      );
    case "remark":
      return <p class="muted">{part.text}</p>;
    case "option":
      // Each is a button.
      return null;
  }
}

/** What the task needs from the person, with its primary action and the alternative. It stays in view. */
export function Decision({ task, shownTree }: { task: TaskView; shownTree?: string }): JSX.Element | null {
  const [request] = task.requests;
  const card = request && requestCard(request);
  const offered = { ...task, tree: shownTree ?? task.tree };
  const [primary, alternative] = actionsFor(offered);
  const attempt = useAttempt();
  const blocked = !useIsSeen(actionsKey(offered)) || attempt.blocked;
  const [asking, setAsking] = useState<{ next: NextAction; text: string }>();
  const target = { task: task.id, request: request?.id };

  function make(next: NextAction | undefined, text?: string): void {
    if (!next || blocked) return;
    if (next.asks && text === undefined) setAsking({ next, text: "" });
    else
      void attempt.run(() =>
        act(next.action, { ...next.input, ...(next.asks && { [next.asks.field]: text }) } as never).then(() =>
          setAsking(undefined),
        ),
      );
  }
  useKeys({ Enter: () => make(primary), x: () => make(alternative) });
  if (!alternative) return null;

  const button = (label: string, onClick: () => unknown, kind = ""): JSX.Element => (
    <button key={label} type="button" class={kind} disabled={blocked} onClick={onClick}>
      {label}
    </button>
  );
  const withReason = {
    ...alternative,
    label: "Refuse with this reason",
    asks: { field: "reason", prompt: "Why not?" },
  } as const;
  const { conflicts = [], leaks = [], hook, checks = task.state === "ready" ? task.checks : [] } = task.obstacle ?? {};
  const unchecked = whyUnchecked(task);
  return (
    <section class={`decision ${task.state}`} aria-label="What to do">
      <div class="evidence" tabIndex={request ? 0 : undefined}>
        {card && (
          <h2>
            {card.title}
            {task.requests.length > 1 && ` · 1 of ${task.requests.length}`}
          </h2>
        )}
        {card?.parts.map((part, index) => (
          <Part key={`${request?.id} ${index}`} part={part} workspace={task.workspace} />
        ))}
        {task.handoff && task.runs.length === 0 && <p class="muted">{describeWorker(task.handoff)}</p>}
        {task.failure && <p class="keep-lines">{task.failure.message}</p>}
        {task.wakeAt && (
          <p>
            It waits for {task.awaits}, and resumes at {new Date(task.wakeAt).toLocaleString()}.
          </p>
        )}
        {progressOf(task).map((line) => (
          <p key={line}>{line}</p>
        ))}
        {conflicts.length > 0 && <p class="bad">The last accept met conflicts in {conflicts.join(", ")}.</p>}
        {leaks.map(({ path, line, kind }) => (
          <p key={path + line} class="bad">
            A secret ({kind}) at {path}:{line} blocks it.
          </p>
        ))}
        {hook && (
          <details class="fold" open>
            <summary>
              <span class="bad">The {hook.hook} hook refused it</span>
            </summary>
            <pre>{hook.output.trim() || "It printed nothing."}</pre>
          </details>
        )}
        <Checks checks={checks} />
        {checks.length === 0 && unchecked && <p class="muted">Not checked: {unchecked}.</p>}
        {task.state === "ready" && task.commitMessage && <CommitMessage task={task.id} message={task.commitMessage} />}
        {task.checkEdits.length > 0 && (
          <p class="warning">It edits tests or check settings: {task.checkEdits.join(", ")}</p>
        )}
        {task.warnings.map((warning) => (
          <p key={warning} class="warning">
            {warning}
          </p>
        ))}
        <Problem text={attempt.error} />
      </div>
      {asking && (
        <textarea
          aria-label={asking.next.asks?.prompt}
          placeholder={asking.next.asks?.prompt}
          rows={3}
          value={asking.text}
          ref={(box) => void (asking.text || box?.focus())}
          onInput={(event) => setAsking({ ...asking, text: event.currentTarget.value })}
        />
      )}
      <div class="buttons">
        {asking
          ? [
              button(asking.next.label, () => make(asking.next, asking.text), "primary"),
              button("Cancel", () => setAsking(undefined)),
            ]
          : [
              request?.kind === "decision" &&
                request.options.map((answer) => button(answer, () => make(primary, answer))),
              primary &&
                button(request?.kind === "permission" ? "Allow once" : primary.label, () => make(primary), "primary"),
              request?.kind === "permission" &&
                !isPhone &&
                button("Always", () => attempt.run(() => act("allow", { ...target, always: true }))),
              button(alternative.label, () => make(alternative)),
              alternative.action === "reject" && button("Say why not…", () => make(withReason), "quiet"),
              task.state === "ready" &&
                alternative.action !== "close" &&
                button("Close", () => attempt.run(() => act("close", { task: task.id })), "quiet"),
            ]}
      </div>
    </section>
  );
}
