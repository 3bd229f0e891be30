import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { say } from "../support/scripted-agent.js";
import { createBacklog } from "./support.js";

const NOT_BOTH = "! { test -e x.txt && test -e y.txt; }";
const UNCONFINED = { sandbox: { checks: false } };

test("each lands in order on a tree that passed; one that conflicts or fails leaves, and the rest go on", async () => {
  const { folder, repo, start, settle, call, open, log, read } = await createBacklog({ settings: UNCONFINED });
  const checks = [
    `${NOT_BOTH} && git ls-files -co | sort | tr '\\n' ' ' >> ${folder}/passed && echo >> ${folder}/passed`,
  ];
  for (const command of ["echo 1 > a.txt", "echo > x.txt", "echo 3 > a.txt", "echo > y.txt", "echo > z.txt"])
    await start(command, { checks });
  await settle(1, 2, 3, 4, 5);
  expect((await call("list")).map(({ id, conflictsWith }) => [id, conflictsWith])).toEqual([
    [5, []],
    [4, []],
    [3, [1]],
    [2, []],
    [1, [3]],
  ]);

  const outcomes = await call("accept-many", { tasks: [2, 1, 3, 4, 5] });
  expect(outcomes.map(({ reason }) => reason)).toEqual([
    null,
    null,
    expect.stringContaining("conflicts with it in a.txt"),
    expect.stringContaining("checks fail on the merged files"),
    null,
  ]);
  expect(log()).toEqual(["Task 2", "Task 1", "Task 5"]);
  expect(read("passed", folder)).toContain("a.txt x.txt z.txt \n");
  expect(git(repo, "status", "--short")).toBe("");
  expect(await open(3)).toMatchObject({
    state: "ready",
    obstacle: { conflicts: ["a.txt"] },
    conflictsWith: [],
    conflictsWithBranch: true,
  });
});

test("checks run ahead in parallel, a stop takes a task out, and a commit by the user is checked with", async () => {
  const { folder, repo, start, settle, call, log, read } = await createBacklog({ settings: UNCONFINED });
  const gate = `[ ! -e ${folder}/hold ] || { touch ${folder}/began-$BATON_TASK; until [ -e ${folder}/go ]; do sleep 0.05; done; }; ls > ${folder}/saw-$BATON_TASK`;
  for (const name of ["x", "y", "z"]) await start(`echo > ${name}.txt`, { checks: [gate] });
  await settle(1, 2, 3);
  commitFiles(repo, { "first.txt": "" }, "Mine");
  writeFiles(folder, { hold: "" });
  await call("accept-many", { ready: true, detach: true });
  await expect.poll(() => [1, 2, 3].every((id) => existsSync(join(folder, `began-${id}`)))).toBe(true);
  expect((await call("list")).map(({ queueRank }) => queueRank)).toEqual([3, 2, 1]);

  await call("stop", { task: 2 });
  commitFiles(repo, { "second.txt": "" }, "Mine too");
  writeFiles((await call("open", { task: 3 })).workspace, { "z.txt": "too late" });
  writeFiles(folder, { go: "" });
  await settle(1, 3);
  await expect.poll(async () => (await call("open", { task: 3 })).warnings.join()).toContain("without those edits");
  expect(log()).toEqual(["Mine", "Mine too", "Task 1", "Task 3"]);
  expect(read("saw-3", folder)).toBe("a.txt\nfirst.txt\nsecond.txt\nx.txt\nz.txt\n");
});

test("the queue lands what was shown, with one slot, and a stack in its order", async () => {
  const { start, finish, call, log } = await createBacklog({ settings: { maxParallel: 1 } });
  await start("echo > x.txt");
  await finish("echo > y.txt", { on: 1 });
  const { workspace } = await finish("echo > z.txt");
  await call("diff", { task: 3 });
  writeFiles(workspace, { "z.txt": "edited" });
  const outcomes = await call("accept-many", { tasks: [3, 2, 1] });
  expect(outcomes[0].reason).toContain("changed since you saw them");
  expect(log()).toEqual(["Task 1", "Task 2"]);
});

test("--land sends a conflict back to its agent, and gives up on a failure after landRounds", async () => {
  const { folder, start, settle, log, read } = await createBacklog({
    files: { "a.txt": "a\n", "check.sh": NOT_BOTH },
    settings: { landRounds: 1 },
  });
  const together = `until [ -e ${folder}/1 -a -e ${folder}/2 -a -e ${folder}/3 -a -e ${folder}/4 ]; do sleep 0.05; done`;
  for (const command of ["echo 1 > a.txt", "echo 2 > a.txt", "echo > x.txt", "echo > y.txt"])
    await start(`${together}; ${command}`, { land: true, checks: ["sh check.sh"] });
  const tasks = await settle(1, 2, 3, 4);
  expect(log()).toHaveLength(3);
  expect(read("a.txt").split("\n").sort()).toEqual(["", "1", "2"]);
  expect(tasks.filter(({ state }) => state !== "done")).toMatchObject([{ failure: { kind: "checks" } }]);
});

test("--land needs evidence, and says what it lacks", async () => {
  const files = { "sum.sh": "echo 1\n", "tests/old.sh": "test -e sum.sh\n", "crlf.txt": "a\r\nb\r\nc\r\n" };
  const { finish, agent, refusal, call, callAndWait, log } = await createBacklog({ files });
  const checks = ["for t in tests/*; do sh $t || exit 1; done"];
  const objections = async (command, input) =>
    (await finish(command, { land: true, checks, ...input })).evidence.objections.join();
  expect(await objections("echo > x.txt", { checks: [] })).toContain("No check is set");
  expect(await objections("echo true > tests/old.sh")).toContain(
    "It edits existing tests or check settings: tests/old.sh",
  );
  expect(await objections("printf 'a\\nb\\nc\\n' > crlf.txt")).toContain("may have been damaged");
  agent.script(say(JSON.stringify({ findings: [{ file: "x.txt", line: 1, summary: "Bad", command: "false" }] })));
  expect(await objections("echo > x.txt", { review: "alpha" })).toContain("review found is still there");
  expect(log()).toEqual([]);

  const proved = await finish(`echo 'echo 2' > sum.sh; echo '[ $(sh sum.sh) = 2 ]' > tests/new.sh`, {
    land: true,
    checks,
  });
  expect(proved).toMatchObject({
    state: "done",
    evidence: { newTests: { files: ["tests/new.sh"], withoutChange: "failed" } },
  });
  const idle = await finish("echo > y.txt; echo true > tests/idle.sh", { land: true, checks });
  expect(idle.evidence.newTests.withoutChange).toBe("passed");

  await call("revert", { task: 6 });
  expect(await callAndWait("rerun", { task: 6 })).toMatchObject({ state: "ready", land: false });
  for (const as of ["remote", "mcp"]) {
    expect(await refusal("new", { request: "Work", land: true }, { as })).toContain("--land");
    expect(await refusal("batch", { list: "- Work", land: true }, { as })).toContain("--land");
  }
});

test("a ready task shows a conflict with its branch as soon as that has moved, and no longer once it is gone", async () => {
  const { repo, finish, call } = await createBacklog();
  await finish("echo 1 > a.txt");
  const shown = async () => (await call("list"))[0].conflictsWithBranch;
  commitFiles(repo, { "other.txt": "" });
  expect(await shown()).toBe(false);
  commitFiles(repo, { "a.txt": "mine\n" });
  expect(await shown()).toBe(true);
  git(repo, "reset", "--hard", "HEAD^");
  expect(await shown()).toBe(false);
});
