import type { Failure } from "../../core/failure.js";
import { overBudget } from "../../core/lifecycle.js";
import { listPriceOf } from "../../core/reducer.js";
import type { Task } from "../../core/task.js";
import type { App } from "../app.js";

/** Whether the task has used up its own budget, or the one that it shares with its parent's other children. */
export function budgetFailure({ store: { tasks } }: App, task: Task): Failure | undefined {
  const parent = task.parent === undefined ? undefined : tasks.find(task.parent);
  if (parent?.choices.budget === undefined) return overBudget(task);
  const runs = [parent, ...(parent.children ?? []).flatMap((id) => tasks.find(id) ?? [])].flatMap((it) => it.runs);
  if (!overBudget({ choices: parent.choices, runs })) return overBudget(task);
  const used = `$${listPriceOf(runs).toFixed(4)} of their $${parent.choices.budget} budget`;
  return {
    kind: "budget",
    message: `Task ${parent.id} and its subtasks have used ${used}. To go on: baton rerun ${parent.id} --budget USD`,
  };
}
