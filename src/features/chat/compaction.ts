import * as z from "zod/mini";
import { Refusal } from "../../core/errors.js";
import { queue } from "../../core/lifecycle.js";
import { isPrimaryRun, type Run, runsSinceCompaction, type Task } from "../../core/task.js";
import { defineAction, PEOPLE } from "../../engine/actions/action.js";
import { optionalText, taskId } from "../../engine/actions/fields.js";
import { taskView } from "../../engine/actions/outputs.js";
import { updateIdleTask } from "../../engine/actions/task-updates.js";
import { budgetFailure } from "../../engine/run/limits.js";
import { refuseIfUnguarded } from "../../engine/run/routing.js";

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
