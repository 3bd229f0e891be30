import type { Configuration } from "../../config/load.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { configurationFor } from "../../engine/configuration.js";
import { PLACEMENTS } from "../../features/nodes/storage.js";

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
  await db.changes.until(
    () => tasks.runsAway().length > 0 || app.store.collection(PLACEMENTS).entries().length > 0,
    signal,
  );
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
