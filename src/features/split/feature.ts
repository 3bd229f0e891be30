import { BATON } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import { isIdle, stateOf, type Task } from "../../core/task.js";
import { defineFeature } from "../../engine/feature.js";
import type { Store } from "../../store/store.js";
import { hasLanded } from "../order/flow.js";
import { openSubtasks, type Subtask, splitFlow } from "./flow.js";

const subtaskOf = (task: Task): Subtask => ({
  id: task.id,
  title: task.title,
  state: stateOf(task),
  isHeld: task.next?.isHeld === true,
  hasLanded: hasLanded(task),
});

/** Keeps the parent's list current, and has it finish when the last subtask has ended. */
function reportToParent({ tasks }: Store, _before: Task, { id, parent: parentId }: Task): void {
  const parent = parentId === undefined ? undefined : tasks.find(parentId);
  if (!parent) return;
  const subtask = subtaskOf(tasks.get(id));
  if (JSON.stringify(parent.subtasks.find((it) => it.id === id)) === JSON.stringify(subtask)) return;
  const changed = tasks.update(parent.id, BATON, () => [{ type: "subtask.changed", subtask }]);
  if (openSubtasks(changed).length === 0 && isIdle({ ...changed, failure: null }))
    tasks.append(parent.id, BATON, [queue({ role: "split" })]);
}

export default defineFeature({ flow: splitFlow, steps: () => import("./steps.js"), onTaskChange: reportToParent });
