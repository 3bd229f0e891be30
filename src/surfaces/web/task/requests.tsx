import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { plural } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import { actionsFor, actionsKey, type NextAction } from "../../../presenters/next-actions.js";
import { requestCard } from "../../../presenters/request-card.js";
import { Problem, useAttempt } from "../attempt.js";
import { useIsSeen, useKept, useKeys } from "../hooks.js";
import { act, isPhone } from "../hub.js";
import { ago } from "../parts.js";
import { AcceptForm, type LandedPart } from "./accept.js";
import { Evidence } from "./evidence.js";
import { specDraftKey } from "./records.js";
import { AlwaysForm, EndMarker, Options, Part } from "./request-parts.js";

/** What the task needs from the person, with its primary action and the alternative. Give each request its own. */
export function Decision({
  task,
  tab,
  shownTree,
}: {
  task: TaskView;
  tab: string;
  shownTree?: string;
}): JSX.Element | null {
  const [request] = task.requests;
  const card = request && requestCard(request);
  // The spec tab shows the same text.
  const parts = card?.parts.filter(({ kind }) => !(tab === "spec" && request?.kind === "spec" && kind === "markdown"));
  const offered = { ...task, tree: shownTree ?? task.tree };
  const [primary, alternative] = actionsFor(offered);
  const [attempt, section] = [useAttempt(), useRef<HTMLElement>(null)];
  const blocked = !useIsSeen(actionsKey(offered)) || attempt.blocked;
  const [form, setForm] = useState<NextAction | "accept" | "always">();
  const [text, setText] = useKept(`reply ${task.id} ${request?.id ?? ""}`, "");
  const [landed, setLanded] = useState<LandedPart>();
  const [chosen, setChosen] = useState<string[]>([]);
  const [isRead, setRead] = useState(request?.kind !== "permission");
  const [specDraft] = useKept<string | null>(specDraftKey(task.id, task.spec?.revision), null);
  const whyNotYet =
    (!isRead && "Scroll to the end of the request to allow it.") ||
    (request?.kind === "spec" && specDraft !== null && "Save or cancel your edit of the spec first.");

  function perform({ action, input, asks }: NextAction, said: string): void {
    void attempt.run(async () => {
      await act(action, { ...input, ...(asks && said.trim() && { [asks.field]: said }) } as never);
      if (asks) setText("");
      setForm(undefined);
    });
  }
  function choose(next: NextAction | undefined): void {
    if (!next || blocked || (next === primary && whyNotYet)) return;
    if (next.action === "accept") setForm("accept");
    else if (next.asks && chosen.length === 0) setForm(next);
    else perform(next, chosen.join(", "));
  }
  useKeys({ a: () => section.current?.focus() });
  if (!alternative) return null;

  /** Only while the card itself has the focus, so that no stray key decides. */
  function onKeyDown(event: KeyboardEvent): void {
    const { key, target, repeat, metaKey, ctrlKey, altKey } = event;
    if (target !== section.current || form || repeat || metaKey || ctrlKey || altKey || !/^(Enter|x)$/.test(key))
      return;
    event.preventDefault();
    choose(key === "x" ? alternative : primary);
  }
  const button = (label: string, onClick: () => unknown, kind = "", isOff = false): JSX.Element => (
    <button key={label} type="button" class={kind} disabled={blocked || isOff} onClick={onClick}>
      {label}
    </button>
  );
  const close = (): void => setForm(undefined);
  function endAccept(part?: LandedPart): void {
    setLanded(part);
    close();
  }
  const withReason = {
    ...alternative,
    label: "Refuse with this reason",
    asks: { field: "reason", prompt: "Why not?" },
  } as const;

  const replyForm = (next: NextAction): JSX.Element => (
    <>
      <textarea
        aria-label={next.asks?.prompt}
        placeholder={next.asks?.prompt}
        rows={3}
        value={text}
        readOnly={attempt.isBusy}
        ref={(box) => void (text || box?.focus())}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <div class="buttons">
        {button(next.label, () => perform(next, text), "primary", !text.trim() && task.comments.pending === 0)}
        {button("Cancel", close)}
        {next.action === "rerun" && task.comments.pending > 0 && (
          <span class="muted">With {plural(task.comments.pending, "comment")}.</span>
        )}
      </div>
    </>
  );
  const isPermission = request?.kind === "permission";
  const buttons = (
    <div class="buttons">
      {primary && button(isPermission ? "Allow once" : primary.label, () => choose(primary), "primary", !!whyNotYet)}
      {isPermission && !isPhone && button("Always…", () => setForm("always"), "", !isRead)}
      {button(alternative.label, () => choose(alternative))}
      {/* Its form is the only way past a hook. */}
      {task.state === "ready" && task.obstacle?.hook && button("Accept", () => setForm("accept"))}
      {chosen.length > 0 && button("Write another answer…", () => setForm(primary), "quiet")}
      {alternative.action === "reject" && button("Say why not…", () => setForm(withReason), "quiet")}
      {task.state === "ready" &&
        alternative.action !== "close" &&
        button("Close", () => attempt.run(() => act("close", { task: task.id })), "quiet")}
      {whyNotYet && <span class="muted">{whyNotYet}</span>}
    </div>
  );

  return (
    <section
      class={`decision ${task.state} ${form ? "with-form" : ""}`}
      aria-label="What to do"
      ref={section}
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <div class="evidence" tabIndex={0}>
        {request && (
          <h2>
            {card?.title}
            {task.requests.length > 1 && ` · 1 of ${task.requests.length}`}
            {request.openedAt && <span class="muted">asked {ago(request.openedAt)} ago</span>}
          </h2>
        )}
        {parts?.map((part, index) => (
          <Part key={index} part={part} workspace={task.workspace} />
        ))}
        {request?.kind === "decision" && <Options request={request} chosen={chosen} onChosen={setChosen} />}
        {isPermission && <EndMarker onReached={() => setRead(true)} />}
        {landed && landed.commit === task.lastPart?.commit && (
          <output class="good">
            Committed {plural(landed.count, "file")} to {landed.branch} as {landed.commit.slice(0, 8)}.
          </output>
        )}
        <Evidence task={task} />
      </div>
      <Problem text={attempt.error} onDismiss={attempt.dismiss} />
      {form === "accept" && <AcceptForm task={task} tree={offered.tree ?? undefined} onEnd={endAccept} />}
      {form === "always" && request && <AlwaysForm task={task.id} request={request.id} onEnd={close} />}
      {typeof form === "object" && replyForm(form)}
      {!form && buttons}
    </section>
  );
}
