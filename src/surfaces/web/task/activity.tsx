import type { ComponentChildren, JSX, RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Pushed } from "../../../channel/messages.js";
import { diffOfWrite } from "../../../core/diff.js";
import type { LoggedEvent } from "../../../core/events.js";
import { CHECKLIST_MARKS, escapeInvisible } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import { entryOf, type Topic, type TranscriptEntry } from "../../../presenters/transcript.js";
import { Diff } from "../diff.js";
import { listen, look, useQuery } from "../hub.js";
import { Markdown } from "../markdown.js";
import { Checks } from "../parts.js";

const MAX_LIVE_EVENTS = 1500;
const NEAR_END_PX = 120;
const HIDDEN_TOPICS: Topic[] = ["detail", "request", "progress"];

type Of<Kind> = Extract<TranscriptEntry, { kind: Kind }>;
type Draft = { id: number; run: number; text: string };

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
      </summary>
      {isOpen && <Diff diff={writes.map((it) => diffOfWrite(it, workspace)).join("\n")} />}
      {isOpen && <pre>{result?.output || "No output."}</pre>}
    </details>
  );
}

const said = (label: string, text: string): JSX.Element => (
  <div class="said">
    <span class="label">{label}</span>
    <Markdown text={text} />
  </div>
);

function draw(
  entry: TranscriptEntry | undefined,
  results: Map<string, Of<"result">>,
  task: TaskView,
): ComponentChildren {
  switch (entry?.kind) {
    case "request":
      return said("Request", entry.text);
    case "said":
    case "note":
      return said(`${entry.kind === "note" ? "Note from " : ""}${entry.author}`, entry.text);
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
          <p class={`aside ${entry.tone === "error" ? "bad" : ""}`}>{entry.text}</p>
        )
      );
    default:
      return undefined;
  }
}

/** The task's latest events, then each new one, with none missed or shown twice in between. */
function useTranscript(task: number): { events: LoggedEvent[]; drafts: Draft[]; loadEarlier?(): void } {
  // Every so often the latest page is fetched again, and takes the place of the live events that it holds.
  const heard = useRef({ count: 0, keepsAll: false });
  const isDue = (it: Pushed): boolean =>
    it.task === task && !heard.current.keepsAll && ++heard.current.count % MAX_LIVE_EVENTS === 0;
  const { data } = useQuery("events", { task }, { staleOn: isDue });
  const [live, setLive] = useState<Pushed[]>([]);
  const [earlier, setEarlier] = useState<{ events: LoggedEvent[]; hasEarlier: boolean }>();
  useEffect(
    () =>
      listen({
        pushed: (page) =>
          page.some((it) => it.task === task) && setLive((all) => [...all, ...page.filter((it) => it.task === task)]),
      }),
    [],
  );

  const [stored, last] = [data?.events ?? [], data?.events.at(-1)?.seq ?? 0];
  heard.current.keepsAll = earlier !== undefined;
  useEffect(() => setLive((all) => all.slice(all.findLastIndex((it) => "seq" in it && it.seq <= last) + 1)), [last]);
  let drafts: Draft[] = data?.drafts ?? [];
  for (const pushed of live) {
    if (pushed.type === "draft") drafts = drafts.some(({ id }) => id === pushed.id) ? drafts : [...drafts, pushed];
    else if ((pushed.type === "trace.message" && !pushed.subagent) || pushed.type === "run.ended")
      drafts = drafts.filter(({ run }) => run !== pushed.run);
  }
  const all = [
    ...(earlier?.events ?? []),
    ...stored,
    ...live.filter((it): it is LoggedEvent => it.type !== "draft" && it.seq > last),
  ];
  const events = earlier ? all : all.slice(-MAX_LIVE_EVENTS);
  async function loadEarlier(): Promise<void> {
    const page = await look("events", { task, before: all[0]?.seq });
    setEarlier({ hasEarlier: page.hasEarlier, events: [...page.events, ...(earlier?.events ?? [])] });
  }
  return {
    events,
    drafts,
    loadEarlier: (earlier ?? data)?.hasEarlier || events.length < all.length ? loadEarlier : undefined,
  };
}

/** Keeps the end in view as the content or the pane changes size, until the person scrolls up. */
function useFollowEnd(list: RefObject<HTMLElement>): void {
  useLayoutEffect(() => {
    const pane = list.current?.closest(".pane") as HTMLElement;
    let [isFollowing, top] = [true, 0];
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

export function Activity({ task }: { task: TaskView }): JSX.Element {
  const { events, drafts, loadEarlier } = useTranscript(task.id);
  const entries = events.map(entryOf);
  const results = new Map(
    entries.flatMap((it) => (it?.kind === "result" ? [[`${it.run} ${it.id}`, it] as const] : [])),
  );
  const list = useRef<HTMLDivElement>(null);
  useFollowEnd(list);
  return (
    <div class="activity" ref={list}>
      {loadEarlier && (
        <button type="button" class="more" onClick={loadEarlier}>
          Show earlier
        </button>
      )}
      {events.flatMap((event, index) => {
        const content = draw(entries[index], results, task);
        return content ? <div key={event.seq}>{content}</div> : [];
      })}
      {[...new Set(drafts.map(({ run }) => run))].map((run) => (
        <Markdown key={run} text={drafts.flatMap((it) => (it.run === run ? it.text : [])).join("")} />
      ))}
      {task.state === "working" && <p class="aside pulse">Working…</p>}
    </div>
  );
}
