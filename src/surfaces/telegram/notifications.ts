import { type Api, GrammyError } from "grammy/web";
import { STOPPED } from "../../core/lifecycle.js";
import { isBusy } from "../../core/task.js";
import type { RequestView, TaskView } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { findTaskView } from "../../engine/actions/live.js";
import { renderEnding } from "../../features/accept/text.js";
import type { Posts } from "../../features/telegram/storage.js";
import { actionsFor, type NextAction } from "../../presenters/next-actions.js";
import { progressOf } from "../../presenters/progress.js";
import { countCharacters, oneLine, plain, unpainted } from "../../text/format.js";
import { renderRequest } from "../text/task.js";
import { type Buttons, deliver, fixedWidth, keyboard, type Outgoing } from "./delivery.js";
import type { BotMemory } from "./memory.js";
import { outcomeText, requestText, runText } from "./task-text.js";

const SUMMARY_CHARS = 200;
const REMIND_MS = 30 * 60_000;
/** Among a task's posts, it marks that the chat has put the task in the landing queue. */
const LANDING = "landing";
const ANSWERED = { allow: "Allowed", reject: "Rejected", answer: "Answered" };

/** It changes when there is something new to say of a pull request. CI that has merely started is not. */
function reviewKey({ pullRequest }: TaskView): string {
  const { head, ci, review, conflicts, state, problem } = pullRequest as NonNullable<TaskView["pullRequest"]>;
  return ["in_review", head, ci === "none" ? "pending" : ci, review, conflicts, state, problem !== null].join(" ");
}

/** A chat is watched in the terminal, and a batch has one digest in place of all that its tasks would say. */
const isFollowed = ({ kind, batch }: TaskView): boolean => kind !== "chat" && !batch;

/** Names the message that says what a task has come to, if it is due one. */
export function outcomeKey(task: TaskView): string | undefined {
  const { state, subtasks, failure, runs } = task;
  if (!isFollowed(task)) return undefined;
  if (state === "in_review") return reviewKey(task);
  const isNews = (state === "ready" && subtasks.length === 0) || (state === "failed" && failure?.kind !== "stopped");
  return isNews ? `${state} ${runs.length}` : undefined;
}

function requestButtons(task: TaskView, request: RequestView, memory: BotMemory): Buttons[] {
  const input = { task: task.id, request: request.id };
  const refuse = (label: string) => memory.button(label, { action: "reject", input });
  const choose = (answer: string) => memory.button(answer || "…", { action: "answer", input: { ...input, answer } });
  if (request.kind === "decision")
    return [...request.options.slice(0, 8).map((answer) => [choose(answer)]), [refuse("Leave it to the agent")]];
  const [primary] = actionsFor({ ...task, requests: [request] });
  const allow = memory.button(primary?.label ?? "", { action: "allow", input });
  return [[allow, refuse("rejectLabel" in request ? request.rejectLabel : "Reject")]];
}

function asking(task: TaskView, request: RequestView, memory: BotMemory): Outgoing {
  return {
    heading: `Task ${task.id} needs you`,
    body: requestText(request),
    overflow: {
      name: "request.txt",
      text: renderRequest(request, unpainted),
      summary: oneLine(request.summary, SUMMARY_CHARS, countCharacters),
    },
    buttons: requestButtons(task, request, memory),
  };
}

function concluding(task: TaskView, memory: BotMemory): Outgoing {
  const { id, state, runs, failure } = task;
  const [primary, alternative] = actionsFor(task) as [NextAction, NextAction];
  const button = ({ label, action, input }: NextAction) =>
    memory.button(label, { action, input, runs: action === "accept" ? undefined : runs.length });
  const withDiff = (): Buttons[] => [[button(primary), memory.button("Diff", { line: "/diff", task: id })]];
  if (state === "failed")
    return {
      heading: `Task ${id} failed`,
      body: plain(failure?.message ?? ""),
      buttons: [[button(primary), button(alternative)]],
    };
  if (state === "in_review")
    return {
      heading: `Task ${id} is in review`,
      body: [...progressOf(task), task.pullRequest?.url].join("\n"),
      buttons: withDiff(),
    };
  return { heading: `Task ${id} is ready`, ...outcomeText(task), buttons: task.answersOnly ? undefined : withDiff() };
}

function actResult({ id, runs, failure }: TaskView): Outgoing {
  if (failure) return { heading: `Task ${id} was not carried out`, body: plain(failure.message) };
  const text = plain(runs.at(-1)?.result ?? "").trimEnd();
  return { heading: `Task ${id} is done`, ...fixedWidth("result.txt", text) };
}

function landingResult(task: TaskView): Outgoing {
  const { id, ending, warnings } = task;
  if (ending?.how === "accepted") return { heading: `Task ${id} has landed`, body: renderEnding(task) };
  return { heading: `Task ${id} did not land`, body: plain(warnings.join("\n")) };
}

/** A message that is gone cannot be edited, which must not hold up the other notifications. */
function unlessPermanent(error: unknown): undefined {
  if (!isPermanent(error)) throw error;
}

export const isPermanent = (error: unknown): error is GrammyError =>
  error instanceof GrammyError && [400, 403].includes(error.error_code);

/** Brings one chat's messages about one task up to date. Doing it twice says nothing twice. */
class TaskMessages {
  readonly #posts: Posts;

  constructor(
    readonly notifier: Notifier,
    readonly chat: number,
    readonly task: TaskView,
  ) {
    this.#posts = notifier.memory.posts(chat, task.id);
  }

  async update(awaitsLanding: boolean): Promise<void> {
    const { task } = this;
    const { alert, batch, ending } = task;
    if (awaitsLanding) this.#keep(LANDING, { message: 0, text: "", at: Date.now(), isClosed: true });
    if (alert && (batch || ending) && !this.#posts[alert.title])
      await this.#post(alert.title, { body: `${alert.title}\n\n${alert.body}` }, { isClosed: true });
    const outcome = outcomeKey(task);
    if (!batch) {
      await this.#updateRuns();
      await this.#closeOutdated(outcome);
      await this.#updateRequests();
    }
    if (this.#posts[LANDING] && !isBusy(task.state)) await this.#endLanding(outcome);
    if (outcome && !this.#posts[outcome]) await this.#post(outcome, concluding(task, this.notifier.memory));
    const result = `result ${task.runs.length}`;
    if (!this.#posts[result] && this.#owesActResult()) await this.#post(result, actResult(task), { isClosed: true });
  }

  #keep(key: string, post: Posts[string] | undefined): void {
    if (post) this.#posts[key] = post;
    else delete this.#posts[key];
    this.notifier.memory.keepPosts(this.chat, this.task.id, this.#posts);
  }

  async #post(key: string, outgoing: Outgoing, more: Partial<Posts[string]> = {}): Promise<void> {
    const { api, memory } = this.notifier;
    const messages = await deliver(api, this.chat, { ...outgoing, topic: memory.place(this.chat).topic });
    memory.keepSubject(this.chat, messages, this.task.id);
    this.#keep(key, { message: messages.at(-1) ?? 0, text: "", at: Date.now(), ...more });
  }

  /** Each run has one message, edited in place. An action is too brief for one. */
  async #updateRuns(): Promise<void> {
    const { task } = this;
    if (!isFollowed(task) || task.kind === "act" || task.schedule !== null) return;
    for (const run of task.runs) {
      const [key, text] = [`run ${run.number}`, runText(task, run)];
      const earlier = this.#posts[key];
      if (!earlier && run.outcome === null) await this.#post(key, { body: text }, { text });
      if (!earlier || earlier.text === text) continue;
      await this.notifier.api.editMessageText(this.chat, earlier.message, text).catch(unlessPermanent);
      this.#keep(key, { ...earlier, text });
    }
  }

  /** Buttons that no longer apply give way to a label that says why. */
  async #closeOutdated(outcome: string | undefined): Promise<void> {
    const { context, api } = this.notifier;
    const { id, requests, ending } = this.task;
    const current = [...requests.map((request) => request.id), outcome];
    for (const [key, earlier] of Object.entries(this.#posts)) {
      if (key.startsWith("run ") || earlier.isClosed || current.includes(key)) continue;
      const answer = context.app.store.log.answers(id).find((it) => it.id === key);
      const otherwise = ending ? `The task was ${ending.how}` : "No longer open";
      const label = answer
        ? `${ANSWERED[answer.answer.type]} by ${answer.actor.name} (${answer.actor.surface})`
        : otherwise;
      const reply_markup = keyboard([[[label, "-"]]]);
      await api.editMessageReplyMarkup(this.chat, earlier.message, { reply_markup }).catch(unlessPermanent);
      this.#keep(key, { ...earlier, isClosed: true });
    }
  }

  async #updateRequests(): Promise<void> {
    const { api, memory } = this.notifier;
    for (const request of this.task.requests) {
      const earlier = this.#posts[request.id];
      if (!earlier) await this.#post(request.id, asking(this.task, request, memory));
      else if (!earlier.wasRepeated && Date.now() - earlier.at > REMIND_MS) {
        const quoting = { reply_parameters: { message_id: earlier.message } };
        await api
          .sendMessage(this.chat, `Task ${this.task.id} is still waiting for you.`, quoting)
          .catch(unlessPermanent);
        this.#keep(request.id, { ...earlier, wasRepeated: true });
      }
    }
  }

  /** Says how the landing queue dealt with the task, unless another message does. */
  async #endLanding(outcome: string | undefined): Promise<void> {
    const { alert, ending, state } = this.task;
    const isSaid = (alert && ending) || state === "needs_you" || (outcome && !this.#posts[outcome]);
    if (!isSaid) await this.#post(LANDING, landingResult(this.task), { isClosed: true });
    this.#keep(LANDING, undefined);
  }

  /** An action that was begun and answered at the computer has shown its result there. */
  #owesActResult(): boolean {
    const { id, kind, ending, failure } = this.task;
    if (kind !== "act") return false;
    const { isRemote, inputs } = this.notifier.context.app.store.tasks.get(id);
    // A rule's denial counts as a stop too, but it is news. The person's own stop or refusal is not.
    const isOwnDoing = failure?.message === STOPPED.message || inputs.some(({ type }) => type === "refusal");
    const hasResult = ending ? ending.how === "accepted" : failure?.kind === "stopped" && !isOwnDoing;
    return hasResult && (isRemote || Object.keys(this.#posts).length > 0);
  }
}

/** Tells chats of tasks, one at a time, so that two callers cannot both post the same thing. */
export class Notifier {
  #latest: Promise<unknown> = Promise.resolve();

  constructor(
    readonly context: ActionContext,
    readonly api: Api,
    readonly memory: BotMemory,
  ) {}

  report(chat: number, id: number, { awaitsLanding = false } = {}): Promise<void> {
    const update = async (): Promise<void> => {
      const task = findTaskView(this.context, id);
      if (task) await new TaskMessages(this, chat, task).update(awaitsLanding);
    };
    // Each failure is for its own caller to deal with.
    const result = this.#latest.then(update, update);
    this.#latest = result;
    return result;
  }
}
