import { rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isAlive } from "../../src/system/process-table.js";
import { createWorld, present } from "../support/world.js";

const states = async ({ json }) => Object.fromEntries((await json("list", "--all")).map((it) => [it.id, it.state]));

test("an emptied database is noticed, and a restore brings back the tasks that are newer than the backup", async () => {
  const world = await createWorld({ agents: [] });
  const { baton, json, scripted } = world;
  await scripted("echo one > one.txt");
  await json("accept", 1);
  await scripted("echo two > two.txt");
  await json("note", 2, "Keep the API");
  await scripted("echo three > three.txt");
  await json("close", 3);
  world.scriptAgent("[ -e four.txt ] || { echo four > four.txt; sleep 600; }");
  const { workspace } = await json("new", "Hang", "--agent", "script");
  await expect.poll(() => present(workspace, "four.txt")).toHaveLength(1);
  await world.startHub();
  const [{ owner, processes }] = world.claims();
  const earlier = [owner, ...processes, world.hub().process];

  truncateSync(join(world.env.BATON_HOME, "private/baton.db"));
  for (const args of [["list"], ["new", "More"], ["accept", 2], ["backup"], ["doctor"]]) {
    const { code, stdout, stderr } = await baton(...args);
    expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/is empty.*baton restore/s)]);
  }

  expect(await json("restore")).toMatchObject({
    backup: { file: expect.stringContaining("daily") },
    updated: [1],
    recovered: [2, 3, 4],
    unknownWorktrees: [],
  });
  expect(earlier.filter(isAlive)).toEqual([]);
  expect(await states(world)).toEqual({ 1: "done", 2: "ready", 3: "done", 4: "failed" });
  expect(await json("audit")).toContainEqual(expect.objectContaining({ text: expect.stringMatching(/^Restored/) }));

  expect((await json("accept", 2)).notes).toMatchObject([{ text: "Keep the API" }]);
  await json("reopen", 3);
  await json("accept", 3);
  await json("rerun", 4, "--wait");
  await json("accept", 4);
  expect(present(world.repo, "one.txt", "two.txt", "three.txt", "four.txt")).toHaveLength(4);
  expect((await scripted("true")).id).toBe(5);
  expect((await json("audit", "verify")).intact).toBe(true);
});

test("a restore passes over a damaged backup, can be taken back, and changes nothing when it is refused", async () => {
  const world = await createWorld({ agents: [] });
  const { baton, json } = world;
  await world.scripted("echo a > a.txt");
  const [whole, damaged] = [(await json("backup")).file, (await json("backup")).file];
  truncateSync(damaged, 8192);
  await json("remember", "Use tabs");
  const memory = async () => (await baton("memory")).stdout;

  for (const file of [damaged, "README.md", "absent.db"]) expect((await baton("restore", file)).code).toBe(1);
  expect((await baton("backup", "README.md")).stderr).toContain("already exists");
  expect(await memory()).toContain("Use tabs");

  const { backup, passedOver, undo } = await json("restore");
  expect([backup.file, passedOver]).toEqual([whole, [expect.stringContaining(damaged)]]);
  expect(await memory()).not.toContain("Use tabs");
  expect((await baton("restore", undo)).stdout).toContain(`Restored ${undo}`);
  expect(await memory()).toContain("Use tabs");
  expect(await states(world)).toEqual({ 1: "ready" });
});

test("with the whole private folder gone, a backup kept elsewhere restores, and no worktree is touched", async () => {
  const world = await createWorld({ agents: [] });
  const { baton, json } = world;
  await world.scripted("echo a > a.txt");
  const { file } = await json("backup", "../kept.db");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const { workspace } = await world.scripted("echo b > b.txt");
  await json("close", 1);
  rmSync(join(world.env.BATON_HOME, "private"), { recursive: true });
  expect((await baton("list")).stderr).toContain("is missing");
  expect((await baton("restore")).stderr).toContain("There is no backup");

  expect(await json("restore", file)).toMatchObject({ updated: [1], unknownWorktrees: [workspace] });
  expect(await states(world)).toEqual({ 1: "done" });
  await json("reopen", 1);
  await json("accept", 1);
  expect(await json("restore", "--fresh")).toMatchObject({ backup: null, unknownWorktrees: [workspace] });
  await world.scripted("true");
  await json("gc");
  expect([await states(world), world.read("a.txt"), world.read("b.txt", workspace)]).toEqual([
    { 3: "ready" },
    "a\n",
    "b\n",
  ]);
});

test("an agent may neither back the store up nor restore it", async () => {
  const world = await createWorld({ agents: [] });
  for (const verb of ["backup", "restore"]) {
    const { stderr } = await world.start([verb], { env: { BATON_TASK: "1" } });
    expect(stderr).toContain("refused to an agent");
  }
});
