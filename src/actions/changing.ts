import type { TaskEvent } from "../domain/events.js";
import { refuseIfAtWork, refuseIfDone } from "../domain/lifecycle.js";
import type { Task } from "../domain/task.js";
import type { TaskView } from "../domain/view.js";
import type { Context } from "./action.js";
import { present } from "./inbox.js";

type Decide = (task: Task) => TaskEvent[];

/** Appends to a task that is still open, and reports it. */
export function changeOpen(context: Context, id: number, decide: Decide): TaskView {
  context.baton.store.tasks.update(id, context.actor, (task) => {
    refuseIfDone(task);
    return decide(task);
  });
  return present(context, id);
}

/** The same, for a change that must not meet a run. */
export function changeAtRest(context: Context, id: number, decide: Decide): TaskView {
  return changeOpen(context, id, (task) => {
    refuseIfAtWork(task);
    return decide(task);
  });
}

/** Leaves out what the person did not name, which would otherwise erase an earlier choice. */
export const onlyGiven = <Choices extends object>(choices: Choices): Partial<Choices> =>
  Object.fromEntries(Object.entries(choices).filter(([, value]) => value !== undefined)) as Partial<Choices>;
