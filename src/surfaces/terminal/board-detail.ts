import { diffLines, diffOfWrite } from "../../core/diff.js";
import { messageOf } from "../../core/errors.js";
import type { TaskSummary } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { readUpdates } from "../../engine/actions/follow.js";
import { cursorBack, findTaskView } from "../../engine/actions/live.js";
import { invoke } from "../../features/registry.js";
import { renderDiffLine } from "../../text/diff.js";
import { type Paint, plain } from "../../text/format.js";
import { logRenderer } from "../text/log.js";
import { renderTask } from "../text/task.js";
import { wrap } from "./screen.js";

export type Pane = "overview" | "diff" | "trace";

const TRACE_EVENTS = 1000;

/** Lines that are painted only when they come into view, so that a huge diff costs no more than a small one. */
export interface Page {
  length: number;
  line(index: number): string;
  /** The files that a diff shows. */
  tree?: string | null;
}

export const pageOf = (lines: string[]): Page => ({ length: lines.length, line: (index) => lines[index] ?? "" });

async function diffPage(context: ActionContext, { id, requests, workspace }: TaskSummary, paint: Paint): Promise<Page> {
  const operations = requests.flatMap((request) => (request.kind === "permission" ? request.operations : []));
  const planned = operations.flatMap((it) => (it.type === "write" ? diffOfWrite(it, workspace) : []));
  const { diff, tree } =
    planned.length > 0 ? { diff: planned.join("\n"), tree: null } : await invoke("diff", { task: id }, context);
  const lines = diffLines(diff);
  if (lines.length === 0) return { ...pageOf(["No changes."]), tree };
  return { length: lines.length, line: (index) => (lines[index] ? renderDiffLine(lines[index], paint) : ""), tree };
}

export function loadPage(
  context: ActionContext,
  task: TaskSummary,
  pane: Pane,
  width: number,
  paint: Paint,
): Page | Promise<Page> {
  if (pane === "diff")
    return diffPage(context, task, paint).catch((error) => pageOf(wrap(plain(messageOf(error)), width)));
  if (pane === "trace") {
    const updates = [...readUpdates(context, task.id, cursorBack(context, task.id, TRACE_EVENTS))];
    return pageOf(wrap(updates.map(logRenderer(paint)).join("").trimEnd(), width));
  }
  const view = findTaskView(context, task.id);
  return pageOf(view ? wrap(renderTask(view, paint, { withNext: false }), width) : []);
}
