import { UsageError } from "../domain/errors.js";
import { TASK_STATES } from "../domain/task.js";
import { summarize, type TaskSummary, type TaskView, viewTask } from "../domain/view.js";
import { dispatch } from "../runner/dispatch.js";
import { learnSecretsOf, supplyQueuedTasks } from "../runner/environment.js";
import { explainFault } from "../runner/faults.js";
import { startHubForNodes } from "../runner/hub-process.js";
import { settleDeadClaims, settlingDuring } from "../runner/settle.js";
import { isInside } from "../system/paths.js";
import type { Context } from "./action.js";
import { isInsideRun } from "./rights.js";

// `baton list` loads this file and little else, so it must stay free of zod and git.
// Housekeeping that fails, as on a full disk, must not hide the tasks or make a stored answer look lost.
// An agent does none of it: a worker that it started would inherit its environment.

export async function settleFor({ baton, actor, warn }: Context): Promise<void> {
  if (isInsideRun(actor) || baton.fault) return;
  await settleDeadClaims(baton).catch((error) => warn(explainFault(baton.home, error)));
}

export function startQueuedWork({ baton, actor, warn }: Context, { supply = false } = {}): void {
  if (isInsideRun(actor) || baton.fault) return;
  try {
    dispatch(baton);
    if (supply) supplyQueuedTasks(baton);
  } catch (error) {
    warn(explainFault(baton.home, error));
  }
}

function keepMoving(context: Context): void {
  startQueuedWork(context);
  if (!isInsideRun(context.actor)) startHubForNodes(context.baton);
}

/** Waits on the bell until `look` finds something, settling meanwhile. */
export function watchUntil<T>(
  context: Context,
  look: () => T | undefined | false,
  signal = context.signal,
): Promise<T> {
  const watch = (): Promise<T> => context.baton.store.db.bell.until(look, signal);
  keepMoving(context);
  return isInsideRun(context.actor) ? watch() : settlingDuring(context.baton, watch);
}

/** The task as every action reports it: after queued work has had its chance to start. */
export function present(context: Context, id: number): TaskView {
  const { tasks, claims } = context.baton.store;
  keepMoving(context);
  return viewTask(tasks.get(id), claims.of(id)?.owner.pid);
}

export interface InboxFilter {
  all?: boolean;
  state?: string;
  /** Only the tasks of the repository that holds this folder. */
  folder?: string;
}

export async function listTasks(context: Context, { all, state, folder }: InboxFilter): Promise<TaskSummary[]> {
  const wanted = state?.toLowerCase().replace(/[- ]/, "_");
  const states = TASK_STATES.filter((it) => (wanted === undefined ? all || it !== "done" : it === wanted));
  if (states.length === 0) throw new UsageError(`The state must be one of ${TASK_STATES.join(", ")}.`);
  await settleFor(context);
  keepMoving(context);
  const tasks = context.baton.store.tasks
    .inStates(states)
    .filter((task) => folder === undefined || isInside(folder, task.repo));
  // A request is stored exactly, so it may quote a secret that only its task's environment names.
  for (const { id, requests } of tasks) if (requests.length > 0) learnSecretsOf(context.baton, id);
  return tasks.map((task) => context.baton.secrets.redact(summarize(task)));
}
