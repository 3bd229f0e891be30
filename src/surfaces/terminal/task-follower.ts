import { isBusy } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { type Cursor, readUpdates } from "../../engine/actions/follow.js";
import { cursorBack, findTaskView, markOnScreen } from "../../engine/actions/live.js";
import { renderEnding } from "../../features/accept/text.js";
import { actionsFor, type NextAction } from "../../presenters/next-actions.js";
import { renderNumberedDiff } from "../../text/diff.js";
import { type Paint, plain } from "../../text/format.js";
import { renderOpinions } from "../text/opinions.js";
import { renderRequest } from "../text/task.js";
import { type Block, Transcript, textBlock } from "./transcript.js";

const REPLAYED_EVENTS = 400;

const SLASH_NAMES: Partial<Record<NextAction["action"], string>> = {
  accept: "/diff  /accept",
  rerun: "/continue  /agent",
};

function likelyNext(task: TaskView, changedFiles: boolean): string {
  const [primary] = actionsFor(task);
  if (!primary || task.failure?.kind === "stopped") return "";
  if (task.kind === "debate" && primary.asks) return "Ask a follow-up, or :spec";
  // In place the files are already the person's, so what is left is to commit them.
  if (primary.action === "accept" && task.inPlace) return changedFiles ? "/diff  /undo  /commit" : "";
  return SLASH_NAMES[primary.action] ?? "";
}

/** A chat's hold on one task: it reads what has happened, from any surface, and says what to print. */
export class TaskFollower {
  readonly transcript: Transcript;
  readonly #cursor: Cursor;
  readonly #shownRequests = new Set<string>();
  task: TaskView | undefined;

  constructor(
    readonly context: ActionContext,
    readonly id: number,
    readonly paint: Paint,
  ) {
    this.transcript = new Transcript(paint);
    this.#cursor = cursorBack(context, id, REPLAYED_EVENTS);
    markOnScreen(context, id, true);
  }

  get isBusy(): boolean {
    return this.task !== undefined && isBusy(this.task.state);
  }

  /** Undefined if nothing has happened. */
  catchUp(): Block[] | undefined {
    const { context, paint, transcript } = this;
    // One snapshot, so that the task's state matches the last of its events.
    const [updates, task] = context.app.store.db.read(() => {
      const read = [...readUpdates(context, this.id, this.#cursor)];
      return [read, read.length > 0 ? findTaskView(context, this.id) : undefined] as const;
    });
    if (!task) return undefined;
    const wasOpen = this.task?.state !== "done";
    this.task = task;
    const blocks = updates.flatMap((update) => transcript.take(update, task));
    for (const request of task.requests.filter(({ id }) => !this.#shownRequests.has(id))) {
      this.#shownRequests.add(request.id);
      blocks.push(textBlock(`\n${renderRequest(request, paint, renderNumberedDiff)}`));
    }
    if (task.state === "done" && wasOpen) blocks.push(textBlock(paint("dim", renderEnding(task))));
    const summary = ["ready", "failed", "in_review"].includes(task.state) && transcript.closingSummary(task);
    if (!summary) return blocks;
    const failure =
      task.failure &&
      (task.failure.kind === "stopped" ? paint("yellow", "Cancelled.") : paint("red", plain(task.failure.message)));
    const closing = [
      renderOpinions({ ...task, debate: null }, paint),
      failure,
      paint("dim", `── ${summary.text}   ${likelyNext(task, summary.changedFiles)}`.trim()),
    ];
    return [...blocks, textBlock(`\n${closing.filter(Boolean).join("\n")}`)];
  }

  leave(): void {
    markOnScreen(this.context, this.id, false);
  }
}
