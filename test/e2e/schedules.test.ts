import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, writeFiles } from "../support/files.js";
import { createWorld } from "../support/world.js";

test("a schedule fires once for what it missed, never beside its last task, and closes a run that changed nothing", async () => {
  const world = await createWorld({ agents: [] });
  const { json, baton, folder, repo, env } = world;
  world.scriptAgent(`[ ! -e ${folder}/work ] || echo "$GREETING" > new.txt`);
  await world.startHub();
  await json("serve", "--stop");
  for (const cron of ["at noon", "every day at 9:30 2099"])
    expect((await baton("schedule", "add", cron, "Tidy")).stderr).toContain("is no cron expression");
  expect((await baton("schedule", "add", "@daily", "Tidy", "--timezone", "Mars/Base")).stderr).toContain(
    "is no time zone",
  );
  const added = await world.start(
    ["schedule", "add", "0 3 1 1 *", "Tidy", "--timezone", "asia/tokyo", "--agent", "script"],
    { env: { GREETING: "hello" } },
  );
  expect(added.stdout).toContain("baton serve --install");
  expect((await json("schedule", "list"))[0]).toMatchObject({
    timezone: "Asia/Tokyo",
    nextAt: expect.stringMatching(/-12-31T18:00:00/),
  });

  /** Only the hub is there to notice. */
  async function oversleep() {
    const row = "FROM repo_data WHERE topic = 'schedule'";
    world.withDatabase((db) =>
      db.exec("UPDATE repo_data SET value = json_set(value, '$.nextAt', 1) WHERE topic = 'schedule'"),
    );
    await expect
      .poll(() => world.withDatabase((db) => db.prepare(`SELECT value ->> 'nextAt' ${row}`).pluck().get()))
      .toBeGreaterThan(Date.now());
  }
  await oversleep();
  expect(await world.wait(1)).toMatchObject({ state: "done", ending: { how: "closed" }, schedule: 1, alert: null });

  writeFiles(folder, { work: "" });
  git(repo, "switch", "-c", "elsewhere");
  await oversleep();
  const { state, target, workspace } = await world.wait(2);
  expect([state, target, world.read("new.txt", workspace)]).toEqual(["ready", "main", "hello\n"]);
  await oversleep();
  expect((await json("schedule", "list"))[0].problem).toContain("2, is still open");
  expect((await baton("schedule", "run", 1)).code).toBe(1);
  expect(await json("list", "--all")).toHaveLength(2);

  expect(await json("schedule", "pause", 1)).toMatchObject({ paused: true, nextAt: null });
  await json("close", 2);
  expect((await json("schedule", "run", 1, "--wait")).id).toBe(3);
  expect((await json("schedule", "resume", 1)).paused).toBe(false);
  await json("schedule", "remove", 1);
  expect([await json("schedule"), readdirSync(join(env.BATON_HOME, "private/schedules"))]).toEqual([[], []]);
});
