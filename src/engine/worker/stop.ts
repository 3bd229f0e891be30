import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { failWork, STOPPED } from "../../core/lifecycle.js";
import { isBusy, stateOf, type Task } from "../../core/task.js";
import type { Claim } from "../../store/claims.js";
import { afterAwakeTime } from "../../system/awake-time.js";
import { ProcessFamily, sendSignal } from "../../system/process-family.js";
import { isAlive, sameProcess, thisProcess } from "../../system/process-table.js";
import type { App } from "../app.js";
import { runningHub, startHubIfAwaited } from "../hub-process.js";
import { recoverDeadClaims, withRecovery } from "./recovery.js";
import type { CommandContext } from "./task-lock.js";

/** Time enough for the owner to interrupt, TERM and KILL its agent. Past it, the owner itself is hung. */
const OWNER_GRACE_MS = 8000;
/** For an owner that must not be killed, once what it started has been ended. */
const LAST_GRACE_MS = 2000;

/** The hub or a screen does an accept among much else, and one that is killed may leave a checkout half changed. */
function mayBeKilled(app: App, { purpose, owner }: Claim): boolean {
  const shared = [thisProcess(), runningHub(app)?.process];
  return purpose === "work" && !shared.some((it) => it && sameProcess(it, owner));
}

function giveUpOnNode(task: Task): TaskEvent[] {
  const message =
    "Its node did not confirm the stop. It stops the run when it hears, and can no longer write to the task.";
  return task.stopping ? failWork({ ...task, stopping: false }, { kind: "stopped", message }) : [];
}

/**
 * Ends whatever the task is doing or waiting for, and returns once nothing of it runs.
 * `first` is appended in the same transaction. Returns false if there was nothing to stop.
 */
export async function stopTask(
  { app, actor, signal }: CommandContext,
  id: number,
  first: (task: Task) => TaskEvent[] = () => [],
): Promise<boolean> {
  const { db, tasks, claims } = app.store;
  const running = db.write((): Claim | "away" | boolean => {
    const task = tasks.update(id, actor, first);
    const state = stateOf(task);
    const claim = claims.of(id);
    const isClaimed = claim?.purpose === "work" || claim?.purpose === "accept";
    if (isClaimed || task.away.length > 0) {
      tasks.append(id, actor, [{ type: "stop.requested" }]);
      return isClaimed ? claim : "away";
    }
    const waiting = isBusy(state) || state === "needs_you";
    if (waiting) tasks.update(id, actor, (task) => failWork(task, STOPPED));
    return waiting;
  });
  if (typeof running === "boolean") return running;

  startHubIfAwaited(app);
  await recoverDeadClaims(app);
  /** Says whether the stop was carried out in that time. */
  async function stopsWithin(milliseconds: number): Promise<boolean> {
    let isLate = false;
    const cancel = afterAwakeTime(milliseconds, () => {
      isLate = true;
      db.changes.notify();
    });
    const hasStopped = (): boolean => !tasks.get(id).stopping;
    await withRecovery(app, () => db.changes.until(() => isLate || hasStopped(), signal)).finally(cancel);
    return hasStopped();
  }

  if (await stopsWithin(OWNER_GRACE_MS)) return true;
  if (running === "away") tasks.update(id, actor, giveUpOnNode);
  else if (mayBeKilled(app, running)) {
    if (isAlive(running.owner)) sendSignal(running.owner.pid, "SIGKILL");
    await stopsWithin(Number.POSITIVE_INFINITY);
  } else {
    await new ProcessFamily(claims.of(id)?.processes).end();
    if (!(await stopsWithin(LAST_GRACE_MS))) throw stillBusy(running);
  }
  return true;
}

function stillBusy({ task, owner }: Claim): Refusal {
  return new Refusal(
    `Task ${task} was told to stop, but process ${owner.pid} is in a step that can't be cut short, such as moving the branch. See how it ends: baton open ${task}`,
  );
}
