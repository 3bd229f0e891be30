import { basename } from "node:path";
import { withoutDecision } from "../../../core/answer.js";
import { dollars, escapeInvisible, plural, withNode } from "../../../core/format.js";
import { isBusy } from "../../../core/task.js";
import type { RequestView, TaskSummary, TaskView } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { commandOutput, findTaskView } from "../../../engine/actions/live.js";
import { ADDS_CHECK, type CardPart, requestCard } from "../../../presenters/request-card.js";
import { leadRunOf } from "../../../presenters/runs.js";
import { entryOf } from "../../../presenters/transcript.js";
import { renderNumberedDiff } from "../../../text/diff.js";
import { type Paint, plain, stateLabel } from "../../../text/format.js";
import { renderEntry } from "../../text/log.js";
import { currentChecks, renderNeeds, renderOpinions } from "../../text/task.js";
import { type Block, textBlock } from "../blocks.js";
import { markdownLines } from "../markdown.js";
import { wrap } from "../screen.js";
import { Transcript } from "../transcript.js";
import { DiffPane } from "./diff-pane.js";
import { type Content, Scroller, type Size } from "./drawing.js";
import { Review } from "./review.js";

const KEPT_LINES = 2000;

interface Overview {
  lines: string[];
  /** How many lines there are up to the end of the request that Enter would answer. */
  requestEnd: number;
}

const joinSections = (sections: string[][]): string[] =>
  sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));

function partLines(part: CardPart, width: number, paint: Paint): string[] {
  switch (part.kind) {
    case "write":
      return wrap(renderNumberedDiff(part.operation.diff ?? "", paint, Number.POSITIVE_INFINITY), width);
    case "markdown":
      return ["", ...markdownLines(escapeInvisible(part.text), width, paint), ""];
    case "option":
      return wrap(`  - ${escapeInvisible(part.text)}`, width);
    case "check":
      return wrap(paint("yellow", `${ADDS_CHECK}: ${escapeInvisible(part.text)}`), width);
    case "remark":
      return wrap(paint("dim", escapeInvisible(part.text)), width);
    case "code":
    case "text":
      return wrap(escapeInvisible(part.text), width);
  }
}

function requestLines(request: RequestView, width: number, paint: Paint): string[] {
  const { title, parts } = requestCard(request);
  return [paint(["bold", "yellow"], plain(title)), ...parts.flatMap((part) => partLines(part, width, paint))];
}

function factsOf(task: TaskView, paint: Paint): string {
  const { state, agent, node, mode, costUsd, repo, target, comments, ports } = task;
  const facts = [withNode(agent, node), `${mode} mode`, costUsd !== null && dollars(costUsd)];
  const place = task.inPlace ? `${basename(repo)}, in place` : `${basename(repo)} → ${target ?? "no branch"}`;
  const lines = [
    `${stateLabel(state, paint)} ${paint("dim", plain(["", ...facts.filter(Boolean)].join(" · ").trim()))}`,
    paint("dim", plain(place)),
    ...ports.map(({ url }) => `Listening at ${paint("underline", plain(url))}`),
    comments.pending > 0 && paint("yellow", `${plural(comments.pending, "comment")} not sent yet`),
  ];
  return lines.filter(Boolean).join("\n");
}

/** What needs the person comes first, then the result. */
function overviewOf(task: TaskView, width: number, paint: Paint): Overview {
  const text = (body: string): string[] => (body ? wrap(body, width) : []);
  const titled = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint("bold", plain(title)), ...lines] : [];
  const markdown = (title: string, body: string | null | undefined): string[] =>
    titled(title, body ? markdownLines(withoutDecision(body), width, paint) : []);

  const [first = [], ...later] = task.requests.map((request) => requestLines(request, width, paint));
  const opening = joinSections([text(`${paint("bold", plain(task.title))}\n${factsOf(task, paint)}`), first]);
  const debate = task.debate?.questions.flatMap(({ text: question, turns, recap }) => [
    titled("Question", text(plain(question))),
    ...turns.map((turn) => markdown(`${turn.agent}, round ${turn.round}`, turn.text)),
    markdown("Recap", recap),
  ]);
  const lines = joinSections([
    opening,
    ...later,
    text(renderNeeds({ ...task, requests: [] }, paint)),
    ...(debate ?? [markdown("Result", leadRunOf(task)?.result)]),
    task.answersOnly ? [] : text(currentChecks(task, paint)),
    text(renderOpinions({ ...task, debate: null }, paint)),
    titled(
      "Subtasks",
      task.subtasks.flatMap(({ id, state, title }) => text(`${id} ${stateLabel(state, paint)} ${plain(title)}`)),
    ),
    titled("Notes", text(plain(task.notes.map((note) => `- ${note.text}`).join("\n")))),
    titled("Request", debate || task.request.trim() === task.title ? [] : text(plain(task.request.trim()))),
  ]);
  return { lines, requestEnd: opening.length };
}

/** What a task has done and is doing, as the chat would show it. */
class Activity {
  readonly scroller = new Scroller(true);
  readonly #transcript: Transcript;
  #blocks: Block[] = [];
  #laidOut = { width: 0, blocks: 0, lines: [] as string[] };
  toolCalls = 0;

  constructor(
    readonly context: ActionContext,
    readonly task: number,
    readonly paint: Paint,
  ) {
    this.#transcript = new Transcript(context, task, paint, true);
  }

  catchUp(): void {
    const news = this.#transcript.read();
    if (!news) return;
    for (const update of news.updates) {
      if (update.type === "trace.result") this.toolCalls++;
      // The chat draws an open request itself, and so leaves it out of the transcript.
      const request = update.type === "request.opened" && entryOf(update);
      if (request) this.#blocks.push(textBlock(renderEntry(request, this.paint)));
      this.#blocks.push(...this.#transcript.take(update, news.task));
    }
  }

  draw(task: TaskSummary, { width, height }: Size): Content {
    const room = width - 2;
    const lines = [...this.#finishedLines(room), ...(isBusy(task.state) ? this.#liveLines(task, room) : [])];
    return this.scroller.show(`Task ${task.id}: activity`, lines[0] === "" ? lines.slice(1) : lines, height);
  }

  #finishedLines(width: number): string[] {
    const done = this.#laidOut.width === width ? this.#laidOut : { blocks: 0, lines: [] };
    const added = this.#blocks.slice(done.blocks).flatMap((block) => block(width));
    this.#blocks = this.#blocks.slice(-KEPT_LINES);
    this.#laidOut = { width, blocks: this.#blocks.length, lines: [...done.lines, ...added].slice(-KEPT_LINES) };
    return this.#laidOut.lines;
  }

  #liveLines({ state, awaits }: TaskSummary, width: number): string[] {
    const { paint } = this;
    const waiting = awaits ? `Waiting for ${awaits}` : state === "queued" && "Queued";
    const { doing = "Working", figures } = this.#transcript.activity();
    const status = waiting
      ? paint("dim", `● ${plain(waiting)}`)
      : `${paint("cyan", `● ${doing}`)} ${paint("dim", figures)}`;
    return [
      ...this.#transcript.draftLines(width),
      ...this.#transcript.progress(width, commandOutput(this.context, this.task)),
      "",
      ...wrap(status, width),
    ];
  }
}

/** The selected task, and what the board has read of it. */
export class Selection {
  readonly review: Review;
  readonly diff: DiffPane;
  #scroller = new Scroller();
  #overview: (Overview & { task: TaskSummary; width: number }) | undefined;
  #activity: Activity | undefined;
  /** Undefined until the person chooses, and again once the task's state changes. */
  #wantsActivity: boolean | undefined;

  constructor(
    readonly context: ActionContext,
    public task: TaskSummary,
    readonly paint: Paint,
    onChange: () => void,
  ) {
    this.review = new Review(context, task.id, onChange);
    this.diff = new DiffPane(this.review, paint);
  }

  get showsActivity(): boolean {
    return this.#wantsActivity ?? isBusy(this.task.state);
  }

  /** Whether all of the open request has been on screen. */
  get hasShownRequest(): boolean {
    return this.#overview !== undefined && !this.showsActivity && this.#scroller.seen >= this.#overview.requestEnd;
  }

  follow(task: TaskSummary, isDiffShown: boolean): void {
    if (task.state !== this.task.state || task.requests[0]?.id !== this.task.requests[0]?.id) {
      this.#wantsActivity = undefined;
      this.#overview = undefined;
      this.#scroller = new Scroller();
    }
    this.task = task;
    if (this.showsActivity) this.#activity ??= new Activity(this.context, task.id, this.paint);
    this.#activity?.catchUp();
    this.review.follow(task, isDiffShown, this.#activity?.toolCalls ?? 0);
  }

  toggleActivity(): void {
    this.#wantsActivity = !this.showsActivity;
  }

  /** Shows more of the open request. */
  readOn(): void {
    if (this.showsActivity) this.toggleActivity();
    else this.#scroller.readOn();
  }

  scroll(lines: number): void {
    (this.showsActivity ? this.#activity?.scroller : this.#scroller)?.scroll(lines);
  }

  draw(room: Size): Content {
    const { task } = this;
    if (this.showsActivity && this.#activity) return this.#activity.draw(task, room);
    const width = room.width - 2;
    if (this.#overview?.task !== task || this.#overview.width !== width) {
      const view = findTaskView(this.context, task.id);
      // Lines are counted at one width.
      if (this.#overview && this.#overview.width !== width) this.#scroller = new Scroller();
      this.#overview = view && { ...overviewOf(view, width, this.paint), task, width };
    }
    return this.#scroller.show(`Task ${task.id}`, this.#overview?.lines ?? [], room.height);
  }
}
