import { expect, test } from "vitest";
import { git } from "../support/files.js";
import { startGitLab } from "../support/forges/gitlab.js";
import { host } from "../support/forges/index.js";
import { createBacklog } from "./support.js";

test("--after holds no slot, starts from the landing, is told its result, and asks if that is closed", async () => {
  const { start, finish, call, wait, open, refusal, settle, briefOf, read } = await createBacklog({
    settings: { maxParallel: 1 },
  });
  await finish("echo one > one.txt");
  expect(await start("cp one.txt two.txt", { after: ["#1"] })).toMatchObject({ state: "queued", waitingFor: [1] });
  expect((await finish("echo x > x.txt")).state).toBe("ready");
  await start("true", { after: ["2,3"] });
  expect(await refusal("new", { request: "Later", after: [5] })).toContain("cycle");
  expect(await refusal("new", { request: "Later", after: [9] })).toContain("There is no task 9");
  expect((await settle(2, 4)).map(({ isBlocked }) => isBlocked)).toEqual([true, true]);

  await call("accept", { task: 1 });
  expect(read("two.txt", (await wait(2)).workspace)).toBe("one\n");
  expect(briefOf(2)).toMatch(
    /Task 1 came before this one, and has landed: Task 1\n\nIt changed one\.txt\.[\s\S]*I did task 1/,
  );

  await call("close", { task: 3 });
  expect((await open(4)).requests).toMatchObject([{ summary: "Task 3, which it depends on, was closed" }]);
  await call("reopen", { task: 3 });
  expect(await open(4)).toMatchObject({ state: "queued", requests: [], waitingFor: [2, 3] });
  await call("close", { task: 3 });
  expect(await call("allow", { task: 4 })).toMatchObject({ state: "queued", waitingFor: [2] });
  await call("stop", { task: 4 });
  await call("accept", { task: 2 });
  expect(await open(4)).toMatchObject({ state: "failed", runs: [] });
  await call("rerun", { task: 4 });
  expect(await wait(4)).toMatchObject({ state: "ready", runs: [{}] });
});

test("--on follows the task below when that is sent back and when it lands", async () => {
  const { start, finish, call, callAndWait, wait, refusal, read, log, repo } = await createBacklog();
  await start("echo one > one.txt");
  const { workspace } = await finish("cp one.txt two.txt", { on: 1, checks: ["test -s one.txt"] });
  expect((await call("diff", { task: 2 })).files).toMatchObject([{ path: "two.txt" }]);
  expect(await refusal("accept", { task: 2 })).toContain("stacked on task 1");

  await callAndWait("rerun", { task: 1, message: "DO: echo more >> one.txt" });
  expect(await wait(2)).toMatchObject({ state: "ready", on: 1, checkStatus: "passed", runs: [{}], conflictsWith: [] });
  expect(read("one.txt", workspace)).toBe("one\nmore\n");

  await callAndWait("rerun", { task: 1, message: "DO: echo theirs > two.txt" });
  expect((await wait(2)).runs).toMatchObject([{}, { role: "repair", outcome: "succeeded" }]);
  await call("diff", { task: 2 });
  await call("accept", { task: 1 });
  await call("accept", { task: 2 });
  expect([log(), read("two.txt"), git(repo, "show", "--format=", "--name-only")]).toEqual([
    ["Task 1", "Task 2"],
    "one\ntheirs\n",
    "two.txt",
  ]);
});

test("a stacked task can go on without the one below, whose change it then drops", async () => {
  const { start, finish, call, callAndWait, repo } = await createBacklog();
  await start("echo one > one.txt");
  await finish("echo two > two.txt", { on: 1 });
  await call("close", { task: 1 });
  expect(await callAndWait("allow", { task: 2 })).toMatchObject({ state: "ready", on: null });
  await call("accept", { task: 2 });
  expect(git(repo, "ls-files")).toBe("a.txt\ntwo.txt");
});

test("pull requests stack, and a merge on the forge starts what waits for it", async () => {
  const backlog = await createBacklog();
  const { start, finish, call, wait, refusal, read, folder, repo } = backlog;
  const forge = host(await startGitLab(folder), backlog);
  await start("echo one > one.txt", { pr: true });
  await finish("echo two > two.txt", { on: 1, pr: true });
  await start("cp one.txt three.txt", { after: [1] });
  const [below, above] = await forge.pulls();
  expect([above.base, forge.log(above.branch)]).toEqual([below.branch, ["Task 2", "Task 1", "Start"]]);
  expect(await refusal("pr-merge", { task: 2 })).toContain("stacked on task 1");

  await call("pr-merge", { task: 1 });
  expect(await wait(2)).toMatchObject({
    state: "in_review",
    on: null,
    pullRequest: { unpushed: false, problem: null },
  });
  expect((await forge.pulls())[1].base).toBe("main");
  expect(forge.hosting.git("diff", "--name-only", `main...${above.branch}`)).toBe("two.txt");
  expect(read("three.txt", (await wait(3)).workspace)).toBe("one\n");
  expect(git(repo, "log", "--format=%s")).toBe("Start");
});
