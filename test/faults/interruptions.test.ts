import { cpSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import which from "which";
import { isAlive } from "../../src/system/process-table.js";
import { ROOT } from "../support/environment.js";
import { git, writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";
import { createWorld, present } from "../support/world.js";

const UNTIL_TOLD = "touch started; until [ -e go ]; do echo busy; sleep 0.1; done";

const hasStarted = ({ workspace }) => expect.poll(() => present(workspace, "started")).toHaveLength(1);
const letGo = ({ workspace }) => writeFiles(workspace, { go: "" });

test("the time for which a worker is stopped counts towards no timeout", async () => {
  const world = await createWorld({ agents: [], settings: { timeouts: { idleSeconds: 3 } } });
  world.scriptAgent(UNTIL_TOLD);
  const task = await world.json("new", "Talk", "--agent", "script");
  await hasStarted(task);
  const { pid } = world.claims()[0].owner;
  process.kill(pid, "SIGSTOP");
  // The passing of time is the input here.
  await delay(3500);
  process.kill(pid, "SIGCONT");
  letGo(task);
  expect(await world.wait()).toMatchObject({ state: "ready", failure: null });
});

test("during an upgrade a run goes on to its end, and queued tasks wait for the program to be whole", async () => {
  const install = scratchFolder();
  const [dist, away] = [join(install, "dist"), join(install, "away")];
  cpSync(join(ROOT, "dist"), dist, { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(install, "node_modules"));
  const world = await createWorld({ agents: [], settings: { maxParallel: 1 }, cli: join(dist, "cli.js") });
  world.scriptAgent(UNTIL_TOLD);
  const tasks = [];
  for (const text of ["One", "Two", "Three"])
    tasks.push(await world.json("new", text, "--agent", "script", "--check", "test -e go"));
  // Any command would start what is queued.
  const states = () => world.withDatabase((db) => db.prepare("SELECT state FROM tasks ORDER BY id").pluck().all());
  await hasStarted(tasks[0]);

  renameSync(dist, away);
  letGo(tasks[0]);
  await expect.poll(states).toEqual(["ready", "queued", "queued"]);
  renameSync(away, dist);
  await hasStarted(tasks[1]);

  // Half installed: a worker can be started, but dies at once.
  renameSync(join(dist, "chunks.txt"), away);
  letGo(tasks[1]);
  await expect.poll(() => world.claims().map(({ task, owner }) => [task, isAlive(owner)])).toEqual([[3, false]]);
  renameSync(away, join(dist, "chunks.txt"));
  await world.json("list");
  await hasStarted(tasks[2]);
  letGo(tasks[2]);
  expect(await world.wait(3)).toMatchObject({ state: "ready", runs: [{ checks: [{ passed: true }] }] });
});

/** A ready task whose accept hangs in the git call that moves the branch, until `finish`. */
async function withSlowAccept() {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo a > a.txt");
  const hang = `cd ${world.folder}; touch merging; while [ -e merging ]; do sleep 0.1; done`;
  world.program("git", `case "$*" in *--ff-only*) (${hang});; esac; exec ${which.sync("git")} "$@"`);
  const isMerging = () => expect.poll(() => present(world.folder, "merging")).toHaveLength(1);
  return { ...world, isMerging, finish: () => rmSync(join(world.folder, "merging")) };
}

test("stop and close never kill a hub that is in the middle of an accept", async () => {
  const world = await withSlowAccept();
  const { origin, token } = await world.startHub();
  const { tree } = await world.open();
  const accepting = fetch(`${origin}/api/actions/accept`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify({ task: 1, tree }),
  });
  await world.isMerging();
  const refused = await Promise.all(
    ["stop", "close", "restore"].map((it) => world.baton(it, ...(it === "restore" ? [] : [1]))),
  );
  world.finish();
  expect(refused.map(({ stderr }) => stderr)).toEqual(
    ["can't be cut short", "can't be cut short", "in the middle of accept"].map((it) => expect.stringContaining(it)),
  );
  expect((await accepting).status).toBe(200);
  expect((await world.open()).ending).toMatchObject({ how: "accepted", commit: git(world.repo, "rev-parse", "main") });
  expect(isAlive(world.hub().process)).toBe(true);
});

test("a stop returns when the accept that it waits for is killed", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo a > a.txt");
  world.program(
    "git",
    `case "$*" in *commit-tree*) touch ${world.folder}/held; kill -STOP $PPID;; esac; exec ${which.sync("git")} "$@"`,
  );
  const accepting = world.baton("accept", 1);
  await expect.poll(() => present(world.folder, "held")).toHaveLength(1);
  world.program("git", `exec ${which.sync("git")} "$@"`);
  const stopping = world.baton("stop", 1);
  const isAsked = () =>
    world.withDatabase((db) => db.prepare("SELECT document ->> 'stopping' FROM tasks").pluck().get());
  await expect.poll(isAsked).toBe(1);
  accepting.child.kill("SIGKILL");
  expect((await stopping).code).toBe(0);
  expect(await world.json("accept", 1)).toMatchObject({ state: "done" });
});
