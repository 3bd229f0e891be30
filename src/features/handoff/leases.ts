import { BATON, type TaskEvent } from "../../core/events.js";
import { withdraw } from "../../core/lifecycle.js";
import { isBusyExternally, type Task } from "../../core/task.js";
import type { App } from "../../engine/app.js";
import { LEASES } from "./storage.js";

/** How long a worker that has gone quiet can still learn why it is refused. */
const REMEMBERED_MS = 86_400_000;

/** What it asked for itself can no longer reach it. Its offer stands. */
export const withdrawApprovals = ({ requests }: Task): TaskEvent[] =>
  requests.filter((it) => !(it.kind === "handoff" && it.about === "offer")).map(withdraw);

function expire(task: Task): TaskEvent[] {
  if (!isBusyExternally(task)) return [];
  const message = `The lease of ${task.handoff?.worker} expired. To carry on without it: baton rerun ${task.id}`;
  return [
    ...withdrawApprovals(task),
    { type: "handoff.changed", change: { status: "expired" } },
    { type: "task.failed", failure: { kind: "interrupted", message } },
  ];
}

export function expireLeases(app: App): void {
  const { tasks } = app.store;
  for (const [id, binding] of app.store.collection(LEASES).entries()) {
    const overdue = Date.now() - binding.expiresAt;
    const task = overdue > 0 && binding.task ? tasks.find(binding.task) : undefined;
    if (task && isBusyExternally(task)) tasks.update(task.id, BATON, expire);
    if (overdue > REMEMBERED_MS) app.store.collection(LEASES).remove(id);
  }
}
