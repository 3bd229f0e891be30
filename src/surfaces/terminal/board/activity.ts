import { isBusy } from "../../../core/task.js";
import type { TaskSummary } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { commandOutput } from "../../../engine/actions/live.js";
import { entryOf } from "../../../presenters/transcript.js";
import { type Paint, plain } from "../../../text/format.js";
import { renderEntry } from "../../text/log.js";
import { type Block, textBlock } from "../blocks.js";
import { wrap } from "../screen.js";
import { Transcript } from "../transcript.js";
import type { Content, Size } from "./drawing.js";
import { Scroller } from "./scroller.js";

const KEPT_LINES = 2000;

/** What a task has done and is doing, as the chat would show it. */
export class Activity {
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
