import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { escapeInvisible } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import type { CommentView } from "../../../features/comments/actions.js";
import { type CommentPlace, describePlace } from "../../../features/comments/flow.js";
import { AttemptButton, Problem, useAttempt, useKept } from "../hooks.js";
import { act } from "../hub.js";

const STATUSES: Record<CommentView["status"], string> = {
  pending: "Not sent yet",
  held: "Not for the agent, unless you send it",
  sent: "Sent",
  dismissed: "Dismissed",
};

/** A comment that is being written, on the files as they were in `tree`. */
export interface Draft {
  place: CommentPlace;
  tree: string;
  /** Its file's version then. While that stays, so do the lines. */
  version: string;
}

export function CommentCard({
  task,
  comment: { id, author, text, status, place, code, outdated, reply, heldBecause },
  isAtItsLine,
}: {
  task: TaskView;
  comment: CommentView;
  isAtItsLine?: boolean;
}): JSX.Element {
  const attempt = useAttempt();
  const mark = (label: string, next: "pending" | "dismissed"): JSX.Element => (
    <AttemptButton attempt={attempt} work={() => act("mark-comments", { task: task.id, ids: [id], status: next })}>
      {label}
    </AttemptButton>
  );
  const where = place && (!isAtItsLine || place.endLine) && escapeInvisible(describePlace(place));
  return (
    <article class="comment" aria-label={`Comment ${id}`}>
      <div class="toolbar">
        <strong>{author}</strong>
        <span class="muted">{[where, outdated && "Outdated", STATUSES[status]].filter(Boolean).join(" · ")}</span>
        <span class="grow" />
        {!task.ending && (status === "held" || status === "dismissed") && mark("Send with the next run", "pending")}
        {!task.ending && (status === "held" || status === "pending") && mark("Dismiss", "dismissed")}
      </div>
      {!isAtItsLine && code && <pre>{escapeInvisible(code)}</pre>}
      <p class={`keep-lines ${status === "dismissed" ? "muted" : ""}`}>{text}</p>
      {heldBecause && <p class="muted">{heldBecause}</p>}
      {reply && (
        <p class={reply.kind === "disagree" ? "warning" : "muted"}>
          The agent{reply.kind === "disagree" && " disagrees"}: {reply.text}
        </p>
      )}
      <Problem text={attempt.error} />
    </article>
  );
}

/** Its text is its own state, so that a keystroke redraws nothing else. */
export function CommentBox({
  task: { id: task, workspace },
  draft,
  wantsFocus,
  onEnd,
}: {
  task: TaskView;
  draft: Draft;
  /** The box is also drawn when it scrolls into view or another tab opens it, and must not take the keys then. */
  wantsFocus: RefObject<boolean>;
  onEnd(): void;
}): JSX.Element {
  const [text, setText] = useKept(`comment text ${task}`, "");
  const attempt = useAttempt();
  const box = useRef<HTMLTextAreaElement>(null);
  const { place, tree } = draft;
  useLayoutEffect(() => {
    if (wantsFocus.current) box.current?.focus();
    wantsFocus.current = false;
  }, [draft]);
  useLayoutEffect(() => {
    const element = box.current;
    // When its file changes the box moves, and the typing goes on there.
    return () => {
      wantsFocus.current ||= document.activeElement === element;
    };
  }, []);

  function end(): void {
    box.current?.blur();
    setText("");
    onEnd();
  }
  function save(event: Event): void {
    event.preventDefault();
    if (attempt.blocked || !text.trim()) return;
    const where = describePlace({ ...place, side: "new" });
    const input = { task, place: `${workspace}/${where}`, text, tree, removed: place.side === "old" };
    void attempt.run(() => act("comment", input).then(end));
  }
  return (
    <form class="comment" onSubmit={save}>
      <textarea
        ref={box}
        aria-label={`Comment on ${describePlace(place)}`}
        placeholder="What should change here?"
        rows={3}
        value={text}
        readOnly={attempt.isBusy}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && save(event)}
      />
      <Problem text={attempt.error} />
      <div class="toolbar">
        <button type="submit" class="primary" disabled={attempt.blocked || !text.trim()}>
          Add comment
        </button>
        <button type="button" onClick={end}>
          Discard
        </button>
        <span class="muted">
          {escapeInvisible(describePlace(place))}
          {place.line && !place.endLine ? " · press another line's number for a range" : ""}
        </span>
      </div>
    </form>
  );
}
