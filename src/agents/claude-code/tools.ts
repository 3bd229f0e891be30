import { lstatSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Environment, Host } from "../../core/agent.js";
import { CHECKLIST_TITLE, type ChecklistItem } from "../../core/conversation.js";
import { plural } from "../../core/format.js";
import { type Operation, searchTitle, shortPath, type ToolCall } from "../../core/operation.js";
import { isCredentialPath } from "../../core/secrets.js";
import { expandHome, isInside } from "../../system/paths.js";
import { plannedDiff } from "../file-diff.js";
import { type Block, type ToolInput, type ToolResult, type ToolUse, textOf } from "./protocol.js";

/** They would move the work out of Baton's workspace, or go on after the run has ended. */
export const WITHHELD_TOOLS = [
  "EnterWorktree",
  "ExitWorktree",
  "CronCreate",
  "CronDelete",
  "CronList",
  "ScheduleWakeup",
  // It lists the user's other sessions on this machine, which are no part of the task.
  "ListAgents",
];

export const PLAN_TOOLS = ["EnterPlanMode", "ExitPlanMode"];

/** Whether this is one of its plans or notes to itself. It keeps both in its own folder. */
export function isOwnFile(path: string, { CLAUDE_CONFIG_DIR, HOME = "/" }: Environment): boolean {
  const name = relative(CLAUDE_CONFIG_DIR ?? join(HOME, ".claude"), path);
  return (
    /^(plans|projects\/[^/]+\/memory)\/.+\.md$/.test(name) &&
    !lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()
  );
}

/** They touch nothing outside the conversation. A sub-agent's own calls reach the gate one by one. */
const BOOKKEEPING =
  /^(Agent|Task(Create|Get|List|Update|Output|Stop)?|TodoWrite|ToolSearch|Skill|ReportFindings|(Enter|Exit)PlanMode|AskUserQuestion)$/;

function applyEdit(before: string, { old_string, new_string, replace_all }: ToolInput): string {
  const [from, to] = [String(old_string), String(new_string)];
  return replace_all ? before.replaceAll(from, () => to) : before.replace(from, () => to);
}

function pathOf({ tool_input: input, cwd }: ToolUse, home: string): string {
  const given = String(input.file_path ?? input.notebook_path ?? input.path ?? ".");
  return resolve(cwd, expandHome(given.trim(), home));
}

function titleOf({ tool_name: name, tool_input: input }: ToolUse, path: string, workspace: string): string | undefined {
  switch (name) {
    case "Grep":
    case "Glob":
      return searchTitle(name === "Grep" ? "text" : "files", String(input.pattern), path, workspace);
    case "Agent":
    case "Task":
      return `Delegate: ${input.description}`;
    case "Skill":
      return `Skill: ${input.skill}`;
    case "TodoWrite":
    case "TaskCreate":
    case "TaskUpdate":
      return CHECKLIST_TITLE;
    default:
      return undefined;
  }
}

function operationsOf(use: ToolUse, path: string, workspace: string): Operation[] {
  const { tool_name: name, tool_input: input, cwd } = use;
  switch (name) {
    case "Read":
    case "Glob":
      return [{ type: "read", path }];
    case "Grep": {
      // Inside the workspace it has been told which files to pass over.
      const recursive = !isInside(path, workspace) || undefined;
      const named = typeof input.glob === "string" && isCredentialPath(input.glob.replaceAll("*", ""));
      const target = named ? resolve(path, String(input.glob).replace(/^[*/]+|\*/g, "")) : path;
      return [{ type: "read", path: target, recursive }];
    }
    case "Write":
      return [{ type: "write", path, diff: plannedDiff(path, () => String(input.content)) }];
    case "Edit": {
      const exact = plannedDiff(path, (before) => applyEdit(before, input));
      // Claude Code also matches text that differs in its line endings or quotes.
      const stated = `${String(input.old_string).replace(/^/gm, "-")}\n${String(input.new_string).replace(/^/gm, "+")}`;
      return [{ type: "write", path, diff: exact || stated }];
    }
    case "NotebookEdit":
      return [{ type: "write", path, diff: String(input.new_source ?? "").replace(/^/gm, "+") }];
    case "WebFetch":
      return [{ type: "fetch", url: String(input.url) }];
    case "Bash":
    case "Monitor":
      if (typeof input.command === "string") {
        const outside = input.dangerouslyDisableSandbox === true || undefined;
        return [{ type: "command", command: input.command, cwd, outside }];
      }
  }
  return BOOKKEEPING.test(name) && !input.isolation ? [] : [{ type: "tool", name, input }];
}

export function toolCallOf(use: ToolUse, home: string, workspace = use.cwd): ToolCall {
  const path = pathOf(use, home);
  return {
    id: use.tool_use_id,
    tool: use.tool_name,
    input: use.tool_input,
    subagent: use.agent_id,
    title: titleOf(use, path, workspace),
    confinable: true,
    operations: operationsOf(use, path, workspace),
  };
}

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

/** From the structured result of Read, Grep or Glob. */
function foundIn({ file, mode, numLines, numFiles }: ToolResult = {}): string | undefined {
  const lines = mode === "content" ? numLines : file?.numLines;
  if (lines !== undefined) return plural(lines, "line");
  return numFiles === undefined ? undefined : plural(numFiles, "file");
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
