import type { ChecklistItem } from "../../core/conversation.js";
import type { ToolInput, ToolResult } from "./protocol.js";

const STATUSES: Record<string, ChecklistItem["status"]> = { in_progress: "in_progress", completed: "done" };
const statusOf = (status: unknown): ChecklistItem["status"] => STATUSES[String(status)] ?? "pending";

/** The checklist after a successful call. Undefined if the tool has nothing to do with it. */
export function checklistAfter(
  items: ChecklistItem[],
  { name, input }: { name: string; input: ToolInput },
  result: ToolResult | undefined,
): ChecklistItem[] | undefined {
  switch (name) {
    case "TodoWrite":
      return (input.todos as { content: string; status: string }[]).map(({ content, status }, index) => ({
        id: String(index + 1),
        title: content,
        status: statusOf(status),
      }));
    case "TaskCreate":
      return result?.task && [...items, { id: result.task.id, title: String(input.subject), status: "pending" }];
    case "TaskUpdate":
      if (!items.some(({ id }) => id === input.taskId)) return undefined;
      return items.flatMap((item) => {
        if (item.id !== input.taskId) return item;
        if (input.status === "deleted") return [];
        const status = input.status ? statusOf(input.status) : item.status;
        return { ...item, title: String(input.subject ?? item.title), status };
      });
    default:
      return undefined;
  }
}
