import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProcess, isAlive } from "../../src/system/process-table.js";
import { writeFiles } from "../support/files.js";
import { say, shell } from "../support/model/replies.js";
import { createWorld, REAL_AGENTS } from "../support/world.js";

/** It ignores every polite signal, and has a child in another session. */
const STUBBORN =
  "trap '' INT TERM HUP; echo half > a.txt; setsid sleep 600 & echo $$ $! > pids; while :; do sleep 1; done";

async function startStubborn(world) {
  world.scriptAgent(STUBBORN);
  const { workspace } = await world.json("new", "Hang", "--agent", "script");
  const pids = () =>
    existsSync(join(workspace, "pids")) ? readFileSync(join(workspace, "pids"), "utf8").match(/\d+/g) : null;
  await expect.poll(pids).toHaveLength(2);
  const processes = pids().map((pid) => findProcess(Number(pid)));
  await expect.poll(() => world.claims()[0].processes.map(({ pid }) => pid)).toContain(processes[1].pid);
  return processes;
}

test("stop ends a hung agent and all its descendants, and keeps its files", async () => {
  const world = await createWorld();
  const processes = await startStubborn(world);
  expect(await world.json("stop", 1)).toMatchObject({
    state: "failed",
    runs: [{ pid: null, failure: { kind: "stopped" }, changedFiles: ["a.txt", "pids"] }],
  });
  expect(processes.filter(isAlive)).toEqual([]);
});

test("stop reaches a final state even when the worker itself is frozen", async () => {
  const world = await createWorld();
  const processes = await startStubborn(world);
  process.kill((await world.open()).runs[0].pid, "SIGSTOP");
  expect(await world.json("stop", 1)).toMatchObject({ state: "failed", failure: { kind: "stopped" } });
  expect(processes.filter(isAlive)).toEqual([]);
});

test("a killed worker shows as interrupted, leaves nothing running, and the desktop still hears", async () => {
  const world = await createWorld();
  const heard = join(world.folder, "heard");
  world.program("notify-send", `echo "$@" >> ${heard}`);
  const processes = await startStubborn(world);
  process.kill((await world.open()).runs[0].pid, "SIGKILL");
  expect(await world.wait()).toMatchObject({
    state: "failed",
    runs: [{ failure: { kind: "interrupted" }, changedFiles: ["a.txt", "pids"] }],
  });
  expect(processes.filter(isAlive)).toEqual([]);
  await expect.poll(() => existsSync(heard) && readFileSync(heard, "utf8")).toContain("Task 1 failed");
});

test.for(REAL_AGENTS)("stop ends the command that %s is running, and rerun resumes", async (agent) => {
  const world = await createWorld();
  world.model.script(shell("touch started; sleep 600; touch finished"));
  const { workspace } = await world.json("new", "Build it", "--agent", agent, "--mode", "full-access");
  await expect.poll(() => existsSync(join(workspace, "started"))).toBe(true);
  await expect.poll(() => world.claims()[0].processes.length).toBeGreaterThan(agent === "builtin" ? 1 : 2);
  const { processes } = world.claims()[0];
  expect(await world.json("stop", 1)).toMatchObject({
    failure: { kind: "stopped" },
    runs: [{ changedFiles: ["started"] }],
  });
  expect(processes.filter(isAlive)).toEqual([]);

  world.model.script(say("Carried on."));
  expect((await world.json("rerun", 1, "--wait")).runs[1]).toMatchObject({
    continuity: "resumed",
    result: "Carried on.",
  });
});

test.for([
  ["idleSeconds", "sleep 600"],
  ["runSeconds", "while :; do echo busy; sleep 0.1; done"],
])("timeouts.%s ends a run", async ([name, script]) => {
  const { scripted } = await createWorld({ settings: { timeouts: { [name]: 1 } } });
  expect((await scripted(script)).failure).toEqual({ kind: "timeout", message: expect.stringContaining(name) });
});

test("a check that hangs fails, with the reason", async () => {
  const { scripted } = await createWorld({ settings: { repairRounds: 0, timeouts: { checkSeconds: 1 } } });
  const { runs } = await scripted("true", "--check", "sleep 600");
  expect(runs).toMatchObject([{ checks: [{ passed: false, output: expect.stringContaining("checkSeconds") }] }]);
});

test("the queue honours maxParallel, and close never starts the task that it closes", async () => {
  const world = await createWorld({ settings: { maxParallel: 1 } });
  world.scriptAgent('grep -q Quick "$1" || sleep 600');
  const states = [];
  for (const text of ["Slow", "Never", "Quick"])
    states.push((await world.json("new", text, "--agent", "script")).state);
  expect(states).toEqual(["working", "queued", "queued"]);
  expect((await world.baton("wait", 3, "--timeout", 0.2)).code).toBe(4);

  expect(await world.json("close", 2)).toMatchObject({ state: "done", runs: [] });
  expect(await world.json("close", 1)).toMatchObject({ state: "done", runs: [{ failure: { kind: "stopped" } }] });
  expect(await world.wait(3)).toMatchObject({ state: "ready" });
  expect(await world.json("close", 1)).toMatchObject({ state: "done" });
  expect((await world.json("list")).map(({ id }) => id)).toEqual([3]);
});

test("waiting for a person frees the slot and pauses the timeouts", async () => {
  const world = await createWorld({ settings: { maxParallel: 1 } });
  world.scriptAgent("for i in 1 2 3 4 5 6 7 8 9; do echo busy; sleep 1; done");
  world.settings({ maxParallel: 1, timeouts: { idleSeconds: 8 } });
  world.model.script(shell("touch a.txt"), say("Done"));
  expect(await world.json("new", "First", "--agent", "claude", "--mode", "ask", "--wait")).toMatchObject({
    state: "needs_you",
  });
  expect(await world.json("new", "Second", "--agent", "script", "--wait")).toMatchObject({ state: "ready" });
  await world.json("allow", 1);
  expect(await world.wait()).toMatchObject({ state: "ready", runs: [{ changedFiles: ["a.txt"] }] });
});

test("Ctrl+C stops `baton run` in order", async () => {
  const world = await createWorld();
  world.scriptAgent("touch started; sleep 600");
  const running = world.start(["run", "Go", "--agent", "script", "--mode", "full-access"]);
  await expect.poll(() => existsSync(join(world.repo, "started"))).toBe(true);
  running.child.kill("SIGINT");
  expect((await running).code).toBe(1);
  expect(await world.open()).toMatchObject({ failure: { kind: "stopped" }, runs: [{ changedFiles: ["started"] }] });
});

test("queued tasks obey a raised maxParallel, yours or the project's, but not a file with a mistake", async () => {
  const world = await createWorld({ agents: [], settings: { maxParallel: 1 } });
  world.scriptAgent("sleep 600");
  for (const text of ["One", "Two", "Three"]) await world.json("new", text, "--agent", "script");
  const queued = async () => (await world.json("list", "--state", "queued")).map(({ id }) => id);
  await expect.poll(async () => (await world.open()).runs).toHaveLength(1);
  writeFiles(world.env.BATON_HOME, { "config.json": '{"maxParallel": 3' });
  expect(await queued()).toEqual([3, 2]);

  writeFiles(world.repo, { ".baton/config.json": '{"maxParallel": 2}' });
  world.settings({ maxParallel: 3 });
  // No command is needed.
  await expect.poll(world.claims).toHaveLength(2);
  expect(await queued()).toEqual([3]);
  writeFiles(world.repo, { ".baton/config.json": '{"maxParallel": 3}' });
  expect(await queued()).toEqual([]);
});
