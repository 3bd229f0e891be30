import { BATON } from "../domain/events.js";
import { activeRun } from "../domain/task.js";
import type { Claim } from "../store/claims.js";
import { isAlive } from "../system/process-table.js";
import { dispatch } from "./dispatch.js";
import { type Baton, logFault } from "./installation.js";
import { expireLeases } from "./leases.js";
import { wasUpgradedSince } from "./program-files.js";

const SETTLE_EVERY_MS = 1000;

/** Clears up after every claim whose owner has died, every lease that has run out, and limits that have changed. */
export async function settleDeadClaims(baton: Baton): Promise<void> {
  expireLeases(baton);
  for (const claim of baton.store.claims.all()) {
    if (isAlive(claim.owner) || requeueAfterUpgrade(baton, claim)) continue;
    // Rare, and it needs git, so `list` does not load it otherwise.
    const { recover } = await import("./recover.js");
    await recover(baton, claim);
  }
  // Loading the parser would cost every command a twentieth of its time.
  if (baton.store.tasks.queuedIds().length > 0) (await import("./queue-limits.js")).refreshQueueLimits(baton);
}

/** A worker that was started from a half-installed program dies before it begins. That is no fault of its task. */
function requeueAfterUpgrade({ store: { db, tasks, claims } }: Baton, claim: Claim): boolean {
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

export async function settle(baton: Baton): Promise<void> {
  await settleDeadClaims(baton);
  dispatch(baton);
}

/** Settles periodically while `activity` lasts, so that a follower never waits on a dead worker. */
export async function settlingDuring<T>(baton: Baton, activity: () => Promise<T>): Promise<T> {
  let round = Promise.resolve();
  const timer = setInterval(() => {
    round = round.then(() => settle(baton)).catch((error) => void logFault(baton.home, error));
  }, SETTLE_EVERY_MS);
  try {
    return await activity();
  } finally {
    clearInterval(timer);
    await round;
  }
}
