import { statSync } from "node:fs";
import { type App, logError } from "../../engine/app.js";
import { explainError } from "../../engine/errors.js";
import { backUpDaily } from "../../store/backups.js";
import { databaseFile } from "../../store/damage.js";

/** Up to this size a backup takes too little time to be noticed. */
const QUICK_BYTES = 2 << 20;

/** A failure is logged and never stops the caller's work. `baton doctor` reports a backup that is overdue. */
export function backUpIfDue({ store, home, env, fault }: App, { onlyIfQuick = false } = {}): void {
  // A node holds only copies of another machine's tasks.
  if (fault || env.BATON_NODE) return;
  try {
    if (store.db.isLost() || !store.db.backups.isDue() || store.log.lastSeq() === 0) return;
    if (onlyIfQuick && statSync(databaseFile(home.private)).size > QUICK_BYTES) return;
    backUpDaily(store);
  } catch (error) {
    logError(home, `The daily backup failed. ${explainError(home, error)}`);
  }
}
