import { resolve } from "node:path";
import type { ChecklistItem } from "../../core/conversation.js";
import type { Operation } from "../../core/operation.js";
import { plannedDiff } from "../file-diff.js";
import type { FileChange, Item, PlanStep } from "./protocol.js";

function writesOf({ path, kind, diff }: FileChange, cwd: string): Operation[] {
  const target = resolve(cwd, path);
  if (kind.type === "update") {
    const paths = kind.move_path ? [target, resolve(cwd, kind.move_path)] : [target];
    return paths.map((it) => ({ type: "write", path: it, diff }));
  }
  // For these two Codex gives the content, and "add" replaces a file that is there.
  return [{ type: "write", path: target, diff: plannedDiff(target, () => (kind.type === "add" ? diff : "")) }];
}

/** Undefined for an item that is no tool call. */
export function operationsOf(item: Item, cwd: string): Operation[] | undefined {
  switch (item.type) {
    case "commandExecution":
      return [{ type: "command", command: item.command, cwd: item.cwd }];
    case "fileChange":
      return item.changes.flatMap((change) => writesOf(change, cwd));
    case "mcpToolCall":
      return [{ type: "tool", name: `mcp__${item.server}__${item.tool}`, input: item.arguments }];
    case "webSearch":
      return [{ type: "tool", name: "web_search", input: { query: item.query } }];
    case "imageView":
      return [{ type: "read", path: resolve(cwd, item.path) }];
    default:
      return undefined;
  }
}

export function outputOf(item: Item): string {
  if (item.type === "commandExecution") return item.aggregatedOutput ?? item.status ?? "";
  return item.type === "mcpToolCall" ? JSON.stringify(item.error ?? item.result) : (item.status ?? "");
}

const STATUSES = { pending: "pending", inProgress: "in_progress", completed: "done" } as const;

export const checklistOf = (plan: PlanStep[]): ChecklistItem[] =>
  plan.map(({ step, status }, index) => ({ id: String(index + 1), title: step, status: STATUSES[status] }));
