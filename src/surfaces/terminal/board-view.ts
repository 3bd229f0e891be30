import { basename } from "node:path";
import { withNode } from "../../core/format.js";
import type { TaskSummary } from "../../core/view.js";
import { progressOf } from "../../presenters/progress.js";
import { columns, oneLine, type Paint, stateLabel } from "../../text/format.js";
import { clip } from "./screen.js";

export const FILTERS = ["all", "needs_you", "failed", "ready", "working", "in_review"] as const;
export type Filter = (typeof FILTERS)[number];

export const KEYS = columns([
  ["j k  g G", "Move; first and last"],
  ["J K", "Scroll the detail. PageUp and PageDown too"],
  ["Tab  /", "Filter; search by title, text or number"],
  ["Enter", "The primary action, as the footer says"],
  ["x", "Its counterpart"],
  ["d  t", "The diff or the planned write; the trace"],
  ["c  p", "Add a note; choose the next run's agent"],
  ["n", "New task. Shift+Enter: new line. Alt+Enter: expand it into a brief"],
  ["?  q", "These keys; leave, while runs go on"],
]).split("\n");

/** Yellow and cyan are hard to read on a light ground. */
export function forLightGround(paint: Paint): Paint {
  const darker = (style: string): string => ({ yellow: "magenta", cyan: "blue" })[style] ?? style;
  return (style, text) => paint([style].flat().map(darker) as Parameters<Paint>[0], text);
}

export function passes({ state }: TaskSummary, filter: Filter): boolean {
  return filter === "all" || state === filter || (filter === "working" && state === "queued");
}

export function header(counts: number[], active: Filter, search: string, paint: Paint): string {
  const tabs = FILTERS.map((filter, index) => {
    const label = `${filter.replace("_", " ")} ${counts[index]}`;
    return filter === active ? paint(["bold", "inverse"], `[${label}]`) : paint("dim", ` ${label} `);
  });
  return `${paint("bold", " Baton")}  ${tabs.join("")}${search && `  /${oneLine(search, 30)}`}`;
}

/** Two lines for each task. */
export function listRows(task: TaskSummary, isSelected: boolean, width: number, paint: Paint): string[] {
  const mark = isSelected ? paint("cyan", "▌") : " ";
  const group = task.batch ? `[${oneLine(task.batch.name, 12)}] ` : "";
  const title = `${task.id} ${group}${oneLine(task.title, width)}`;
  const detail =
    task.requests[0]?.summary ??
    task.failure?.message ??
    progressOf(task).at(-1) ??
    `${withNode(task.agent, task.node)} · ${basename(task.repo)}`;
  return [
    mark + (isSelected ? paint("bold", title) : title),
    `${mark}  ${stateLabel(task.state, paint)} ${paint("dim", oneLine(detail, width))}`,
  ].map((line) => clip(line, width, true));
}
