import type { TaskEvent } from "../../core/events.js";
import { refuseIfDone, refuseIfRunning } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import { type Paint, stateLabel } from "../../text/format.js";
import type { ActionContext } from "./action.js";
import { currentView } from "./task-queries.js";

type Decide = (task: Task) => TaskEvent[];

/** Appends to a task that is still open, and reports it. */
export function updateOpenTask(context: ActionContext, id: number, decide: Decide): TaskView {
  context.app.store.tasks.update(id, context.actor, (task) => {
    refuseIfDone(task);
    return decide(task);
  });
  return currentView(context, id);
}

/** The same, for a change that must not meet a run. */
export function updateIdleTask(context: ActionContext, id: number, decide: Decide): TaskView {
  return updateOpenTask(context, id, (task) => {
    refuseIfRunning(task);
    return decide(task);
  });
}

/** Leaves out what the person did not name, which would otherwise erase an earlier choice. */
export const omitUndefined = <Choices extends object>(choices: Choices): Partial<Choices> =>
  Object.fromEntries(Object.entries(choices).filter(([, value]) => value !== undefined)) as Partial<Choices>;

/** The text of an action that directs a task: what was done, and how the task stands now. */
export const confirmation =
  (done: string) =>
  ({ id, state }: TaskView, paint: Paint): string => {
    const verb = state === "needs_you" ? "" : state === "failed" ? "has " : "is ";
    return `${done} Task ${id} ${verb}${stateLabel(state, paint)}.`;
  };
