import { BATON, type TaskEvent } from "../../core/events.js";
import { withdraw } from "../../core/lifecycle.js";
import { isBusyExternally, type Task } from "../../core/task.js";
import type { App } from "../../engine/app.js";

/** How long a worker that has gone quiet can still learn why it is refused. */
const REMEMBERED_MS = 86_400_000;

/** An outside worker's hold. It has no task until it has something to show. */
export interface Lease {
  worker: string;
  repo: string;
  title: string;
  leaseSeconds: number;
  expiresAt: number;
  /** Of the last event that was taken. */
  sequence: number;
  task?: number;
}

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

export function expireLeases({ store: { repoData, tasks } }: App): void {
  for (const [id, binding] of repoData.all<Lease>("binding")) {
    const overdue = Date.now() - binding.expiresAt;
    const task = overdue > 0 && binding.task ? tasks.find(binding.task) : undefined;
    if (task && isBusyExternally(task)) tasks.update(task.id, BATON, expire);
    if (overdue > REMEMBERED_MS) repoData.remove(id);
  }
}
