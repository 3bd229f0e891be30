import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../core/errors.js";
import { IMPORTED_UP_TO, NOTIFIED_UP_TO } from "../../engine/storage.js";
import type { ServiceContext } from "./services.js";

const RETRY_MS = 3000;
const RECHECK_MS = 60_000;

/**
 * Calls `tell` for each task that has changed, and now and then for those that wait. The cursor is stored only after
 * that has worked, so what happens while the hub is away is told when it returns. `tell` must bear being repeated.
 */
export async function notifyOnChanges(
  { context: { app, signal }, report }: ServiceContext,
  channel: string,
  tell: (task: number) => Promise<void>,
): Promise<void> {
  const { db, log, tasks } = app.store;
  let [cursor, checkedAt] = [app.store.collection(NOTIFIED_UP_TO).get(channel) ?? log.lastSeq(), -RECHECK_MS];
  let isBehind = false;
  const hasNews = (task: number): boolean => {
    const importedUpTo = app.store.collection(IMPORTED_UP_TO).get(task);
    return importedUpTo === undefined || log.cursorBack(task, 0) > importedUpTo;
  };
  app.store.collection(NOTIFIED_UP_TO).set(channel, cursor);
  while (!signal.aborted) {
    const isDue = (): boolean => performance.now() - checkedAt > RECHECK_MS;
    const seq = await db.changes.until(() => (isDue() || log.changedTasks(cursor).length > 0) && log.lastSeq(), signal);
    const waiting = isDue() ? tasks.inStates(["needs_you"]).map(({ id }) => id) : [];
    try {
      for (const task of new Set([...log.changedTasks(cursor), ...waiting])) if (hasNews(task)) await tell(task);
      if (seq !== cursor) db.write(() => app.store.collection(NOTIFIED_UP_TO).set(channel, seq), { durable: false });
      [cursor, checkedAt] = [seq, isDue() ? performance.now() : checkedAt];
      if (isBehind) report(undefined);
      isBehind = false;
    } catch (error) {
      isBehind = true;
      report(`A notification is still to be delivered: ${messageOf(error)}`);
      await delay(RETRY_MS, undefined, { signal });
    }
  }
}
