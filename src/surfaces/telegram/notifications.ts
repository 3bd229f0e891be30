import { type Api, GrammyError } from "grammy/web";
import { dollars, plural, withNode } from "../../core/format.js";
import { type RequestView, type TaskView, whyUnchecked } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { findTaskView } from "../../engine/actions/live.js";
import { actionsFor, type NextAction } from "../../presenters/next-actions.js";
import { progressOf } from "../../presenters/progress.js";
import { indent, paragraphs, unpainted } from "../../text/format.js";
import { renderOpinions } from "../text/opinions.js";
import { renderRequest } from "../text/task.js";
import { type Buttons, deliver, keyboard, type Outgoing } from "./format.js";
import type { BotMemory } from "./memory.js";

const REMIND_MS = 30 * 60_000;
const ANSWERED = { allow: "Allowed", reject: "Rejected", answer: "Answered" };

/** It changes when there is something new to say of a pull request. CI that has merely started is not. */
function reviewKey({ pullRequest }: TaskView): string {
  const { head, ci, review, conflicts, state, problem } = pullRequest as NonNullable<TaskView["pullRequest"]>;
  return ["in_review", head, ci === "none" ? "pending" : ci, review, conflicts, state, problem !== null].join(" ");
}

function statusOf({ id, title, runs, state }: TaskView, number: number): string {
  const run = runs[number - 1];
  const ending = run?.failure
    ? `failed (${run.failure.kind})`
    : (run?.outcome ?? (state === "needs_you" ? "waits for you" : "working"));
  return `Task ${id}: ${title}\nRun ${number} · ${withNode(run?.agent ?? "", run?.node)} · ${run?.role} · ${ending}${run?.outcome ? ` · ${plural(run.changedFiles.length, "file")} · ${dollars(run.costUsd)}` : ""}`;
}

function asking(view: TaskView, request: RequestView, memory: BotMemory): Outgoing {
  const task = view.id;
  const input = { task, request: request.id };
  const refusal =
    request.kind === "decision" ? "Leave it to the agent" : "rejectLabel" in request ? request.rejectLabel : "Reject";
  const refuse = memory.button(refusal, {
    action: "reject",
    input,
  });
  const buttons: Buttons[] =
    request.kind === "decision"
      ? [
          ...request.options
            .slice(0, 8)
            .map((answer) => [memory.button(answer || "…", { action: "answer", input: { ...input, answer } })]),
          [refuse],
        ]
      : [
          [
            memory.button(actionsFor({ ...view, requests: [request] })[0]?.label ?? "", { action: "allow", input }),
            refuse,
          ],
        ];
  return {
    heading: `Task ${task} needs you`,
    body: renderRequest(request, unpainted),
    fixed: request.kind === "permission",
    buttons,
  };
}

function concluding(task: TaskView, memory: BotMemory): Outgoing {
  const { id, state, runs, failure, debate, leadRun, warnings, checkEdits } = task;
  const [primary, alternative] = actionsFor(task) as [NextAction, NextAction];
  const button = ({ label, action, input }: NextAction) =>
    memory.button(label, { action, input, runs: action === "accept" ? undefined : runs.length });
  if (state === "failed")
    return {
      heading: `Task ${id} failed`,
      body: failure?.message ?? "",
      buttons: [[button(primary), button(alternative)]],
    };
  if (state === "in_review")
    return {
      heading: `Task ${id} is in review`,
      body: [...progressOf(task), task.pullRequest?.url].join("\n"),
      buttons: [[button(primary), memory.button("Diff", { line: "/diff", task: id })]],
    };
  const lead = runs[(leadRun ?? 0) - 1];
  const unchecked = whyUnchecked(task);
  const checks = unchecked
    ? `Not checked: ${unchecked}.`
    : task.checks.map(({ command, passed }) => `${passed ? "✓" : "✗"} ${command}`).join("\n");
  const edits = checkEdits.length > 0 && `! It edits tests or check settings:\n${indent(checkEdits.join("\n"))}`;
  const body = debate
    ? debate.questions.at(-1)?.recap
    : paragraphs(
        lead?.result,
        ...progressOf(task),
        checks,
        task.commitMessage && `Commit message:\n${indent(task.commitMessage)}`,
        renderOpinions(task, unpainted),
        ...warnings.map((it) => `! ${it}`),
        edits,
      );
  return {
    heading: `Task ${id} is ready`,
    body: body ?? "",
    buttons: task.answersOnly ? undefined : [[button(primary), memory.button("Diff", { line: "/diff", task: id })]],
  };
}

/** A message that is gone cannot be edited, which must not hold up the other notifications. */
function unlessPermanent(error: unknown): undefined {
  if (!isPermanent(error)) throw error;
}

export const isPermanent = (error: unknown): error is GrammyError =>
  error instanceof GrammyError && [400, 403].includes(error.error_code);

/** Brings a chat's messages about a task up to date. Doing it twice says nothing twice. */
export async function report(
  context: ActionContext,
  api: Api,
  memory: BotMemory,
  chat: number,
  id: number,
): Promise<void> {
  const task = findTaskView(context, id);
  if (!task) return;
  const posts = memory.posts(chat, id);
  const keep = (key: string, post: (typeof posts)[string]): void =>
    memory.keepPosts(chat, id, Object.assign(posts, { [key]: post }));
  async function post(key: string, outgoing: Outgoing, more = {}): Promise<void> {
    const messages = await deliver(api, chat, { ...outgoing, topic: memory.place(chat).topic });
    memory.keepSubject(chat, messages, id);
    keep(key, { message: messages.at(-1) ?? 0, text: outgoing.buttons ? "" : outgoing.body, at: Date.now(), ...more });
  }
  // A chat is watched in the terminal, so only what blocks it is worth a message.
  const isFollowed = task.kind !== "chat" && (task.state !== "done" || Object.keys(posts).length > 0);
  // A batch has one digest, in place of all that its tasks would say.
  const { alert } = task;
  if (alert && (task.batch || task.ending) && !posts[alert.title])
    await post(alert.title, { body: `${alert.title}\n\n${alert.body}` }, { isClosed: true });
  if (task.batch) return;

  for (const { number, outcome } of isFollowed && task.schedule === null ? task.runs : []) {
    const [key, text] = [`run ${number}`, statusOf(task, number)];
    const earlier = posts[key];
    if (!earlier && outcome === null) await post(key, { body: text });
    if (!earlier || earlier.text === text) continue;
    await api.editMessageText(chat, earlier.message, text).catch(unlessPermanent);
    keep(key, { ...earlier, text });
  }

  const ending =
    ((task.state === "ready" && task.subtasks.length === 0) ||
      (task.state === "failed" && task.failure?.kind !== "stopped")) &&
    isFollowed
      ? `${task.state} ${task.runs.length}`
      : task.state === "in_review" && isFollowed
        ? reviewKey(task)
        : undefined;
  const current = [...task.requests.map((request) => request.id), ending];
  for (const [key, earlier] of Object.entries(posts).filter(
    ([key, it]) => !key.startsWith("run ") && !it.isClosed && !current.includes(key),
  )) {
    const answer = context.app.store.log.answers(id).find((it) => it.id === key);
    const label = answer
      ? `${ANSWERED[answer.answer.type]} by ${answer.actor.name} (${answer.actor.surface})`
      : task.ending
        ? `The task was ${task.ending.how}`
        : "No longer open";
    await api
      .editMessageReplyMarkup(chat, earlier.message, { reply_markup: keyboard([[[label, "-"]]]) })
      .catch(unlessPermanent);
    keep(key, { ...earlier, isClosed: true });
  }
  for (const request of task.requests) {
    const earlier = posts[request.id];
    if (!earlier) await post(request.id, asking(task, request, memory));
    else if (!earlier.wasRepeated && Date.now() - earlier.at > REMIND_MS) {
      await api
        .sendMessage(chat, `Task ${id} is still waiting for you.`, {
          reply_parameters: { message_id: earlier.message },
        })
        .catch(unlessPermanent);
      keep(request.id, { ...earlier, wasRepeated: true });
    }
  }
  if (ending && !posts[ending]) await post(ending, concluding(task, memory));
}
