import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../core/agent.js";
import { Refusal } from "../../core/errors.js";
import { BATON } from "../../core/events.js";
import { alertFor } from "../../core/view.js";
import { bindingFile } from "../../store/sqlite.js";
import { notifyDesktop } from "../../system/desktop.js";
import { findProcess, isAlive, type ProcessId } from "../../system/process-table.js";
import { type App, spawnInBackground } from "../app.js";
import { storedEnvironment } from "../environment/task-environment.js";
import { VIEWERS } from "../storage.js";

/** An upgrade replaces this and the program's other files while workers and the hub are running. */
const WORKER_SCRIPT = join(import.meta.dirname, "worker.js");
const UPGRADE_POLL_MS = 250;
/** An install that compiles SQLite takes minutes. */
const UPGRADE_TIMEOUT_MS = 10 * 60_000;

/** Gives each free slot to the oldest queued task, and tells the desktop what it has not heard yet. */
export function schedule(app: App): void {
  const { db, tasks } = app.store;
  const canStart = (): boolean => app.startWorker !== undefined || canStartWorker();
  while (tasks.nextToStart() && canStart()) db.write(() => startNext(app));
  while (tasks.nextUnattended() && canStart()) db.write(() => startWaitingTask(app));
  for (const task of tasks.takeUnannounced()) {
    const alert = task.scheduling.notify && !isOnScreen(app, task.id) && alertFor(task);
    if (alert) notifyDesktop(alert.title, app.secrets.redact(alert.body), app.env);
  }
}

const canStartWorker = (): boolean => existsSync(WORKER_SCRIPT) && existsSync(bindingFile());

export function wasUpgradedSince(time: number): boolean {
  if (!canStartWorker()) return true;
  const folder = dirname(WORKER_SCRIPT);
  const files = [folder, bindingFile(), ...readdirSync(folder).map((name) => join(folder, name))];
  return files.some((file) => (statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? time) >= time);
}

/** For a process that is about to leave: while an upgrade has the program away, nobody else can start what is queued. */
export async function scheduleAfterUpgrade(app: App, signal: AbortSignal): Promise<void> {
  const { db, tasks } = app.store;
  const isWanted = (): boolean => !signal.aborted && !db.isLost() && tasks.queuedIds().length > 0;
  for (let waited = 0; !canStartWorker() && waited < UPGRADE_TIMEOUT_MS && isWanted(); waited += UPGRADE_POLL_MS)
    await delay(UPGRADE_POLL_MS);
  if (isWanted()) schedule(app);
}

/** Whether a chat is showing this very task. */
function isOnScreen({ store }: App, task: number): boolean {
  const viewer = store.collection(VIEWERS).get(task);
  return viewer !== undefined && isAlive(viewer);
}

/** The worker is started inside the transaction that records its claim, so a task never gets two. */
function startNext(app: App): void {
  const { tasks, claims } = app.store;
  const task = tasks.nextToStart();
  if (!task) return;
  if (claims.isFree(task.id)) claims.take(task.id, "work", spawnWorker(app, task.id));
  tasks.append(task.id, BATON, [{ type: "slot.taken" }]);
}

function startWaitingTask(app: App): void {
  const task = app.store.tasks.nextUnattended();
  if (task) app.store.claims.take(task.id, "work", spawnWorker(app, task.id));
}

/** The process itself has the task's environment, for git's filters and for what Node reads only as it starts. */
function workerEnvironment(app: App, task: number): Environment {
  try {
    const stored = storedEnvironment(app, task);
    // A task's NODE_OPTIONS is for its own programs, and may name a file that has gone.
    return stored ? { ...stored, NODE_OPTIONS: app.sharedEnv.NODE_OPTIONS } : app.sharedEnv;
  } catch (error) {
    // The worker meets the same fault and fails its task with it. Here it would hold up the whole queue.
    if (error instanceof Refusal) return app.sharedEnv;
    throw error;
  }
}

/** `job` names something other than the task's steps for it to do. */
export function spawnWorker(app: App, task: number, ...job: string[]): ProcessId {
  const env = workerEnvironment(app, task);
  if (app.startWorker) return app.startWorker(task, env, ...job);
  const worker = spawnInBackground(app.home, process.execPath, [WORKER_SCRIPT, String(task), ...job], { env });
  const started = worker.pid === undefined ? undefined : findProcess(worker.pid);
  if (!started) throw new Error(`The worker for task ${task} could not be started`);
  return started;
}
