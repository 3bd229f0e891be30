import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { diffOfWrite } from "../../../core/diff.js";
import { escapeInvisible, listFiles, plural } from "../../../core/format.js";
import { describeRule } from "../../../core/rule.js";
import { type RequestView, type TaskView, whyUnchecked } from "../../../core/view.js";
import { describeWorker } from "../../../features/handoff/flow.js";
import { actionsFor, actionsKey, type NextAction } from "../../../presenters/next-actions.js";
import { progressOf } from "../../../presenters/progress.js";
import { withButtons } from "../../../presenters/remedies.js";
import { ADDS_CHECK, type CardPart, requestCard } from "../../../presenters/request-card.js";
import { Diff } from "../diff.js";
import { Advice, AttemptButton, Problem, useAttempt, useIsSeen, useKept, useKeys } from "../hooks.js";
import { act, isPhone, useQuery } from "../hub.js";
import { Markdown } from "../markdown.js";
import { ago, Checks, Output } from "../parts.js";
import { AcceptForm, type LandedPart } from "./accept.js";
import { specDraftKey } from "./records.js";

function Part({ part, workspace }: { part: CardPart; workspace: string }): JSX.Element | null {
  switch (part.kind) {
    case "code":
      return <pre class="command">{escapeInvisible(part.text)}</pre>;
    case "text":
      return <p class="keep-lines">{escapeInvisible(part.text)}</p>;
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
      // `Options` draws them.
      return null;
  }
}

/** Calls back once it has been scrolled into view. */
function EndMarker({ onReached }: { onReached(): void }): JSX.Element {
  const marker = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.some((it) => it.isIntersecting) && onReached());
    observer.observe(marker.current as HTMLDivElement);
    return () => observer.disconnect();
  }, []);
  return <div ref={marker} class="end-marker" />;
}

function Options({
  request: { options, descriptions, multiple },
  chosen,
  onChosen,
}: {
  request: Extract<RequestView, { kind: "decision" }>;
  chosen: string[];
  onChosen(chosen: string[]): void;
}): JSX.Element {
  const after = (option: string, isOn: boolean): string[] =>
    options.filter((it) => (it === option ? isOn : multiple && chosen.includes(it)));
  return (
    <>
      {options.map((option, at) => (
        <label key={option} class="choice">
          <input
            type={multiple ? "checkbox" : "radio"}
            name="option"
            checked={chosen.includes(option)}
            onChange={(event) => onChosen(after(option, event.currentTarget.checked))}
          />
          <span>
            {option} <span class="muted">{descriptions?.[at]}</span>
          </span>
        </label>
      ))}
    </>
  );
}

/** The rules that "Always" would save, and the button that saves them. With no such rule, it allows once. */
function AlwaysForm({ task, request, onEnd }: { task: number; request: string; onEnd(): void }): JSX.Element {
  const { data: rules, error } = useQuery("request-rules", { task, request });
  const attempt = useAttempt();
  const isSeen = useIsSeen(String(error ?? rules?.length));
  return (
    <>
      {rules && <p>This saves a rule for every task of the repository:</p>}
      {rules && <pre class="command">{escapeInvisible(rules.map(describeRule).join("\n"))}</pre>}
      <Problem text={error ?? attempt.error} />
      <div class="buttons">
        <AttemptButton
          attempt={attempt}
          kind="primary"
          disabled={!isSeen || !(rules || error)}
          work={() => act("allow", { task, request, always: !error })}
        >
          {error ? "Allow once" : "Save the rule and allow"}
        </AttemptButton>
        <button type="button" onClick={onEnd}>
          Cancel
        </button>
      </div>
    </>
  );
}

/** Where the task stands, and what is in its way. */
function Evidence({ task }: { task: TaskView }): JSX.Element {
  const { conflicts = [], leaks = [], hook, checks = task.state === "ready" ? task.checks : [] } = task.obstacle ?? {};
  const unchecked = whyUnchecked(task);
  return (
    <>
      {task.handoff && task.runs.length === 0 && <p class="muted">{describeWorker(task.handoff)}</p>}
      {task.failure && <p class="keep-lines">{withButtons(task.failure.message, task)}</p>}
      {task.wakeAt && (
        <p>
          It waits for {task.awaits}, and resumes at {new Date(task.wakeAt).toLocaleString()}.
        </p>
      )}
      {progressOf(task).map((line) => (
        <Advice key={line} text={line} />
      ))}
      {conflicts.length > 0 && (
        <p class="bad">The last accept met conflicts in {escapeInvisible(conflicts.join(", "))}.</p>
      )}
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
          <Output text={hook.output} />
        </details>
      )}
      <Checks checks={checks} />
      {checks.length === 0 && unchecked && <p class="muted">Not checked: {unchecked}.</p>}
      {task.checkEdits.length > 0 && (
        <details class="fold">
          <summary class="warning">
            It edits tests or check settings: {escapeInvisible(listFiles(task.checkEdits, 1))}
          </summary>
          <pre>{task.checkEdits.map(escapeInvisible).join("\n")}</pre>
        </details>
      )}
      {task.warnings.map((warning) => (
        <Advice key={warning} kind="warning" text={warning} />
      ))}
    </>
  );
}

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
  const isPermission = request?.kind === "permission";
  const card = request && requestCard(request);
  // The spec tab shows the same text.
  const parts = card?.parts.filter(({ kind }) => !(tab === "spec" && request?.kind === "spec" && kind === "markdown"));
  const offered = { ...task, tree: shownTree ?? task.tree };
  const [primary, alternative] = actionsFor(offered);
  const attempt = useAttempt();
  const section = useRef<HTMLElement>(null);
  const blocked = !useIsSeen(actionsKey(offered)) || attempt.blocked;
  const [form, setForm] = useState<NextAction | "accept" | "always">();
  const [text, setText] = useKept(`reply ${task.id} ${request?.id ?? ""}`, "");
  const [landed, setLanded] = useState<LandedPart>();
  const [chosen, setChosen] = useState<string[]>([]);
  const [isRead, setRead] = useState(!isPermission);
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
