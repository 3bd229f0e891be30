import { existsSync } from "node:fs";
import { join } from "node:path";
import { parallelLimits, readMaxParallel } from "../../config/parallel.js";
import { BATON } from "../../core/events.js";
import type { Scheduling } from "../../core/task.js";
import type { App } from "../app.js";

/** Gives queued tasks the limits that the settings have now. While a file is missing or mistaken, they keep their own. */
export function refreshQueueLimits({ home, store: { db, tasks } }: App): void {
  const files = new Map<string, ReturnType<typeof readMaxParallel>>();
  function read(file: string): ReturnType<typeof readMaxParallel> {
    if (!files.has(file)) files.set(file, readMaxParallel(file));
    return files.get(file);
  }
  const outdated = (): [number, Scheduling][] =>
    tasks.inStates(["queued"]).flatMap(({ id, repo, configFile, assignment, scheduling }) => {
      // A node's limit is its number of slots.
      if (assignment || (configFile && !existsSync(configFile))) return [];
      const [user, project] = [read(configFile ?? home.config), read(join(repo, ".baton", "config.json"))];
      const parallel = user && project ? parallelLimits(user, project) : scheduling.parallel;
      const isSame = parallel.total === scheduling.parallel.total && parallel.repo === scheduling.parallel.repo;
      return isSame ? [] : [[id, { ...scheduling, parallel }]];
    });
  if (outdated().length === 0) return;
  db.write(() => {
    // Read again under the lock, so that older settings never replace newer ones.
    files.clear();
    for (const [id, scheduling] of outdated()) tasks.append(id, BATON, [{ type: "task.configured", scheduling }]);
  });
}
