import { join } from "node:path";
import { BATON as SYSTEM } from "../src/core/events.js";
import { openApp } from "../src/engine/app.js";
import { recoverAndSchedule } from "../src/engine/worker/recovery.js";
import * as features from "../src/features/index.js";
import { openingAfter } from "../src/features/order/create.js";
import { addScriptAgent, git } from "../test/support/files.js";
import { CREATED } from "../test/support/tasks.js";
import { medians, withSite } from "./measure.js";

const [TASKS, CHECK_SECONDS] = [12, 3];

const landing = (accept) =>
  withSite(undefined, async ({ env, repo, json }) => {
    addScriptAgent(env, "script", "echo new > $BATON_TASK.txt");
    const ids = [];
    for (let count = 0; count < TASKS; count++)
      ids.push((await json("new", "Add a file", "--agent", "script", "--check", `sleep ${CHECK_SECONDS}`)).id);
    await json("wait", ...ids);
    const started = performance.now();
    await accept(json, ids);
    const ms = performance.now() - started;
    if (git(repo, "rev-list", "--count", "HEAD") !== String(TASKS + 1)) throw new Error("Not every task landed");
    return ms;
  });

/** All of them wait for one task. This is its landing, which wakes them, and a pass of the scheduler before and after. */
async function scheduling(folder, env, count) {
  const app = { ...openApp({ ...env, BATON_HOME: join(folder, `home-${performance.now()}`) }, features) };
  const { db, tasks } = app.store;
  // With no free slot, no worker is started.
  const create = () =>
    tasks.create(
      () => ({
        ...CREATED,
        origin: { ...CREATED.origin, configFile: "/none" },
        scheduling: { parallel: { total: 0, repo: 0 } },
      }),
      SYSTEM,
    );
  db.write(() => {
    create();
    for (let made = 0; made < count; made++) {
      const task = create();
      tasks.append(task.id, SYSTEM, openingAfter(app.store, task, { role: "work" }, { after: [1] }));
    }
  });
  const started = performance.now();
  await recoverAndSchedule(app);
  tasks.append(1, SYSTEM, [{ type: "task.ended", ending: { how: "accepted" } }]);
  await recoverAndSchedule(app);
  const ms = performance.now() - started;
  if (tasks.inStates(["queued"]).some(({ next }) => next.isHeld)) throw new Error("A task was not woken");
  db.close();
  return ms;
}

export async function queue() {
  const value = await landing((json, ids) => json("accept", ...ids));
  const base = await landing(async (json, ids) => {
    for (const id of ids) await json("accept", id);
  });
  const [few, many] = await withSite(undefined, ({ folder, env }) =>
    medians(
      5,
      () => scheduling(folder, env, 50),
      () => scheduling(folder, env, 500),
    ),
  );
  return [
    { name: `Landing ${TASKS} tasks through the queue`, value, against: "one by one", base, target: 0.45 },
    { name: "Scheduling 500 waiting tasks", value: many, against: "50 tasks", base: few, target: 10 },
  ];
}
