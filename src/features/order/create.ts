import { Refusal, UsageError } from "../../core/errors.js";
import { BATON, type TaskEvent } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import type { Step, Task } from "../../core/task.js";
import type { Store } from "../../store/store.js";
import { changeOrder, dependenciesOf, hasLanded, startStep } from "./flow.js";
import { blockersOf } from "./wake.js";

/** Whether `task` cannot land until `other` has. A parent lands when its subtasks have. */
function dependsOn(store: Store, task: Task, other: number, seen = new Set<number>()): boolean {
  const { order, children = [] } = task;
  return [...(order ? dependenciesOf(order) : []), ...children].some((id) => {
    const next = seen.has(id) ? undefined : store.tasks.find(id);
    return id === other || (next !== undefined && dependsOn(store, next, other, seen.add(id)));
  });
}

function stackedOn(task: Task, base: Task): TaskEvent {
  const [own, other] = [task.workspace, base.workspace];
  if (own.kind !== "worktree" || other.kind !== "worktree" || own.repository.commonDir !== other.repository.commonDir)
    throw new UsageError(
      `--on ${base.id} needs both tasks to have a worktree of the same repository. To only wait for it, use --after.`,
    );
  if (base.hasForeignCode || base.kind === "split")
    throw new Refusal(`Nothing can be stacked on task ${base.id}. To wait for it, use --after.`);
  return { type: "workspace.changed", change: { target: other.target, upstream: other.upstream } };
}

export interface Wanted {
  after: number[];
  on?: number;
  /** Even with nothing to wait for, it starts from the branch as that is when it gets a slot. */
  fromTip?: boolean;
}

/** A new task's first events, where it depends on others. Call it in the transaction that makes the task. */
export function openingAfter(store: Store, task: Task, first: Step, wanted: Wanted): TaskEvent[] {
  const order = { after: [...new Set(wanted.after)], on: wanted.on ?? null };
  const ids = dependenciesOf(order);
  if (ids.length === 0 && !wanted.fromTip) return [queue(first)];
  for (const id of ids) {
    const other = store.tasks.get(id);
    if (id === task.id || dependsOn(store, other, task.id))
      throw new Refusal(`It can't wait for task ${id}: that would be a cycle.`);
    if (other.ending && !hasLanded(other))
      throw new Refusal(`Task ${id} has ended without landing. To bring it back: baton reopen ${id}`);
    store.tasks.append(id, BATON, [{ type: "order.depended", dependent: task.id }]);
  }
  const waitingFor = blockersOf(store, order);
  const stacked = order.on === null ? [] : [stackedOn(task, store.tasks.get(order.on))];
  return [...stacked, changeOrder({ ...order, waitingFor, first }), queue(startStep({ waitingFor }))];
}
