import type { ServiceContext } from "./service.js";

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
