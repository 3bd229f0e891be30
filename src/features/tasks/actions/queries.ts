import * as z from "zod/mini";
import { Refusal } from "../../../core/errors.js";
import { isBusy, stateOf, TASK_STATES } from "../../../core/task.js";
import { ANYONE, defineAction } from "../../../engine/actions/action.js";
import { flag, runNumber, taskId, timeout, toggle } from "../../../engine/actions/fields.js";
import { number, runView, stringOrNull, taskSummary, taskView } from "../../../engine/actions/outputs.js";
import { currentView, listTasks, watchFor } from "../../../engine/actions/task-queries.js";
import { detectManualEdits } from "../../../engine/files/manual-edits.js";

export function noSuchRun(task: number, run: number): Refusal {
  return new Refusal(`Task ${task} has no run ${run}. See its runs: baton open ${task}`);
}

export const list = defineAction({
  name: "list",
  summary: "List open tasks, those that need you first",
  input: z.object({
    all: flag("--all", "finished tasks too", toggle),
    state: flag("--state <state>", TASK_STATES.join(", "), z.optional(z.string())),
    folder: z.optional(z.string()),
  }),
  output: z.array(taskSummary),
  access: ANYONE,
  command: { usage: "list", help: { group: "Look", example: "baton list --state ready" }, aliases: ["ls", "status"] },
  tool: "list_tasks",
  readOnly: true,
  run: (filter, context) => listTasks(context, filter),
});

export const open = defineAction({
  name: "open",
  summary: "Show a task",
  input: z.object({ task: taskId }),
  output: taskView,
  access: ANYONE,
  command: { usage: "open <task>", help: { group: "Look", example: "baton open 4 --run 2" }, aliases: ["show"] },
  tool: "read_task",
  readOnly: true,
  async run({ task }, context) {
    await detectManualEdits(context, task);
    return currentView(context, task);
  },
});

export const openRun = defineAction({
  name: "open-run",
  summary: "Show one run, with the exact brief that it was sent",
  input: z.object({ task: taskId, run: flag("--run <n>", "show this run", runNumber) }),
  output: z.intersection(runView, z.object({ task: number, brief: stringOrNull })),
  access: ANYONE,
  command: { usage: "open <task> --run" },
  readOnly: true,
  run({ task, run }, context) {
    const view = currentView(context, task).runs[run - 1];
    if (!view) throw noSuchRun(task, run);
    return { task, ...view, brief: context.app.store.log.briefOf(task, run) ?? null };
  },
});

export const wait = defineAction({
  name: "wait",
  summary: "Wait until a task is neither queued nor working",
  input: z.object({ task: taskId, timeout }),
  output: taskView,
  access: ANYONE,
  command: {
    usage: "wait <task...>",
    help: {
      group: "Look",
      example: "baton wait 4 --timeout 600",
      summary: "Wait until each task needs you (exit 3), fails (1) or is ready (0), or time is up (4)",
    },
  },
  tool: "wait_for_task",
  readOnly: true,
  async run({ task, timeout }, context) {
    const isAtRest = (): boolean => !isBusy(stateOf(context.app.store.tasks.get(task)));
    const wasAtRest = isAtRest();
    await watchFor(context, isAtRest, timeout);
    // Otherwise its worker has only just checkpointed the files.
    if (wasAtRest) await detectManualEdits(context, task);
    return currentView(context, task);
  },
});
