import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { git, writeFiles } from "../support/files.js";
import { hang, say, write } from "../support/scripted-agent.js";

test("a task is closed and reopened, accepted with an edited message, reverted and cleaned up", async () => {
  const { agent, call, callAndWait, repo, read } = await createApp();
  agent.script(write("a.txt", "a"), say("Done."));
  await callAndWait("new", { request: "Add a" });
  expect(await call("close", { task: 1 })).toMatchObject({
    ending: { how: "closed" },
    keptAt: expect.stringContaining("refs/baton"),
  });
  await call("reopen", { task: 1 });
  expect(read("a.txt", (await call("path", { task: 1 })).path)).toBe("a");
  await call("message", { task: 1, message: "feat: a" });
  await call("accept", { task: 1 });
  expect(await call("revert", { task: 1 })).toMatchObject({
    state: "ready",
    revertedBy: git(repo, "rev-parse", "HEAD"),
  });
  expect([git(repo, "log", "-1", "--format=%s", "HEAD~"), git(repo, "ls-files")]).toEqual(["feat: a", "README.md"]);
  await call("close", { task: 1 });
  expect(await call("gc")).toEqual({ collected: [1], kept: [] });
});

test("files that changed after the diff was shown are refused, unless it was shown in mid-run", async () => {
  const { agent, call, callAndWait, refusal } = await createApp();
  agent.script(write("a.txt", "a"), hang(), write("b.txt", "b"), say("Done."));
  const { workspace } = await call("new", { request: "Add a" });
  await expect.poll(() => agent.heard).toHaveLength(1);
  await call("diff", { task: 1 });
  await call("stop", { task: 1 });
  await callAndWait("rerun", { task: 1 });
  const { tree } = await call("patch", { task: 1 });
  writeFiles(workspace, { "c.txt": "c" });
  expect(await refusal("accept", { task: 1, tree })).toContain("c.txt");
  expect(
    (await call("accept", { task: 1, paths: ["a.txt"], tree: (await call("diff", { task: 1 })).tree })).part.files,
  ).toEqual(["a.txt"]);
});

test("what a crash left of a worktree that was being deleted is not kept", async () => {
  const { agent, call, callAndWait } = await createApp();
  agent.script(write("a.txt", "a"), say("Done."));
  const { workspace } = await callAndWait("new", { request: "Add a" });
  writeFiles(`${workspace}.removed`, { "a.txt": "a" });
  expect((await call("close", { task: 1 })).warnings).toEqual([]);
  expect(readdirSync(dirname(workspace))).toEqual([]);
});

test("the last edit is undone and redone", async () => {
  const { agent, call, callAndWait, read } = await createApp({ files: { "a.txt": "old" } });
  agent.script(write("a.txt", "new"), say("Done."));
  const { workspace } = await callAndWait("new", { request: "Change a" });
  await call("undo", { task: 1 });
  expect([read("a.txt", workspace), await call("history", { task: 1 })]).toMatchObject([
    "old",
    [{ files: ["a.txt"], undone: true }],
  ]);
  await call("redo", { task: 1 });
  expect(read("a.txt", workspace)).toBe("new");
});
