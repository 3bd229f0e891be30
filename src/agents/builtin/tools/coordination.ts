import { CHECKLIST_TITLE, type ChecklistItem } from "../../../core/conversation.js";
import { plural } from "../../../core/format.js";
import { fields, list, type SubagentTask, type Tool, text } from "./tool.js";

const MAX_SUBAGENTS = 5;

export const askUser: Tool<{ question: string; options?: string[] }> = {
  name: "ask_user",
  description: "Ask the person something that only they can decide. They may be away, so ask sparingly.",
  parameters: fields({ question: text() }, { options: list(text()) }),
  mainOnly: true,
  plan: ({ question, options = [] }, { host }) => ({
    operations: [],
    title: `Ask: ${question}`,
    run: () => host.ask({ text: question, options }, host.signal),
  }),
};

function checkDependencies(items: ChecklistItem[]): void {
  const ordered = new Map<string, ChecklistItem>();
  for (let size = -1; size < ordered.size; ) {
    size = ordered.size;
    for (const item of items) if ((item.depends_on ?? []).every((id) => ordered.has(id))) ordered.set(item.id, item);
  }
  for (const item of items) {
    if (ordered.get(item.id) !== item)
      throw new Error(`Item ${item.id} has a repeated id, or depends on itself or on no item of the list.`);
    const open = item.depends_on?.find((id) => ordered.get(id)?.status !== "done");
    if (open && ["in_progress", "done"].includes(item.status))
      throw new Error(`Item ${item.id} must wait until item ${open} is done.`);
  }
}

export const taskList: Tool<{ items: ChecklistItem[] }> = {
  name: "task_list",
  description: "Keep a checklist for work of several steps, which the person sees. Send the whole list each time.",
  parameters: fields({
    items: list(
      fields(
        { id: text(), title: text(), status: { ...text(), enum: ["pending", "in_progress", "done", "failed"] } },
        { depends_on: list(text()) },
      ),
    ),
  }),
  mainOnly: true,
  plan({ items }, { host }) {
    checkDependencies(items);
    return {
      operations: [],
      title: CHECKLIST_TITLE,
      run() {
        host.emit({ type: "checklist", items });
        return `${items.filter(({ status }) => status === "done").length} of ${items.length} are done.`;
      },
    };
  },
};

export const spawnAgents: Tool<{ agents: SubagentTask[] }> = {
  name: "spawn_agents",
  description: `Give independent tasks to up to ${MAX_SUBAGENTS} sub-agents at once. Each sees only its task. No two can change the same file.`,
  parameters: fields({
    agents: list(
      fields(
        { task: text() },
        {
          kind: { ...text("reading cannot change anything"), enum: ["reading", "editing", "building"] },
          model: text("provider:model"),
        },
      ),
    ),
  }),
  mainOnly: true,
  plan({ agents }, { delegate }) {
    if (agents.length === 0 || agents.length > MAX_SUBAGENTS)
      throw new Error(`Give between 1 and ${MAX_SUBAGENTS} tasks.`);
    return {
      operations: [],
      title: `Delegate to ${plural(agents.length, "sub-agent")}`,
      async run() {
        const reports = await Promise.all(agents.map(delegate));
        return reports.map((report, index) => `## Sub-agent ${index + 1}\n${report}`).join("\n\n");
      },
    };
  },
};
