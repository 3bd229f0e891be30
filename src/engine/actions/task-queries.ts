import { UsageError } from "../../core/errors.js";
import { TASK_STATES } from "../../core/task.js";
import { summarize, type TaskSummary, type TaskView, viewTask } from "../../core/view.js";
import { isInside } from "../../system/paths.js";
import { fillMissingEnvironments, loadTaskSecrets } from "../environment/task-environment.js";
import { explainError } from "../errors.js";
import { startHubIfAwaited } from "../hub-process.js";
import { recoverDeadClaims, withRecovery } from "../worker/recovery.js";
import { schedule } from "../worker/scheduler.js";
import { isInsideRun } from "./access.js";
import type { ActionContext } from "./action.js";

// `baton list` loads this file and little else, so it must stay free of zod and git.
// Housekeeping that fails, as on a full disk, must not hide the tasks or make a stored answer look lost.
// An agent does none of it: a worker that it started would inherit its environment.

export async function recoverFor({ app, actor, warn }: ActionContext, { refresh = true } = {}): Promise<void> {
  if (isInsideRun(actor) || app.fault) return;
  await recoverDeadClaims(app, { refresh }).catch((error) => warn(explainError(app.home, error)));
}

export function startQueuedWork({ app, actor, warn }: ActionContext, { supply = false } = {}): void {
  if (isInsideRun(actor) || app.fault) return;
  try {
    schedule(app);
    if (supply) fillMissingEnvironments(app);
  } catch (error) {
    warn(explainError(app.home, error));
  }
}

function startPendingWork(context: ActionContext): void {
  startQueuedWork(context);
  if (!isInsideRun(context.actor)) startHubIfAwaited(context.app);
}

/** Waits for changes until `look` finds something, recovering dead workers meanwhile. */
export function watchUntil<T>(
  context: ActionContext,
  look: () => T | undefined | false,
  signal = context.signal,
): Promise<T> {
  const watch = (): Promise<T> => context.app.store.db.changes.until(look, signal);
  startPendingWork(context);
  return isInsideRun(context.actor) ? watch() : withRecovery(context.app, watch);
}

/** The longest delay that a timer takes. */
const MAX_TIMEOUT_SECONDS = 2_000_000;

/** Waits until `isOver`, or for at most this many seconds. */
export async function watchFor(context: ActionContext, isOver: () => boolean, seconds?: number): Promise<void> {
  const limits =
    seconds === undefined ? [] : [AbortSignal.timeout(Math.ceil(Math.min(seconds, MAX_TIMEOUT_SECONDS) * 1000))];
  await watchUntil(context, isOver, AbortSignal.any([context.signal, ...limits])).catch((error) => {
    if (!limits[0]?.aborted) throw error;
  });
  await recoverFor(context);
}

/** The task as every action reports it: after queued work has had its chance to start. */
export function currentView(context: ActionContext, id: number): TaskView {
  const { tasks, claims } = context.app.store;
  startPendingWork(context);
  return viewTask(tasks.get(id), claims.of(id)?.owner.pid);
}

export interface InboxFilter {
  all?: boolean;
  state?: string;
  /** Only the tasks of the repository that holds this folder. */
  folder?: string;
}

export async function listTasks(context: ActionContext, { all, state, folder }: InboxFilter): Promise<TaskSummary[]> {
  const wanted = state?.toLowerCase().replace(/[- ]/, "_");
  const states = TASK_STATES.filter((it) => (wanted === undefined ? all || it !== "done" : it === wanted));
  if (states.length === 0) throw new UsageError(`The state must be one of ${TASK_STATES.join(", ")}.`);
  await recoverFor(context);
  startPendingWork(context);
  const tasks = context.app.store.tasks
    .inStates(states)
    .filter((task) => folder === undefined || isInside(folder, task.repo));
  // A request is stored exactly, so it may quote a secret that only its task's environment names.
  for (const { id, requests } of tasks) if (requests.length > 0) loadTaskSecrets(context.app, id);
  return tasks.map((task) => context.app.secrets.redact(summarize(task)));
}
