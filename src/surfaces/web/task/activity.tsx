import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Attachment } from "../../../core/agent.js";
import { diffOfWrite } from "../../../core/diff.js";
import { CHECKLIST_MARKS, escapeInvisible } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import { withButtons } from "../../../presenters/remedies.js";
import { attachmentsOf, entryOf, type Topic, type TranscriptEntry } from "../../../presenters/transcript.js";
import { Diff } from "../diff.js";
import { AttemptButton, Problem, useAttempt } from "../hooks.js";
import { listen, look, useQuery } from "../hub.js";
import { Markdown, Said } from "../markdown.js";
import { Checks, Output } from "../parts.js";
import { type LiveEvents, NO_EVENTS, withEarlierPage, withLatestPage, withPushed } from "./live-events.js";

const NEAR_END_PX = 120;
const HIDDEN_TOPICS: Topic[] = ["detail", "request", "progress"];

type Of<Kind> = Extract<TranscriptEntry, { kind: Kind }>;

interface AttachedProps {
  task: number;
  attachment: Attachment;
}

function ToolCall({
  call: { call, summary },
  result,
  workspace,
}: {
  call: Of<"tool">;
  result?: Of<"result">;
  workspace: string;
}): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const writes = call.operations.filter((it) => it.type === "write");
  return (
    <details class={`fold ${call.subagent ? "nested" : ""}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class={result ? (result.ok ? "good" : "bad") : "muted"}>{result ? (result.ok ? "✓" : "✗") : "…"}</span>{" "}
        <code>{escapeInvisible(summary.slice(0, 300))}</code>
        {result?.found && <span class="muted"> · {escapeInvisible(result.found)}</span>}
      </summary>
      {isOpen && <Diff diff={writes.map((it) => diffOfWrite(it, workspace)).join("\n")} />}
      {isOpen && <Output text={result?.output || "No output."} />}
    </details>
  );
}

function AttachedImage({ task, attachment: { name, path } }: AttachedProps): JSX.Element {
  const { data } = useQuery("attached-image", { task, path });
  return data ? <img src={data.image} alt={name} title={name} /> : <code>{escapeInvisible(name)}</code>;
}

const Attached = (props: AttachedProps): JSX.Element =>
  props.attachment.imageType ? <AttachedImage {...props} /> : <code>{escapeInvisible(props.attachment.name)}</code>;

function draw(
  entry: TranscriptEntry | undefined,
  results: Map<string, Of<"result">>,
  task: TaskView,
): ComponentChildren {
  switch (entry?.kind) {
    case "request":
      return <Said label="Request" text={entry.text} />;
    case "said":
    case "note":
      return <Said label={`${entry.kind === "note" ? "Note from " : ""}${entry.author}`} text={entry.text} />;
    case "run":
      return <div class="divider">{entry.text}</div>;
    case "message":
      return (
        <div class={entry.subagent ? "nested muted" : ""}>
          <Markdown text={entry.text} />
        </div>
      );
    case "tool":
      return <ToolCall call={entry} result={results.get(`${entry.run} ${entry.call.id}`)} workspace={task.workspace} />;
    case "checklist":
      return entry.items.map(({ id, status, title }) => (
        <div key={id} class="muted">
          {CHECKLIST_MARKS[status]} {title}
        </div>
      ));
    case "check":
      return <Checks checks={[entry.check]} />;
    case "line":
      return (
        !HIDDEN_TOPICS.includes(entry.topic) && (
          <p class={`aside ${entry.tone === "error" ? "bad" : ""}`}>
            {entry.tone === "person" ? entry.text : withButtons(entry.text, { id: task.id })}
          </p>
        )
      );
    default:
      return undefined;
  }
}

function useLiveEvents(task: number): LiveEvents & { loadEarlier(onLoaded: () => void): Promise<void> } {
  const { data } = useQuery("events", { task });
  const [held, setHeld] = useState(NO_EVENTS);
  // A phone parses its remembered page anew for each render, so the page itself cannot be the dependency.
  const version = `${data?.events.at(-1)?.seq} ${data?.drafts.length}`;
  useLayoutEffect(() => data && setHeld((it) => withLatestPage(it, data)), [version]);
  useLayoutEffect(
    () =>
      listen({
        pushed(page) {
          const own = page.filter((it) => it.task === task);
          if (own.length > 0) setHeld((it) => withPushed(it, own));
        },
      }),
    [],
  );
  async function loadEarlier(onLoaded: () => void): Promise<void> {
    const before = held.events[0]?.seq;
    const page = await look("events", { task, before });
    onLoaded();
    setHeld((it) => withEarlierPage(it, page, before));
  }
  return { ...held, loadEarlier };
}

/** Keeps the end in view as the content or the pane changes size, until the person scrolls up. */
function useFollowEnd(list: RefObject<HTMLElement>): void {
  useLayoutEffect(() => {
    const pane = list.current?.closest(".pane") as HTMLElement;
    let isFollowing = true;
    let top = 0;
    pane.onscroll = () => {
      const distance = pane.scrollHeight - pane.scrollTop - pane.clientHeight;
      isFollowing = pane.scrollTop < top ? distance < 2 : isFollowing || distance < NEAR_END_PX;
      top = pane.scrollTop;
    };
    const observer = new ResizeObserver(() => isFollowing && pane.scrollTo(0, pane.scrollHeight));
    for (const element of [pane, list.current as HTMLElement]) observer.observe(element);
    return () => observer.disconnect();
  }, []);
}

/** Call the result before entries are added above. The browser keeps the place by itself, but not at the very top. */
function useKeepPlace(list: RefObject<HTMLElement>, firstEvent: number | undefined): () => void {
  const place = useRef<{ entry: Element; top: number }>();
  useLayoutEffect(() => {
    const { entry, top = 0 } = place.current ?? {};
    if (entry?.isConnected) entry.closest(".pane")?.scrollBy(0, entry.getBoundingClientRect().top - top);
    place.current = undefined;
  }, [firstEvent]);
  return () => {
    const entry = list.current?.querySelector(":scope > div");
    place.current = entry ? { entry, top: entry.getBoundingClientRect().top } : undefined;
  };
}

export function Activity({ task }: { task: TaskView }): JSX.Element {
  const { events, drafts, hasEarlier, loadEarlier } = useLiveEvents(task.id);
  const attempt = useAttempt();
  const entries = events.map(entryOf);
  const results = new Map(
    entries.flatMap((it) => (it?.kind === "result" ? [[`${it.run} ${it.id}`, it] as const] : [])),
  );
  const list = useRef<HTMLDivElement>(null);
  useFollowEnd(list);
  const keepPlace = useKeepPlace(list, events[0]?.seq);
  return (
    <div class="activity" ref={list}>
      {hasEarlier && (
        <AttemptButton attempt={attempt} kind="more" work={() => loadEarlier(keepPlace)}>
          Show earlier
        </AttemptButton>
      )}
      <Problem text={attempt.error} />
      {events.flatMap((event, index) => {
        const attachments = attachmentsOf(event);
        const content = draw(entries[index], results, task);
        if (!content) return [];
        return (
          <div key={event.seq}>
            {content}
            {attachments.length > 0 && (
              <div class="attachments">
                {attachments.map((it) => (
                  <Attached key={it.path} task={task.id} attachment={it} />
                ))}
              </div>
            )}
          </div>
        );
      })}
      {[...new Set(drafts.map(({ run }) => run))].map((run) => (
        <Markdown key={run} text={drafts.flatMap((it) => (it.run === run ? it.text : [])).join("")} />
      ))}
      {task.state === "working" && <p class="aside pulse">Working…</p>}
    </div>
  );
}
