import { basename } from "node:path";
import { visibleWidth } from "@earendil-works/pi-tui";
import { type ContextUse, tokensUsed } from "../../../core/conversation.js";
import { dollars, withNode } from "../../../core/format.js";
import type { Mode } from "../../../core/mode.js";
import { isPrimaryRun } from "../../../core/task.js";
import type { TaskView } from "../../../core/view.js";
import type { ChatState } from "../../../features/chat/storage.js";
import { type Paint, plain } from "../../../text/format.js";
import { clip } from "../screen.js";

const NEARLY_FULL = 0.8;

export interface Status {
  place: ChatState;
  task: TaskView | undefined;
  mode: Mode;
  /** Who gets the task's next message. */
  agent: string | undefined;
  context: ContextUse | undefined;
  /** The two sides, in a debate. */
  debaters: string[] | undefined;
}

function agentAndModel({ place: { choices }, task, agent, context, debaters }: Status): string[] {
  if (debaters) return [debaters.join(" vs ")];
  const run = task?.runs.findLast((it) => it.agent === agent && (isPrimaryRun(it) || it.number === task.leadRun));
  const guard = run && run.guard !== "full" ? ` (guard: ${run.guard})` : "";
  const model = task ? (task.model ?? (run && (context?.model || run.model))) : choices.model;
  return [withNode(agent ?? task?.agent ?? choices.agent ?? "auto", task?.node) + guard, model ?? "default model"];
}

function spending({ task, context }: Status, paint: Paint): string[] {
  const share = context && tokensUsed(context) / context.window;
  const isCovered = task?.runs.at(-1)?.billing === "subscription" && !task.costUsd;
  return [
    share ? paint(share >= NEARLY_FULL ? "yellow" : "dim", `${Math.ceil(share * 100)}% context`) : "",
    isCovered ? paint("dim", "subscription") : task?.costUsd ? paint("dim", dollars(task.costUsd)) : "",
  ].filter(Boolean);
}

/** On a narrow screen the folder goes first, and then the model is cut. The mode, context and cost always show. */
export function statusLine(status: Status, width: number, paint: Paint): string {
  const { place, task, mode } = status;
  const separator = paint("dim", " · ");
  const label = mode === "full-access" ? paint(["bold", "inverse", "red"], " !! FULL ACCESS !! ") : paint("cyan", mode);
  const figures = spending(status, paint);
  const room = width - visibleWidth([label, "", ...figures].join(separator));
  const names = paint("dim", clip(plain(agentAndModel(status).join(" · ")), room));
  const left = [label, names, ...figures].join(separator);
  const folder = plain(basename(place.cwd));
  const gapBefore = (text: string): number => width - visibleWidth(left) - visibleWidth(text);
  const right = (task ? [`${folder} · task ${task.id}`, `task ${task.id}`] : [folder]).find((it) => gapBefore(it) >= 2);
  return clip(right ? left + " ".repeat(gapBefore(right)) + paint("dim", right) : left, width);
}
