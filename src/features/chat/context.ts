import * as z from "zod/mini";
import { AGENT_FACTS } from "../../agents/facts.js";
import { findDefinition } from "../../agents/registry.js";
import { readProjectDocuments } from "../../config/documents.js";
import { ProjectInstructions } from "../../config/instructions.js";
import { describeCheck } from "../../core/checks.js";
import { Refusal } from "../../core/errors.js";
import { plural } from "../../core/format.js";
import { queue } from "../../core/lifecycle.js";
import {
  isPrimaryRun,
  lastCompaction,
  leadRun,
  type Run,
  runsSinceCompaction,
  type Task,
  workingFolder,
} from "../../core/task.js";
import { ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { optionalText, taskId } from "../../engine/actions/fields.js";
import { number, numberOrNull, string, stringOrNull, strings, taskView } from "../../engine/actions/outputs.js";
import { updateIdleTask } from "../../engine/actions/task-updates.js";
import { checksOf, configurationFor } from "../../engine/configuration.js";
import { documentsFor } from "../../engine/run/brief.js";
import { budgetFailure } from "../../engine/run/limits.js";
import { refuseIfUnguarded } from "../../engine/run/routing.js";
import { indent, paragraphs, plain } from "../../text/format.js";
import { contextUseOf, nextAgent } from "./next-turn.js";

const document = z.object({ name: string, text: string });
const checklistItem = z.object({
  id: string,
  title: string,
  status: z.enum(["pending", "in_progress", "done", "failed"]),
  depends_on: z.optional(strings),
});

export const insight = defineAction({
  name: "insight",
  summary: "The agent's checklist and its use of the context window, where it reports them",
  input: z.object({ task: taskId, clearChecklist: z.optional(z.boolean()) }),
  output: z.object({
    checklist: z.nullable(z.array(checklistItem)),
    context: z.nullable(z.object({ model: string, window: number, parts: z.record(string, number) })),
    nextAgent: stringOrNull,
  }),
  access: PEOPLE,
  run({ task, clearChecklist }, { app, actor }) {
    const { log, tasks } = app.store;
    const stored = tasks.get(task);
    if (clearChecklist) tasks.append(task, actor, [{ type: "trace.checklist", run: stored.runs.length, items: [] }]);
    return {
      checklist: log.latest(task, "trace.checklist")?.items ?? null,
      context: contextUseOf(app, stored) ?? null,
      nextAgent: nextAgent(stored) ?? null,
    };
  },
});

export const projectContext = defineAction({
  name: "project-context",
  summary: "The project documents that every brief holds",
  input: z.object({}),
  output: z.array(document),
  access: ANYONE,
  readOnly: true,
  run: async (_input, context) => readProjectDocuments((await currentConfiguration(context)).root),
});

export const sentContext = defineAction({
  name: "sent-context",
  summary: "All that a task's agent is given besides the person's messages. With no task, what a new one would get",
  input: z.object({ task: z.optional(taskId), agent: optionalText }),
  output: z.object({
    documents: z.array(document),
    instructionFiles: z.array(z.object({ name: string, lines: number })),
    checks: strings,
    notes: strings,
    attachments: strings,
    summary: stringOrNull,
    lastRun: numberOrNull,
  }),
  access: PEOPLE,
  readOnly: true,
  async run({ task: id, agent }, context) {
    const { app, warn } = context;
    const task = id === undefined ? undefined : app.store.tasks.get(id);
    const configuration = task ? configurationFor(app, task) : await currentConfiguration(context);
    const chosen = task ? nextAgent(task) : agent;
    const fileNames = findDefinition(chosen ?? "")?.instructionFiles ?? AGENT_FACTS.instructionFiles;
    const instructions = new ProjectInstructions({ root: task?.workspace.path ?? configuration.root, fileNames, warn });
    return {
      documents: documentsFor(app, task ?? { repo: configuration.root }),
      instructionFiles: instructions
        .atStart(task ? workingFolder(task) : context.cwd)
        .map(({ name, text }) => ({ name, lines: text.split("\n").length })),
      checks: task ? checksOf(task, configuration).map(describeCheck) : configuration.settings.checks,
      notes: task?.inputs.flatMap((input) => (input.type === "note" ? input.text : [])) ?? [],
      attachments: task?.attachments.map(({ name }) => name) ?? [],
      summary: (task && lastCompaction(task)?.result) ?? null,
      lastRun: (task && leadRun(task)?.number) ?? null,
    };
  },
  text({ documents, instructionFiles, checks, notes, attachments, summary, lastRun }, paint) {
    const part = (title: string, lines: string[]): string | false =>
      lines.length > 0 && `${paint("bold", plain(title))}\n${indent(plain(lines.join("\n")))}`;
    const files = instructionFiles.map(({ name, lines }) => `${name} (${plural(lines, "line")})`);
    return paragraphs(
      "The agent is told how to work under Baton: where it is, its mode, and what the sandbox allows.",
      part("Instruction files", files),
      ...documents.map(({ name, text }) => part(name, [text])),
      part("Checks", checks),
      part("Your notes", notes),
      part("Attached files", attachments),
      part("Summary of the earlier conversation", summary ? [summary] : []),
      lastRun !== null && paint("dim", `The exact text of the latest turn: /open --run ${lastRun}`),
    );
  },
});

/** The latest run of the conversation that the task's next message would continue. */
export function runToCompact(task: Task): Run {
  const run = runsSinceCompaction(task).findLast((it) => isPrimaryRun(it) && (it.conversation || it.result !== null));
  if (!run) throw new Refusal("There is no conversation to compact.");
  // The summary of an earlier agent would stand for turns that it never saw.
  if (!run.conversation) throw new Refusal(`${run.agent} keeps no conversation, so there is none to compact.`);
  if (run.node) throw new Refusal(`The conversation is on the node ${run.node}, where it cannot be compacted.`);
  return run;
}

export const compact = defineAction({
  name: "compact",
  summary: "Replace the agent's conversation by its summary, to free its context window",
  input: z.object({ task: taskId, focus: optionalText }),
  output: taskView,
  access: PEOPLE,
  run: ({ task: id, focus }, context) =>
    updateIdleTask(context, id, (task) => {
      if (task.requests.length > 0) throw new Refusal("Answer the open request first.");
      const spent = budgetFailure(context.app, task);
      if (spent) throw new Refusal(spent.message);
      const { agent, guard } = runToCompact(task);
      refuseIfUnguarded({ id: agent, guard }, "observe", task.workspace);
      return [{ type: "compaction.requested", focus, failure: task.failure }, queue({ role: "compact" })];
    }),
});
