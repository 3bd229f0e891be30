import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { ROOT } from "../support/environment.js";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { say, shell, write } from "../support/model/replies.js";
import { createNamespace } from "../support/namespaces.js";
import { createWorld, latch, present } from "../support/world.js";

async function withSmallDisk() {
  const { cli, run } = await createNamespace("mount");
  const world = await createWorld({ agents: [], cli });
  const home = world.env.BATON_HOME;
  mkdirSync(home);
  run(`mount -t tmpfs -o size=16m none ${home}`);
  return { ...world, home, run };
}

test("a disk that fills during a run is named as the cause, and the task goes on once there is room", async () => {
  const { baton, json, model, home, run, wait, read } = await withSmallDisk();
  const full = latch();
  model.script(write("a.txt", "kept"), () => full.opened.then(() => say("x ".repeat(400_000))));
  await json("new", "Write a", "--agent", "builtin");
  await expect.poll(() => model.requests.length).toBe(2);
  await json("note", 1, "Before");
  run(`cat /dev/zero > ${home}/filler; true`);
  expect(await baton("note", 1, "y".repeat(100_000))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("The disk is full"),
  });
  const { pid } = (await json("open", 1)).runs[0];
  full.open();
  await expect.poll(() => present("/proc", `${pid}/cwd`)).toEqual([]);
  expect((await baton("open", 1)).stderr).toContain("The disk is full");

  run(`rm ${home}/filler`);
  expect(await wait()).toMatchObject({ state: "failed", notes: [{ text: "Before" }] });
  model.script(say("Done."));
  await json("rerun", 1, "--wait");
  await json("accept", 1);
  expect([read("a.txt"), (await json("audit", "verify")).intact]).toEqual(["kept", true]);
});

test("a read-only home is named as the cause, and nothing is lost", async () => {
  const { baton, json, model, home, run, repo } = await withSmallDisk();
  model.script(write("a.txt", "kept"), say("Done."));
  await json("new", "Write a", "--agent", "builtin", "--wait");
  run(`mount -o remount,bind,ro ${home}`);
  for (const args of [["note", 1, "No"], ["accept", 1], ["new", "More"], ["ui"]])
    expect(await baton(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(`${home} is writable`) });
  expect(present(repo, "a.txt")).toEqual([]);
  run(`mount -o remount,bind,rw ${home}`);
  expect(await json("accept", 1)).toMatchObject({ state: "done", notes: [] });
});

test("a clock that jumps a year each way times nothing out, and leaves the order of events alone", async () => {
  const world = await createWorld({ agents: [] });
  const jump = (years) => writeFiles(world.folder, { offset: String(years * 365 * 86_400_000) });
  Object.assign(world.env, {
    NODE_OPTIONS: `--require ${join(ROOT, "test/support/clock.cjs")}`,
    CLOCK_OFFSET: join(world.folder, "offset"),
  });
  const after = (years, reply) => () => [jump(years), reply][1];
  jump(0);
  world.model.script(after(1, shell("mkdir old; sleep 1")), after(-1, shell("rm -rf old ~/stale")), say("Done."));
  await world.json("new", "Go", "--agent", "builtin");
  const { state, runs } = await world.answerAll("allow");
  expect([state, runs.length, runs[0].endedAt < runs[0].startedAt]).toEqual(["ready", 1, true]);
  expect((await world.baton("open", 1)).stdout).not.toMatch(/ -\d/);
  expect((await world.json("audit", "verify")).intact).toBe(true);
});

test("an accept that is killed while git moves the branch is recorded as it turned out", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo a > a.txt");
  const realGit = which.sync("git");
  const slowGit = `case "$*" in *--ff-only*) touch ${world.folder}/merging; sleep 2;; esac; exec ${realGit} "$@"`;
  world.program("git", slowGit);
  const accepting = world.baton("accept", 1);
  await expect.poll(() => present(world.folder, "merging")).toEqual(["merging"]);
  accepting.child.kill("SIGKILL");
  await accepting;
  expect((await world.open()).ending).toMatchObject({ how: "accepted", commit: git(world.repo, "rev-parse", "main") });
});

test.for([
  ["is refused first", false, "the change needs"],
  ["is rolled back if it fills half-way", true, "Nothing was changed"],
])("an accept that the checkout's disk cannot take %s", async ([, fillsLate, message]) => {
  const { cli, run } = await createNamespace("mount");
  const world = await createWorld({ agents: [], cli });
  const names = [1, 2, 3, 4, 5, 6].map((it) => `data/${it}.txt`);
  commitFiles(world.repo, Object.fromEntries(names.map((name) => [name, `${name}\n`])));
  await world.scripted("for file in data/*; do head -c 1000000 /dev/urandom >> $file; done");
  // The objects stay on the large disk, so only the user's files run out of room.
  const { repo, folder } = world;
  run(`mv ${repo} ${folder}/large; mkdir ${repo}; mount -t tmpfs -o size=${fillsLate ? "9m" : "2500k"} none ${repo}
    cp -a ${folder}/large/* ${repo}; mkdir ${repo}/.git; mount --bind ${folder}/large/.git ${repo}/.git`);
  const fill = `head -c 6000000 /dev/zero > ${repo}/filler`;
  if (fillsLate) world.program("git", `case "$*" in *--ff-only*) ${fill};; esac; exec ${which.sync("git")} "$@"`);

  expect(await world.baton("accept", 1)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(String(run(`cd ${repo}; cat data/*; git status --porcelain -uno`))).toBe(`${names.join("\n")}\n`);
  expect((await world.open()).state).toBe("ready");
});
