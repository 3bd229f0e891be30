import { BATON, type TaskEvent } from "../../core/events.js";
import { queue, withdraw } from "../../core/lifecycle.js";
import { activeRun, isIdle, type Task } from "../../core/task.js";
import type { Store } from "../../store/store.js";
import { changeOrder, dependenciesOf, hasLanded, type Order, startStep } from "./flow.js";

/** Names a finished change that another task can build on. Undefined while it is being worked on. */
export function resultOf(task: Task): string | undefined {
  const { checkpoint, order, pullRequest, next } = task;
  const isFinished = !task.ending && !order?.restack && (isIdle(task) || next?.turn !== undefined);
  return isFinished && checkpoint ? `${checkpoint.tree} ${pullRequest?.synced.commit ?? ""}` : undefined;
}

/** Which of its dependencies hold the task up. */
export function blockersOf({ tasks }: Store, { after, on }: Pick<Order, "after" | "on">): number[] {
  const isMet = (id: number): boolean => {
    const task = tasks.find(id);
    // It has been purged, and can never land.
    if (!task) return true;
    return hasLanded(task) || (id === on && !after.includes(id) && resultOf(task) !== undefined);
  };
  return dependenciesOf({ after, on }).filter((id) => !isMet(id));
}

function askAbout({ tasks }: Store, task: Task, { id, title, ending }: Task): TaskEvent {
  const summary = `Task ${id}, which it depends on, ${ending?.how === "closed" ? "was closed" : "ended with a pull request that Baton does not follow"}`;
  const details = `${title}\nTo wait for it after all, reopen task ${id}.`;
  const request = { id: tasks.newRequestId(), run: task.runs.length, summary, details, dependency: id };
  return { type: "request.opened", request: { kind: "dependency", ...request } };
}

/** What a task must do, or ask, given how its dependencies stand now. */
function reconsider(store: Store, task: Task): TaskEvent[] {
  const { order, requests, next } = task;
  if (!order || task.ending) return [];
  const waitingFor = order.first ? blockersOf(store, order) : [];
  const base = order.on === null ? undefined : store.tasks.find(order.on);
  const needed = order.first ? waitingFor.flatMap((id) => store.tasks.find(id) ?? []) : base ? [base] : [];
  const lost = needed.filter((it) => it.ending && !hasLanded(it));
  const asked = requests.filter((it) => it.kind === "dependency");
  const settled = asked.filter(({ dependency: id }) => store.tasks.find(id) && !lost.some((it) => it.id === id));
  // A question would be withdrawn when the run ends, so it waits until then.
  const mayAsk = !task.failure && !activeRun(task) && (!next || next.isHeld);
  const unasked = mayAsk ? lost.filter(({ id }) => !asked.some(({ dependency }) => dependency === id)) : [];
  const events = [...settled.map(withdraw), ...unasked.map((it) => askAbout(store, task, it))];
  const isFree = requests.length === settled.length && unasked.length === 0;

  if (order.first) {
    if (waitingFor.join() !== order.waitingFor.join()) events.push(changeOrder({ waitingFor }));
    if (isFree && next?.isHeld && waitingFor.length === 0) events.push(queue(startStep({ waitingFor })));
    return events;
  }
  const hasMoved = base && (hasLanded(base) || (resultOf(base) ?? order.followed) !== order.followed);
  if (hasMoved && (!order.restack || hasLanded(base)))
    events.push(changeOrder({ restack: base.id, on: hasLanded(base) ? null : base.id }));
  const isDue = (hasMoved || order.restack) && isFree && isIdle({ ...task, requests: [] });
  return isDue ? [...events, queue({ role: "restack" })] : events;
}

const standing = (task: Task): string => `${task.ending?.how} ${task.pullRequest?.state} ${resultOf(task)}`;

export function wakeDependents(store: Store, before: Task, after: Task): void {
  const update = (id: number): unknown =>
    store.tasks.find(id) && store.tasks.update(id, BATON, (it) => reconsider(store, it));
  // It may have missed news while it worked, or while it was stopped.
  const hasPaused =
    (isIdle(after) && !isIdle(before) && !after.order?.restack) || (after.next?.isHeld && after.next !== before.next);
  if (after.order && hasPaused) update(after.id);
  if (after.dependents.length > 0 && standing(before) !== standing(after)) after.dependents.forEach(update);
}
