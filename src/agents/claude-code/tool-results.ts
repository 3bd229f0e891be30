import type { Host } from "../../core/agent.js";
import type { ChecklistItem } from "../../core/conversation.js";
import { shortPath } from "../../core/operation.js";
import { type Block, type ToolResult, textOf } from "./protocol.js";
import { foundIn, PLAN_TOOLS } from "./tools.js";

type Use = Extract<Block, { type: "tool_use" }>;

/** Claude Code calls the gate's denial a hook error, which reads as if something had broken. */
const WRAPPING = /<\/?tool_use_error>|^PreToolUse:\S+ hook error: /g;

const STATUSES: Record<string, ChecklistItem["status"]> = { in_progress: "in_progress", completed: "done" };
const statusOf = (status: unknown): ChecklistItem["status"] => STATUSES[String(status)] ?? "pending";

/** The checklist after a successful call. Undefined if the tool has nothing to do with it. */
function checklistAfter(
  items: ChecklistItem[],
  { name, input }: Use,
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

/** Pairs each result with its call, and reports it. */
export class ToolResults {
  readonly #unanswered = new Map<string, Use & { subagent?: string }>();
  readonly #announced = new Set<string>();
  #checklist: ChecklistItem[] = [];

  constructor(
    readonly host: Host,
    readonly workspace: string,
  ) {}

  noteCalls(blocks: Block[], subagent: string | undefined): void {
    for (const block of blocks) if (block.type === "tool_use") this.#unanswered.set(block.id, { ...block, subagent });
  }

  noteAnnounced(id: string): void {
    this.#announced.add(id);
  }

  report(blocks: Block[], result: ToolResult | undefined): void {
    for (const block of blocks) {
      if (block.type !== "tool_result") continue;
      const [id, ok] = [block.tool_use_id, !block.is_error];
      const use = this.#unanswered.get(id);
      this.#unanswered.delete(id);
      if (!this.#announced.delete(id) && use && !PLAN_TOOLS.includes(use.name)) this.#announce(use);
      const output = textOf(block.content).replace(WRAPPING, "");
      this.host.emit({ type: "tool.finished", id, ok, output, found: ok ? foundIn(result) : undefined });
      const items = ok && use && checklistAfter(this.#checklist, use, result);
      if (!items) continue;
      this.#checklist = items;
      this.host.emit({ type: "checklist", items });
    }
  }

  /** A call that Claude Code itself turns down, such as an edit of text that is not there, never reaches the gate. */
  #announce({ id, name, input, subagent }: Use & { subagent?: string }): void {
    const subject = input.file_path ?? input.pattern ?? input.command;
    const title = typeof subject === "string" ? `${name}: ${shortPath(subject, this.workspace)}` : name;
    const call = { id, tool: name, subagent, title, operations: [] };
    this.host.emit({ type: "tool.started", call });
  }
}
