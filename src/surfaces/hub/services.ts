import { setTimeout as delay } from "node:timers/promises";
import type { Configuration } from "../../config/load.js";
import { messageOf } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { configurationFor } from "../../engine/configuration.js";
import { IMPORTED_UP_TO, NOTIFIED_UP_TO } from "../../engine/storage.js";
import { PLACEMENTS } from "../../features/nodes/storage.js";

const RETRY_MS = 3000;
const RECHECK_MS = 60_000;

export interface ServiceContext {
  context: ActionContext;
  configuration: Configuration;
  /** Says what is wrong, for the log and `baton doctor`, or that nothing is. */
  report(problem: string | undefined): void;
}

/** A part of the hub. It runs until the context's signal aborts, and its failure leaves the others running. */
export type Service = (service: ServiceContext) => Promise<void>;

/** Loads nothing of NATS until a run is to go to a node. */
export async function serveNodes({ context: { app, signal, cwd, configFile }, report }: ServiceContext): Promise<void> {
  const { db, tasks } = app.store;
  const isNeeded = (): boolean => tasks.runsAway().length > 0 || app.store.collection(PLACEMENTS).entries().length > 0;
  await db.changes.until(isNeeded, signal);
  const settings = () => configurationFor(app, { repo: cwd, configFile }).settings.nodes;
  await (await import("../../features/nodes/coordinator.js")).coordinateNodes({ app, signal, settings, report });
}

/** Loads nothing of the forges until a task has a pull request. */
export async function pollPullRequests({ context: { app, signal }, report }: ServiceContext): Promise<void> {
  const { db, log, tasks } = app.store;
  let seen: number | undefined;
  await db.changes.until(() => {
    const since = seen;
    seen = log.lastSeq();
    if (since === undefined) return tasks.openWith("$.pullRequest.number", 1).length > 0;
    return log.changedTasks(since).some((id) => tasks.find(id)?.pullRequest);
  }, signal);
  const { Poller } = await import("../../features/pull-requests/poller.js");
  await new Poller(app, signal, report).run();
}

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
  const cursors = app.store.collection(NOTIFIED_UP_TO);
  let [cursor, checkedAt] = [cursors.get(channel) ?? log.lastSeq(), -RECHECK_MS];
  let isBehind = false;
  const hasNews = (task: number): boolean => {
    const importedUpTo = app.store.collection(IMPORTED_UP_TO).get(task);
    return importedUpTo === undefined || log.cursorBack(task, 0) > importedUpTo;
  };
  cursors.set(channel, cursor);
  while (!signal.aborted) {
    const isDue = (): boolean => performance.now() - checkedAt > RECHECK_MS;
    const seq = await db.changes.until(() => (isDue() || log.changedTasks(cursor).length > 0) && log.lastSeq(), signal);
    const waiting = isDue() ? tasks.inStates(["needs_you"]).map(({ id }) => id) : [];
    try {
      for (const task of new Set([...log.changedTasks(cursor), ...waiting])) if (hasNews(task)) await tell(task);
      if (seq !== cursor) db.write(() => cursors.set(channel, seq), { durable: false });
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
