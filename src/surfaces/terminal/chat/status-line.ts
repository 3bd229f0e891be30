import { basename } from "node:path";
import { visibleWidth } from "@earendil-works/pi-tui";
import { tokensUsed } from "../../../core/conversation.js";
import { dollars, withNode } from "../../../core/format.js";
import { isPrimaryRun } from "../../../core/task.js";
import { type Paint, plain } from "../../../text/format.js";
import { clip } from "../screen.js";
import type { Conversation } from "./conversation.js";

const NEARLY_FULL = 0.8;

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
