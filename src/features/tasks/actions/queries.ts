import * as z from "zod/mini";
import { Refusal } from "../../../core/errors.js";
import { isBusy, stateOf } from "../../../core/task.js";
import { ANYONE, defineAction } from "../../../engine/actions/action.js";
import { runNumber, taskId } from "../../../engine/actions/fields.js";
import { currentView, listTasks, watchUntil } from "../../../engine/actions/task-queries.js";
import { detectManualEdits } from "../../../engine/files/manual-edits.js";

/** The longest delay that a timer takes. */
const MAX_TIMEOUT_SECONDS = 2_000_000;

export function noSuchRun(task: number, run: number): Refusal {
  return new Refusal(`Task ${task} has no run ${run}. See its runs: baton open ${task}`);
}

export const list = defineAction({
  summary: "List tasks, those that need you first",
  input: z.object({ all: z.optional(z.boolean()), state: z.optional(z.string()), folder: z.optional(z.string()) }),
  callers: ANYONE,
  run: (filter, context) => listTasks(context, filter),
});

export const open = defineAction({
  summary: "Show a task",
  input: z.object({ task: taskId }),
  callers: ANYONE,
  async run({ task }, context) {
    await detectManualEdits(context, task);
    return currentView(context, task);
  },
});

export const openRun = defineAction({
  summary: "Show one run, with the exact brief that it was sent",
  input: z.object({ task: taskId, run: runNumber }),
  callers: ANYONE,
  run({ task, run }, context) {
    const view = currentView(context, task).runs[run - 1];
    if (!view) throw noSuchRun(task, run);
    return { task, ...view, brief: context.app.store.log.briefOf(task, run) ?? null };
  },
});

export const wait = defineAction({
  summary: "Wait until a task is neither queued nor working",
  input: z.object({
    task: taskId,
    timeout: z.optional(z.number("must be a number of seconds").check(z.nonnegative("must not be negative"))),
  }),
  callers: ANYONE,
  async run({ task, timeout }, context) {
    const isAtRest = (): boolean => !isBusy(stateOf(context.app.store.tasks.get(task)));
    const limits =
      timeout === undefined ? [] : [AbortSignal.timeout(Math.ceil(Math.min(timeout, MAX_TIMEOUT_SECONDS) * 1000))];
    await watchUntil(context, isAtRest, AbortSignal.any([context.signal, ...limits])).catch((error) => {
      if (!limits[0]?.aborted) throw error;
    });
    await detectManualEdits(context, task);
    return currentView(context, task);
  },
});
