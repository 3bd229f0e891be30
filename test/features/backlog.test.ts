// The main path of each feature for a backlog. test/backlog has the rest.

import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { commitFiles } from "../support/files.js";
import { say, write } from "../support/scripted-agent.js";

test("a list's items run in their order, land through the queue, and are in the digest", async () => {
  const { agent, call, read } = await createApp();
  agent.script(write("x.txt", "x"), say("Added x."), write("y.txt", "y"), say("Added y."));
  const list = "- [ ] Add x\n  - [ ] Add y\n";
  const { items } = await call("batch", {
    list,
    file: "/TODO.md",
    agent: "alpha",
    land: true,
    checks: ["true"],
  });
  expect(items).toMatchObject([{ task: 1 }, { task: 2, after: [0] }]);
  expect(await call("wait-many", { tasks: [1, 2] })).toMatchObject([{ state: "done" }, { state: "done" }]);
  expect([read("x.txt"), read("y.txt")]).toEqual(["x", "y"]);
  expect((await call("digest")).landed.map(({ id }) => id)).toEqual([1, 2]);
});

test("a spec is split into subtasks, and a ready one shows a conflict with its branch", async () => {
  const { agent, call, callAndWait, refusal, wait, repo } = await createApp({ settings: { maxParallel: 1 } });
  agent.script(say("## Goal\nTwo files\n\n## Subtasks\n1. Add x\n2. Add y (after 1)\n"));
  await callAndWait("new", { request: "Add both", agent: "alpha", split: true });
  agent.script(write("x.txt", "x"), say("Added x."));
  expect((await callAndWait("approve-spec", { task: 1 })).subtasks).toMatchObject([{ id: 2 }, { id: 3 }]);
  expect((await wait(2)).state).toBe("ready");
  expect(await refusal("rerun", { task: 1, checks: ["true"] })).toContain("Each subtask has its own");
  commitFiles(repo, { "x.txt": "mine" });
  const listed = await call("list");
  expect(listed.find(({ id }) => id === 2).conflictsWithBranch).toBe(true);
  expect(listed.find(({ id }) => id === 3).waitingFor).toEqual([2]);
});

test("a schedule is added, run at once, paused and removed", async () => {
  const { agent, call, callAndWait, refusal } = await createApp();
  expect(await refusal("add-schedule", { cron: "0 3 * * *", request: "Tidy", timezone: "Mars" })).toContain(
    "no time zone",
  );
  const added = await call("add-schedule", { cron: "0 3 * * *", request: "Tidy", timezone: "UTC" });
  expect(added).toMatchObject({ id: 1, nextAt: expect.stringContaining("T03:00:00") });
  agent.script(write("tidy.txt", ""), say("Tidied."));
  expect((await callAndWait("run-schedule", { schedule: 1 })).state).toBe("ready");
  expect(await call("pause-schedule", { schedule: 1 })).toMatchObject({ paused: true, lastTask: 1 });
  await call("remove-schedule", { schedule: 1 });
  expect(await call("schedules")).toEqual([]);
});
