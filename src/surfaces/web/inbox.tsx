import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { withNode } from "../../core/format.js";
import type { TaskState } from "../../core/task.js";
import type { TaskSummary } from "../../core/view.js";
import { groupInbox, type InboxGroup } from "../../presenters/inbox.js";
import { progressOf } from "../../presenters/progress.js";
import { withButtons } from "../../presenters/remedies.js";
import { NotifyButton, useAlerts } from "./alerts.js";
import { useKeys } from "./hooks.js";
import { changes, look, useQuery, useStatus } from "./hub.js";
import { ago, Empty, folderName, go, Segments, StateBadge } from "./parts.js";

const FILTERS = {
  All: ["needs_you", "failed", "ready", "working", "queued", "in_review"],
  "Needs you": ["needs_you"],
  Failed: ["failed"],
  Ready: ["ready"],
  Working: ["working", "queued"],
  "In review": ["in_review"],
  Done: ["done"],
} satisfies Record<string, TaskState[]>;
type Filter = keyof typeof FILTERS;

const PAGE = 50;
const TYPING_MS = 150;

function Row({ task, isOpen }: { task: TaskSummary & { match?: string }; isOpen: boolean }): JSX.Element {
  const detail =
    task.match ??
    task.requests[0]?.summary ??
    (task.failure && withButtons(task.failure.message, task)) ??
    progressOf(task).at(-1);
  return (
    <li>
      <a href={`#/task/${task.id}`} aria-current={isOpen ? "page" : undefined}>
        <span class="title">{task.title}</span>
        {detail && detail !== task.title && <span class="detail">{detail.slice(0, 200)}</span>}
        <span class="facts">
          <StateBadge task={task} />
          <span class="grow">
            #{task.id} · {folderName(task.repo)} · {task.kind === "debate" ? "debate" : withNode(task.agent, task.node)}
          </span>
          <span>{ago(task.updatedAt)}</span>
        </span>
      </a>
    </li>
  );
}

export function Inbox({ current }: { current?: number }): JSX.Element {
  const [filter, setFilter] = useState<Filter>("All");
  const [limit, setLimit] = useState(PAGE);
  const [search, setSearch] = useState("");
  const [found, setFound] = useState<TaskSummary[]>();
  const isOnline = useStatus() === "online";
  const { data: latest } = useQuery("inbox", { states: FILTERS[filter], limit }, { staleOn: changes() });
  // The rows stay while more are fetched, or the list would lose its place.
  const shown = useRef({ filter, data: latest });
  if (latest || shown.current.filter !== filter) shown.current = { filter, data: latest };
  const { data } = shown.current;
  const countOf = (name: Filter): number =>
    FILTERS[name].reduce((sum: number, state) => sum + (data?.counts[state] ?? 0), 0);
  useAlerts(countOf("Needs you"), current);
  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const result = search.trim() ? await look("search", { text: search }).catch(() => []) : undefined;
      if (isCurrent) setFound(result);
    }, TYPING_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [search, isOnline]);

  const groups: InboxGroup<TaskSummary>[] = found ? [{ tasks: found }] : groupInbox(data?.tasks ?? []);
  const tasks = groups.flatMap((it) => it.tasks);
  const names = Object.keys(FILTERS) as Filter[];
  const index = tasks.findIndex(({ id }) => id === current);
  const list = useRef<HTMLDivElement>(null);
  const revealed = useRef<number>();
  // Once for each task that is opened. After that the list stays where the person puts it.
  useEffect(() => {
    if (revealed.current === current) return;
    revealed.current = index === -1 ? undefined : current;
    list.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [current, index]);
  const rowsOf = (group: TaskSummary[]): JSX.Element[] =>
    group.map((task) => <Row key={task.id} task={task} isOpen={task.id === current} />);
  const select = (at: number) => () => tasks[at] && go(`/task/${tasks[at].id}`);
  useKeys({
    j: select(index + 1),
    k: select(index - 1),
    g: select(0),
    G: select(tasks.length - 1),
    n: () => go("/new"),
    "?": () => go("/keys"),
    f: () => setFilter(names[(names.indexOf(filter) + 1) % names.length] as Filter),
    "/": () => [...document.querySelectorAll<HTMLElement>("[type=search]")].find((it) => it.offsetParent)?.focus(),
  });

  return (
    <nav class="inbox" aria-label="Inbox">
      <div class="toolbar brand">
        <img src="icon.svg" alt="" width={22} height={22} />
        <strong class="grow">Baton</strong>
        <NotifyButton />
        <a class="button quiet" href="#/agents">
          Agents
        </a>
      </div>
      <input
        type="search"
        aria-label="Search"
        placeholder="Search all tasks"
        value={search}
        onInput={(event) => setSearch(event.currentTarget.value)}
        onKeyDown={(event) => /^(Enter|Escape)$/.test(event.key) && event.currentTarget.blur()}
      />
      {!found && (
        <Segments
          label="Filter"
          value={filter}
          onChange={setFilter}
          options={names.map((name) => [name, `${name}${name !== "Done" && countOf(name) ? ` ${countOf(name)}` : ""}`])}
        />
      )}
      <div class="list" ref={list}>
        <ul>
          {groups.flatMap(({ title, tasks }) =>
            title ? (
              <li key={`${title} ${tasks[0]?.batch?.id}`} class="group">
                <h2>{title}</h2>
                <ul>{rowsOf(tasks)}</ul>
              </li>
            ) : (
              rowsOf(tasks)
            ),
          )}
        </ul>
        {data && tasks.length === 0 && (
          <Empty title={!found ? "Nothing here" : isOnline ? "No task matches" : "Search needs a connection"}>
            {!found && (
              <p>{data.counts.done ? "Finished tasks are under Done." : "Tasks that need you will show first."}</p>
            )}
          </Empty>
        )}
        {!found && tasks.length < countOf(filter) && (
          <button type="button" class="more" onClick={() => setLimit(limit * 2)}>
            Show more
          </button>
        )}
      </div>
      <a class="button primary" href="#/new">
        New task
      </a>
    </nav>
  );
}
