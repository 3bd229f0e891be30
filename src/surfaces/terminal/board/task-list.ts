import { basename } from "node:path";
import { duration, plural, withNode } from "../../../core/format.js";
import type { TaskSummary } from "../../../core/view.js";
import type { PullRequestView } from "../../../features/pull-requests/state.js";
import { groupInbox, isIdleConversation } from "../../../presenters/inbox.js";
import { progressOf } from "../../../presenters/progress.js";
import { oneLine, type Paint, stateLabel } from "../../../text/format.js";
import { clip } from "../screen.js";
import { type Content, clamp, type Size, selectionMark, spread } from "./drawing.js";

const FILTERS = ["all", "needs_you", "failed", "ready", "working", "in_review", "idle"] as const;
type Filter = (typeof FILTERS)[number];

function passes(task: TaskSummary, filter: Filter, isSearching: boolean): boolean {
  if (isIdleConversation(task)) return filter === "idle" || (filter === "all" && isSearching);
  return filter === "all" || task.state === filter || (filter === "working" && task.state === "queued");
}

interface ListedTask {
  task: TaskSummary;
  /** The name of its batch, or of the landing queue. */
  group: string | undefined;
  isFirst: boolean;
}

/** What stands in its way comes first, since the end of the line may not fit. */
function pullRequestFacts(pullRequest: PullRequestView, paint: Paint): string {
  const { number, state, ci, review, conflicts, unpushed, merging, problem } = pullRequest;
  const facts = [
    problem && paint("red", "not in sync"),
    conflicts && paint("red", "conflicts"),
    ci === "failed" && paint("red", "CI failed"),
    review === "changes_requested" && paint("yellow", "changes requested"),
    unpushed && paint("yellow", "not pushed"),
    state === "draft" && "draft",
    merging === "queued" && "merging",
    review === "approved" && paint("green", "approved"),
    ci === "pending" && "CI pending",
    ci === "passed" && paint("green", "CI passed"),
  ];
  return `#${number} ${facts.filter(Boolean).join(", ") || state}`;
}

function detailOf(task: TaskSummary, width: number, paint: Paint): string {
  const { requests, failure, pullRequest, state, checkStatus, comments } = task;
  const pressing = requests[0]?.summary ?? failure?.message;
  if (pullRequest && !pressing && state !== "done") return pullRequestFacts(pullRequest, paint);
  const facts = [
    state === "ready" && comments.pending > 0 && plural(comments.pending, "comment"),
    state === "ready" && checkStatus !== "not_checked" && `checks ${checkStatus}`,
    withNode(task.agent, task.node),
    basename(task.repo),
  ];
  return paint("dim", oneLine(pressing ?? progressOf(task).at(-1) ?? facts.filter(Boolean).join(" · "), width));
}

/** The tasks that pass the filter and the search, and which of them is selected. */
export class TaskList {
  #open: TaskSummary[] = [];
  #filter: Filter = "all";
  #search: { text: string; found: TaskSummary[] } | undefined;
  #listed: ListedTask[] = [];
  #counts = new Map<Filter, number>();
  #index = 0;
  #top = 0;

  constructor(readonly paint: Paint) {}

  get selected(): TaskSummary | undefined {
    return this.#listed[this.#index]?.task;
  }

  /** What to say when nothing is listed. */
  get whyEmpty(): string {
    if (this.#search || this.#filter !== "all") return "No task matches. Esc shows them all.";
    return `No open tasks. Press n to start one${this.#counts.get("idle") ? ", or Tab for idle chats" : ""}.`;
  }

  update(open: TaskSummary[]): void {
    if (open === this.#open) return;
    this.#open = open;
    this.#relist();
  }

  move(steps: number): void {
    this.#index = clamp(this.#index + steps, 0, this.#listed.length - 1);
  }

  nextFilter(step: 1 | -1): void {
    const filters = this.#offered();
    this.#filter = filters.at((filters.indexOf(this.#filter) + step) % filters.length) as Filter;
    this.#relist();
  }

  search(text: string, found: TaskSummary[]): void {
    this.#search = { text, found };
    this.#filter = "all";
    this.#relist();
  }

  /** Drops the filter and the search. With an `id`, it selects that task. */
  reset(id?: number): void {
    const task = this.#open.find((it) => it.id === id);
    this.#search = undefined;
    this.#filter = task && isIdleConversation(task) ? "idle" : "all";
    this.#relist(id);
  }

  header(width: number): string {
    const { paint } = this;
    const tabs = this.#offered().map((filter) => {
      const label = `${filter.replace("_", " ")} ${this.#counts.get(filter) ?? 0}`;
      return filter === this.#filter ? paint(["bold", "inverse"], `[${label}]`) : paint("dim", ` ${label} `);
    });
    const search = this.#search ? `  /${oneLine(this.#search.text, 30)}` : "";
    return clip(`${paint("bold", " Baton")} ${tabs.join("")}${search}`, width);
  }

  draw({ width, height }: Size): Content {
    const listed = this.#listed;
    const rowsThrough = (last: number): number => {
      let rows = 0;
      for (let index = this.#top; index <= last; index++) rows += this.#hasHeading(index) ? 3 : 2;
      return rows;
    };
    const fitting = Math.floor(height / 2);
    this.#top = clamp(Math.min(this.#top, listed.length - Math.floor(height / 3)), this.#index - fitting, this.#index);
    this.#top = Math.max(0, this.#top);
    while (this.#top < this.#index && rowsThrough(this.#index) > height) this.#top++;
    const lines = listed
      .slice(this.#top, this.#top + fitting + 1)
      .flatMap((entry, offset) => this.#rowsOf(entry, this.#top + offset, width));
    return { title: "Tasks", lines, position: listed.length > 0 ? `${this.#index + 1} of ${listed.length}` : "" };
  }

  #hasHeading(index: number): boolean {
    const entry = this.#listed[index];
    return entry?.group !== undefined && (index === this.#top || entry.isFirst);
  }

  /** Two lines for each task, under its group's name if it needs that. */
  #rowsOf({ task, group }: ListedTask, index: number, width: number): string[] {
    const { paint } = this;
    const isSelected = index === this.#index;
    const margin = (group === undefined ? "" : paint("dim", " ┆")) + selectionMark(isSelected, paint);
    const title = `${task.id} ${oneLine(task.title, width)}`;
    const age = duration(Date.now() - Date.parse(task.updatedAt));
    return [
      ...(this.#hasHeading(index) ? [paint("blue", ` ▾ ${oneLine(group ?? "", width)}`)] : []),
      spread(margin + (isSelected ? paint("bold", title) : title), paint("dim", `${age.padStart(5)} `), width),
      `${margin}  ${stateLabel(task.state, paint)} ${detailOf(task, width, paint)}`,
    ];
  }

  #offered(): Filter[] {
    return FILTERS.filter((it) => it === "all" || it === this.#filter || this.#counts.get(it));
  }

  /** The selection stays with its task, wherever that moves. */
  #relist(id = this.selected?.id): void {
    const current = (found: TaskSummary): TaskSummary =>
      this.#open.find((it) => it.id === found.id) ?? { ...found, state: "done", requests: [] };
    const source = this.#search?.found.map(current) ?? this.#open;
    const passing = (filter: Filter): TaskSummary[] =>
      source.filter((task) => passes(task, filter, this.#search !== undefined));
    this.#counts = new Map(FILTERS.map((filter) => [filter, passing(filter).length]));
    this.#listed = groupInbox(passing(this.#filter)).flatMap(({ title, tasks }) =>
      tasks.map((task, index) => ({ task, group: title, isFirst: index === 0 })),
    );
    const index = this.#listed.findIndex(({ task }) => task.id === id);
    this.#index = clamp(index === -1 ? this.#index : index, 0, this.#listed.length - 1);
  }
}
