import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Pushed } from "../../../channel/messages.js";
import { diffOfWrite } from "../../../core/diff.js";
import type { LoggedEvent } from "../../../core/events.js";
import { CHECKLIST_MARKS, escapeInvisible } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import { auditEntry } from "../../../features/audit/entries.js";
import { Diff } from "../diff.js";
import { listen, look, useQuery } from "../hub.js";
import { Markdown } from "../markdown.js";
import { Checks } from "../parts.js";

const MAX_LIVE_EVENTS = 1500;
const NEAR_END_PX = 120;
const TOLD = [
  "request.answered",
  "task.configured",
  "task.failedOver",
  "task.ended",
  "spec.approved",
  "workspace.rewound",
  "stop.requested",
];

type Of<Type> = Extract<LoggedEvent, { type: Type }>;
type Draft = { id: number; run: number; text: string };

function ToolCall({
  call: { call, summary },
  result,
  workspace,
}: {
  call: Of<"trace.tool">;
  result?: Of<"trace.result">;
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

function describe(event: LoggedEvent, results: Map<string, Of<"trace.result">>, task: TaskView): ComponentChildren {
  switch (event.type) {
    case "task.created":
      return said("Request", event.origin.request);
    case "message.sent":
    case "note.added":
      return said(`${event.type === "note.added" ? "Note from " : ""}${event.actor.name}`, event.text);
    case "run.started":
      return (
        <div class="divider">
          Run {event.run} · {event.agent} · {event.role}
        </div>
      );
    case "trace.message":
      return (
        <div class={event.subagent ? "nested muted" : ""}>
          <Markdown text={event.text} />
        </div>
      );
    case "trace.tool":
      return <ToolCall call={event} result={results.get(`${event.run} ${event.call.id}`)} workspace={task.workspace} />;
    case "trace.checklist":
      return event.items.map(({ id, status, title }) => (
        <div key={id} class="muted">
          {CHECKLIST_MARKS[status]} {title}
        </div>
      ));
    case "run.checked":
    case "trace.checked":
      return <Checks checks={[event.check]} />;
    case "trace.notice":
      return <p class="aside">{event.text}</p>;
    case "run.ended":
      return event.failure && <p class="aside bad">{event.failure.message}</p>;
    default: {
      const entry = TOLD.includes(event.type) ? auditEntry(event) : undefined;
      return (
        entry && (
          <p class="aside">
            {entry.text} · {event.actor.name}
          </p>
        )
      );
    }
  }
}

/** The task's latest events, then each new one, with none missed or shown twice in between. */
function useTranscript(task: number): { events: LoggedEvent[]; drafts: Draft[]; loadEarlier?(): void } {
  const { data } = useQuery("events", { task });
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

export function Activity({ task }: { task: TaskView }): JSX.Element {
  const { events, drafts, loadEarlier } = useTranscript(task.id);
  const results = new Map(
    events.flatMap((it) => (it.type === "trace.result" ? [[`${it.run} ${it.id}`, it] as const] : [])),
  );
  const [list, height] = [useRef<HTMLDivElement>(null), useRef(0)];
  // It follows the end, unless the person has scrolled away from it.
  useLayoutEffect(() => {
    const pane = list.current?.closest(".pane");
    if (!pane) return;
    if (height.current - pane.scrollTop - pane.clientHeight < NEAR_END_PX) pane.scrollTop = pane.scrollHeight;
    height.current = pane.scrollHeight;
  });
  return (
    <div class="activity" ref={list}>
      {loadEarlier && (
        <button type="button" class="more" onClick={loadEarlier}>
          Show earlier
        </button>
      )}
      {events.flatMap((event) => {
        const content = describe(event, results, task);
        return content ? <div key={event.seq}>{content}</div> : [];
      })}
      {[...new Set(drafts.map(({ run }) => run))].map((run) => (
        <Markdown key={run} text={drafts.flatMap((it) => (it.run === run ? it.text : [])).join("")} />
      ))}
      {task.state === "working" && <p class="aside pulse">Working…</p>}
    </div>
  );
}
