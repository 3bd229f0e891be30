import type { ContextUse } from "../../../core/conversation.js";
import { escapeInvisible } from "../../../core/format.js";
import { isBusy } from "../../../core/task.js";
import type { RequestView, TaskView } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { commandOutput, markOnScreen } from "../../../engine/actions/live.js";
import { renderEnding } from "../../../features/accept/text.js";
import { contextUseOf, nextAgent } from "../../../features/chat/next-turn.js";
import { actionsFor, type NextAction } from "../../../presenters/next-actions.js";
import { requestCard } from "../../../presenters/request-card.js";
import { renderNumberedDiff } from "../../../text/diff.js";
import { type Paint, plain } from "../../../text/format.js";
import { renderOpinions, renderRequest } from "../../text/task.js";
import { type Block, markdownBlock, textBlock } from "../blocks.js";
import { Transcript } from "../transcript.js";

const CHANGES_NEXT_TURN = ["trace.context", "task.configured", "run.started", "run.ended"];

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
  #shownRequest: string | undefined;
  task: TaskView | undefined;
  /** By call: the end of what its running commands have printed. */
  outputs: Record<string, string> = {};
  /** How much of the context window the conversation takes, if the agent says. */
  contextUse: ContextUse | undefined;
  /** Who gets the task's next message. */
  nextAgent: string | undefined;

  constructor(
    readonly context: ActionContext,
    readonly id: number,
    readonly paint: Paint,
  ) {
    this.transcript = new Transcript(context, id, paint);
    markOnScreen(context, id, true);
  }

  /** An agent is at work, although it may be waiting for an answer. */
  get isRunning(): boolean {
    return this.isBusy || this.task?.runs.some(({ outcome }) => outcome === null) === true;
  }

  get isBusy(): boolean {
    return this.task !== undefined && isBusy(this.task.state);
  }

  /** Undefined if nothing has happened. */
  catchUp(): Block[] | undefined {
    const { context, paint, transcript } = this;
    const news = transcript.read();
    this.outputs = this.isBusy ? commandOutput(context, this.id) : {};
    if (!news) return undefined;
    const { updates, task } = news;
    const wasOpen = this.task?.state !== "done";
    this.task = task;
    const blocks = updates.flatMap((update) => transcript.take(update, task));
    if (updates.some(({ type }) => CHANGES_NEXT_TURN.includes(type)) || !this.nextAgent) this.#readNextTurn();
    // One at a time, so that the card above the prompt is always the one that is being answered.
    const [request] = task.requests;
    if (request && request.id !== this.#shownRequest) blocks.push(...this.#card(request));
    this.#shownRequest = request?.id;
    if (task.state === "done" && wasOpen) blocks.push(textBlock(paint("dim", renderEnding(task))));
    const summary = ["ready", "failed", "in_review"].includes(task.state) && transcript.closingSummary(task);
    if (!summary) return blocks;
    const last = task.runs.at(-1);
    const cause = task.failure ?? (last?.role === "compact" && last.failure?.kind === "stopped" ? last.failure : null);
    const failure =
      cause && (cause.kind === "stopped" ? paint("yellow", "Interrupted.") : paint("red", plain(cause.message)));
    const closing = [
      renderOpinions({ ...task, debate: null }, paint),
      failure,
      paint("dim", `── ${summary.text}   ${likelyNext(task, summary.changedFiles)}`.trim()),
    ];
    return [...blocks, textBlock(`\n${closing.filter(Boolean).join("\n")}`)];
  }

  #readNextTurn(): void {
    const { app } = this.context;
    const stored = app.store.tasks.get(this.id);
    this.nextAgent = nextAgent(stored);
    this.contextUse = contextUseOf(app, stored);
  }

  /** The prompt shows the options, and a spec that the agent has just written is not printed again. */
  #card(request: RequestView): Block[] {
    const { paint, transcript } = this;
    const card = requestCard(request);
    const parts = card.parts.filter(({ kind }) => kind !== "option" && kind !== "markdown");
    const documents = card.parts.flatMap((part) =>
      part.kind === "markdown" && part.text !== transcript.lastMessage.trim() ? escapeInvisible(part.text) : [],
    );
    return [
      ...documents.map((text) => markdownBlock(text, paint)),
      textBlock(`\n${renderRequest(request, paint, renderNumberedDiff, { ...card, parts })}`),
    ];
  }

  leave(): void {
    markOnScreen(this.context, this.id, false);
  }
}
