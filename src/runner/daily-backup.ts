import { statSync } from "node:fs";
import { backUpDaily } from "../store/backups.js";
import { databaseFile } from "../store/damage.js";
import { explainFault } from "./faults.js";
import { type Baton, logFault } from "./installation.js";

/** Up to this size a backup takes too little time to be noticed. */
const QUICK_BYTES = 2 << 20;

/** A failure is logged and never stops the caller's work. `baton doctor` reports a backup that is overdue. */
export function backUpIfDue({ store, home, env, fault }: Baton, { onlyIfQuick = false } = {}): void {
  // A node holds only copies of another machine's tasks.
  if (fault || env.BATON_NODE) return;
  try {
    if (store.db.isLost() || !store.db.backups.isDue() || store.log.lastSeq() === 0) return;
    if (onlyIfQuick && statSync(databaseFile(home.private)).size > QUICK_BYTES) return;
    backUpDaily(store);
  } catch (error) {
    logFault(home, `The daily backup failed. ${explainFault(home, error)}`);
  }
}
