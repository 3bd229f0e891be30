// What the chat draws around the text box: above it what is going on, and below it the status line.

import { basename } from "node:path";
import { visibleWidth } from "@earendil-works/pi-tui";
import { tokensUsed } from "../../../core/conversation.js";
import { dollars, withNode } from "../../../core/format.js";
import { isPrimaryRun } from "../../../core/task.js";
import type { TaskView } from "../../../core/view.js";
import { oneLine, type Paint, plain } from "../../../text/format.js";
import { outputTail } from "../blocks.js";
import { clip } from "../screen.js";
import type { Conversation } from "./conversation.js";
import type { Line } from "./input-area.js";
import type { TaskFollower } from "./task-follower.js";

export const SPIN_MS = 120;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SHELL_LINES = 8;
const NEARLY_FULL = 0.8;

export const spinner = (paint: Paint): string =>
  paint("cyan", SPINNER[Math.floor(Date.now() / SPIN_MS) % SPINNER.length] as string);

function activityLine(label: string, figures: string, width: number, paint: Paint): string {
  const tail = [figures, "Esc interrupts"].filter(Boolean).join(" · ");
  const shown = clip(label, Math.max(8, width - visibleWidth(tail) - 4));
  return clip(`${spinner(paint)} ${shown}  ${paint("dim", tail)}`, width);
}

function labelOf({ wakeAt, awaits, state, debate, runs }: TaskView, doing: string | undefined): string {
  if (wakeAt) return `Waiting for ${awaits}`;
  if (state === "queued") return "Waiting for a slot";
  if (runs.at(-1)?.role === "compact" && runs.at(-1)?.outcome === null) return "Compacting";
  if (!debate?.next) return doing ?? "Thinking";
  const { role, agent, round, question } = debate.next;
  return role === "recap"
    ? "Writing the recap"
    : `${plain(agent)} is speaking, round ${round} of ${debate.questions[question]?.rounds}`;
}

const pendingLine = (label: string, text: string, width: number, paint: Paint): string =>
  clip(`  ${paint("yellow", label)} ${oneLine(text, width)}`, width);

/** The questions that have not been answered yet. They stay in view after an interruption, since they would still run. */
function queuedQuestions({ debate }: TaskView, isBusy: boolean, width: number, paint: Paint): string[] {
  if (!debate?.next) return [];
  const [current, ...queued] = debate.questions.slice(debate.next.question);
  const rows = queued.map(({ text }) => pendingLine("Queued:", text, width, paint));
  if (isBusy) return rows;
  const unfinished = pendingLine("Unfinished:", current?.text ?? "", width, paint);
  return [unfinished, ...rows, clip(paint("dim", "  :retry goes on · :drop forgets"), width)];
}

function taskLines({ task, transcript, isBusy, outputs }: TaskFollower, width: number, paint: Paint): string[] {
  if (!task || task.requests.length > 0) return [""];
  const queued = queuedQuestions(task, isBusy, width, paint);
  if (!isBusy) return ["", ...queued];
  const { doing, figures } = transcript.activity();
  const activity = activityLine(labelOf(task, doing), figures, width, paint);
  return [...transcript.draftLines(width), "", ...transcript.progress(width, outputs), activity, ...queued];
}

/** What shows between the printed transcript and the composer. `waiting` has been sent, and waits for its turn. */
export function liveLines(
  { current, command }: Conversation,
  waiting: Set<Line>,
  width: number,
  paint: Paint,
): string[] {
  const lines = current ? taskLines(current, width, paint) : [""];
  if (command) {
    const activity = activityLine(oneLine(command.label, width), "", width, paint);
    lines.push(...outputTail(command.output, SHELL_LINES, width, paint), activity);
  }
  for (const { text } of waiting) lines.push(pendingLine("Waiting:", text, width, paint));
  return lines;
}

function agentAndModel({ place: { choices }, current, room }: Conversation): string[] {
  const { task, nextAgent: agent, contextUse } = current ?? {};
  if (room) return [(task?.debate?.agents ?? room.agents ?? ["debate"]).join(" vs ")];
  const run = task?.runs.findLast((it) => it.agent === agent && (isPrimaryRun(it) || it.number === task.leadRun));
  const guard = run && run.guard !== "full" ? ` (guard: ${run.guard})` : "";
  const model = task ? (task.model ?? (run && (contextUse?.model || run.model))) : choices.model;
  return [withNode(agent ?? task?.agent ?? choices.agent ?? "auto", task?.node) + guard, model ?? "default model"];
}

function spending({ current, room }: Conversation, paint: Paint): string[] {
  const { task, contextUse } = current ?? {};
  const share = !room && contextUse && tokensUsed(contextUse) / contextUse.window;
  const isCovered = task?.runs.at(-1)?.billing === "subscription" && !task.costUsd;
  return [
    share ? paint(share >= NEARLY_FULL ? "yellow" : "dim", `${Math.ceil(share * 100)}% context`) : "",
    isCovered ? paint("dim", "subscription") : task?.costUsd ? paint("dim", dollars(task.costUsd)) : "",
  ].filter(Boolean);
}

/** On a narrow screen the folder goes first, and then the model is cut. The mode, context and cost always show. */
export function statusLine(conversation: Conversation, width: number, paint: Paint): string {
  const { place, current, mode } = conversation;
  const task = current?.task;
  const separator = paint("dim", " · ");
  const label = mode === "full-access" ? paint(["bold", "inverse", "red"], " !! FULL ACCESS !! ") : paint("cyan", mode);
  const figures = spending(conversation, paint);
  const room = width - visibleWidth([label, "", ...figures].join(separator));
  const names = paint("dim", clip(plain(agentAndModel(conversation).join(" · ")), room));
  const left = [label, names, ...figures].join(separator);
  const folder = plain(basename(place.cwd));
  const gapBefore = (text: string): number => width - visibleWidth(left) - visibleWidth(text);
  const right = (task ? [`${folder} · task ${task.id}`, `task ${task.id}`] : [folder]).find((it) => gapBefore(it) >= 2);
  return clip(right ? left + " ".repeat(gapBefore(right)) + paint("dim", right) : left, width);
}
