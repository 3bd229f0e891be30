import { BATON } from "../../core/events.js";
import { activeRun } from "../../core/task.js";
import type { Claim } from "../../store/claims.js";
import { isAlive } from "../../system/process-table.js";
import { type App, logError } from "../app.js";
import { schedule, wasUpgradedSince } from "./scheduler.js";

const RECOVERY_INTERVAL_MS = 1000;

/** Clears up after every claim whose owner has died, every lease that has run out, and limits that have changed. */
export async function recoverDeadClaims(app: App, { refresh = true } = {}): Promise<void> {
  for (const feature of Object.values(app.features)) {
    if (feature.catchUp) await feature.catchUp(app);
    if (feature.refresh && refresh) await feature.refresh(app);
  }
  for (const claim of app.store.claims.all()) {
    if (isAlive(claim.owner) || requeueAfterUpgrade(app, claim)) continue;
    // Rare, and it needs git, so `list` does not load it otherwise.
    const { takeOverClaim } = await import("./takeover.js");
    await takeOverClaim(app, claim);
  }
  // Loading the parser would cost every command a twentieth of its time.
  if (app.store.tasks.queuedIds().length > 0) (await import("./queue-limits.js")).refreshQueueLimits(app);
}

/** A worker that was started from a half-installed program dies before it begins. That is no fault of its task. */
function requeueAfterUpgrade({ store: { db, tasks, claims } }: App, claim: Claim): boolean {
  if (claim.purpose !== "work" || claim.processes.length > 0) return false;
  return db.write(() => {
    const task = tasks.get(claim.task);
    const hasNotBegun = task.hasSlot && task.next !== null && !activeRun(task) && !task.stopping;
    if (!claims.holds(claim) || !hasNotBegun || !wasUpgradedSince(task.updatedAt)) return false;
    tasks.append(task.id, BATON, [{ type: "slot.released" }]);
    claims.release(claim);
    return true;
  });
}

export async function recoverAndSchedule(app: App): Promise<void> {
  await recoverDeadClaims(app);
  schedule(app);
}

/** Recovers periodically while `activity` lasts, so that a follower never waits on a dead worker. */
export async function withRecovery<T>(app: App, activity: () => Promise<T>): Promise<T> {
  let round = Promise.resolve();
  const timer = setInterval(() => {
    round = round.then(() => recoverAndSchedule(app)).catch((error) => void logError(app.home, error));
  }, RECOVERY_INTERVAL_MS);
  try {
    return await activity();
  } finally {
    clearInterval(timer);
    await round;
  }
}
