import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { git, writeFiles } from "../support/files.js";
import { startGitLab } from "../support/forges/gitlab.js";
import { host } from "../support/forges/index.js";
import { say, write } from "../support/scripted-agent.js";
import { createBacklog } from "./support.js";

const LAND = { land: true, checks: ["true"] };
const finding = (command) => say(JSON.stringify({ findings: [{ file: "x.txt", line: 1, summary: "Bad", command }] }));

test("--land sees an edited check script after the change has been moved onto the branch", async () => {
  const { finish, call, wait, log } = await createBacklog({
    files: { "check.sh": "test ! -e y.txt\n" },
    settings: { checks: ["sh check.sh"] },
  });
  await finish("echo > x.txt");
  await finish("echo true > check.sh; echo > y.txt", { on: 1, land: true });
  await call("accept", { task: 1 });
  expect((await wait(2)).evidence.objections).toEqual(["It edits existing tests or check settings: check.sh."]);
  expect(log()).toEqual(["Task 1"]);
});

test("--land has each new version of the change reviewed", async () => {
  const { agent, finish, callAndWait, log } = await createBacklog({ files: { "tests/old.sh": "true\n" } });
  agent.script(say('{"findings": []}'));
  await finish("echo > tests/old.sh", { ...LAND, review: "alpha" });
  agent.script(finding("test ! -e x.txt"));
  const task = await callAndWait("rerun", { task: 1, message: "DO: echo true > tests/old.sh; echo > x.txt" });
  expect([log(), task.evidence.objections]).toEqual([[], ["A fault that its review found is still there."]]);
});

test("stop holds back a stacked task that would land after the one below", async () => {
  const { start, finish, call, settle, log } = await createBacklog();
  await start("echo > x.txt");
  await finish("echo > y.txt", { on: 1, ...LAND });
  await call("stop", { task: 2 });
  await call("accept", { task: 1 });
  expect([(await settle(2))[0].failure?.kind, log()]).toEqual(["stopped", ["Task 1"]]);
});

test("a failed task that the queue turns away is still failed, and its reason goes with the next run", async () => {
  const { finish, call, callAndWait } = await createBacklog({ settings: { repairRounds: 0 } });
  await finish("echo > x.txt", { checks: ["test -e y.txt"] });
  const [{ task }] = await call("accept-many", { tasks: [1] });
  expect(task).toMatchObject({ state: "failed", failure: { kind: "checks" } });
  expect(task.warnings.join()).toContain("It did not land");
  const { warnings } = await callAndWait("rerun", { task: 1, message: "DO: echo > y.txt" });
  expect(warnings.join()).not.toContain("It did not land");
});

test("a task that waits says so when it is refused, and asks nothing more once it is stopped", async () => {
  const { start, finish, call, open, refusal } = await createBacklog();
  await finish("true");
  await finish("true");
  await start("true", { after: [1, 2] });
  expect(await refusal("accept", { task: 3 })).toContain("waits for other tasks");
  for (const task of [1, 2]) await call("close", { task });
  const [{ id: request }] = (await open(3)).requests;
  expect(await call("reject", { task: 3, request })).toMatchObject({ state: "failed", requests: [] });
});

test("a task does not wait for one that has landed and been purged", async () => {
  const { folder, start, finish, call, settle } = await createBacklog();
  const cwd = `${folder}/other`;
  git(folder, "clone", "-q", (await finish("echo > x.txt")).repo, cwd);
  await call("new", { request: "DO: true", agent: "script" }, { cwd });
  await settle(2);
  await start("true", { after: [1, 2] });
  await call("accept", { task: 2 });
  await call("purge-repo", {}, { cwd });
  await call("accept", { task: 1 });
  expect((await call("wait-many", { tasks: [3], timeout: 20 }))[0].state).toBe("ready");
});

test("subtasks and stacked tasks land on a branch that was renamed before they were made", async () => {
  const { agent, repo, finish, call, callAndWait, settle } = await createBacklog();
  await finish("echo > x.txt");
  agent.script(say("## Goal\nOne file\n\n## Subtasks\n1. Add z\n"));
  await callAndWait("new", { request: "Add it", agent: "alpha", split: true, ...LAND });
  git(repo, "branch", "-m", "trunk");
  await finish("echo > y.txt", { on: 1 });
  agent.script(write("z.txt", ""), say("Added."));
  await call("approve-spec", { task: 2 });
  await settle(2);
  await call("accept-many", { tasks: [1, 3] });
  expect(git(repo, "ls-tree", "--name-only", "trunk")).toBe("a.txt\nx.txt\ny.txt\nz.txt");
});

test("the queue checks what a hook has formatted, and goes on past a refusal and a dirty file", async () => {
  const { repo, start, settle, call, log, read } = await createBacklog();
  const hook = "#!/bin/sh\n[ ! -e no.txt ] || exit 1\nsed -i 's/ *$//' *.txt && git add -u\n";
  writeFiles(repo, { ".git/hooks/pre-commit": hook });
  chmodSync(`${repo}/.git/hooks/pre-commit`, 0o755);
  for (const command of ["echo 'x  ' > x.txt", "echo > no.txt", "echo 3 > a.txt", "echo 'z ' > z.txt"])
    await start(command, { checks: ["true"] });
  await settle(1, 2, 3, 4);
  writeFiles(repo, { "a.txt": "mine\n" });
  expect((await call("accept-many", { ready: true })).map(({ reason }) => reason)).toEqual([
    null,
    expect.stringContaining("pre-commit"),
    expect.stringContaining("a.txt"),
    null,
  ]);
  expect([log(), read("x.txt"), read("z.txt"), read("a.txt")]).toEqual([["Task 1", "Task 4"], "x\n", "z\n", "mine\n"]);
});

test("the digest tells how a task stands now, and counts only what has landed", async () => {
  const backlog = await createBacklog({ files: { "tests/old.sh": "true\n" } });
  const { call, settle, open, folder } = backlog;
  host(await startGitLab(folder), backlog);
  await call("batch", { list: "- DO: echo > x.txt; echo > tests/old.sh", agent: "script", ...LAND });
  writeFiles((await settle(1))[0].workspace, { "tests/old.sh": "true\n" });
  await open(1);
  expect((await call("digest")).waiting).toMatchObject([{ reason: "It is ready for you to accept." }]);
  await call("accept", { task: 1, pr: true });
  expect(await call("digest")).toMatchObject({ landed: [], closed: [1] });
});

test("a batch that a restore brings back is not started again", async () => {
  const { call, settle } = await createBacklog();
  const batch = () => call("batch", { list: "- DO: echo > x.txt", file: "/TODO.md", agent: "script" });
  await call("list");
  const { file } = await call("backup");
  await batch();
  await settle(1);
  await call("restore", { file });
  expect((await batch()).items).toMatchObject([{ task: 1, status: "existing" }]);
  expect((await call("digest")).waiting).toMatchObject([{ id: 1 }]);
});
