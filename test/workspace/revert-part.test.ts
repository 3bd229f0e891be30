import { expect, onTestFinished, test } from "vitest";
import { openApp } from "../../src/engine/app.js";
import * as features from "../../src/features/index.js";
import { candidatesFor } from "../../src/surfaces/cli/candidates.js";
import { createApp } from "../support/app.js";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { startGitHub } from "../support/forges/github.js";
import { host } from "../support/forges/index.js";
import { hang } from "../support/scripted-agent.js";

/** A task that changes a.txt, renames old.txt and adds b.txt, and whose change to a.txt has landed. */
async function withPartLanded(input = {}) {
  const app = await createApp({ files: { "a.txt": "one\n", "old.txt": "moved\n" } });
  const { workspace } = await app.shellTask("echo x > a.txt; echo y > b.txt; mv old.txt new.txt");
  git(app.repo, "branch", "other");
  const { part } = await app.call("accept", { task: 1, paths: ["a.txt"], ...input });
  const change = async () => (await app.call("diff", { task: 1 })).files.map(({ path }) => path);
  return { ...app, workspace, part, change, revert: () => app.call("revert", { task: 1 }) };
}

test("each accept is reverted in turn, and the task has all its change again, with later edits", async () => {
  const { call, repo, read, refusal, workspace, part, change, revert } = await withPartLanded();
  commitFiles(repo, { "later.txt": "later\n" });
  await call("accept", { task: 1, paths: ["old.txt", "new.txt"] });
  await call("accept", { task: 1 });
  await revert();
  expect(await change()).toEqual(["b.txt"]);
  expect((await revert()).lastPart).toEqual({ branch: "main", commit: part.commit, files: ["a.txt"] });

  writeFiles(workspace, { "a.txt": "x, by hand\n" });
  expect(await revert()).toMatchObject({
    state: "ready",
    revertedBy: git(repo, "rev-parse", "main"),
    revertedPart: { branch: "main", files: ["a.txt"] },
  });
  expect([read("a.txt"), git(repo, "ls-files")]).toEqual(["one\n", "a.txt\nlater.txt\nold.txt"]);
  expect(await refusal("revert", { task: 1 })).toContain("has not landed");
  await change();
  await call("accept", { task: 1 });
  expect([read("a.txt"), git(repo, "ls-files")]).toEqual(["x, by hand\n", "a.txt\nb.txt\nlater.txt\nnew.txt"]);
});

test("a part comes back after the branch was merged in, and survives the next merge", async () => {
  const { call, repo, read, workspace, change, revert } = await withPartLanded();
  function mergeMain() {
    git(workspace, "add", "-A");
    git(workspace, "commit", "-m", "Work");
    git(workspace, "merge", "--no-edit", "main");
  }
  commitFiles(repo, { "later.txt": "later\n" });
  mergeMain();
  await revert();
  expect(await change()).toEqual(["a.txt", "b.txt", "new.txt", "old.txt"]);
  mergeMain();
  await call("accept", { task: 1 });
  expect([read("a.txt"), read("later.txt")]).toEqual(["x\n", "later\n"]);
});

test("a part that later commits build on stays, and one that git has reverted needs no commit", async () => {
  const { call, repo, refusal, part, change, revert } = await withPartLanded();
  const tip = commitFiles(repo, { "a.txt": "built on it\n" });
  expect(await refusal("revert", { task: 1 })).toContain("later commits on main changed a.txt");
  expect([git(repo, "rev-parse", "main"), await change()]).toEqual([tip, ["b.txt", "new.txt", "old.txt"]]);
  await call("close", { task: 1 });
  expect(await refusal("revert", { task: 1 })).toContain("first: baton reopen 1");
  await call("reopen", { task: 1 });
  git(repo, "revert", "--no-edit", tip, part.commit);
  expect((await revert()).revertedBy).toBeNull();
  expect(await change()).toEqual(["a.txt", "b.txt", "new.txt", "old.txt"]);
});

test("a part is reverted on the branch that it landed on", async () => {
  const { repo, revert } = await withPartLanded({ onto: "other" });
  expect((await revert()).revertedBy).toBe(git(repo, "rev-parse", "other"));
  expect([git(repo, "show", "other:a.txt"), git(repo, "rev-list", "--count", "main")]).toEqual(["one", "1"]);
});

test("a rewind to when the part had landed keeps it in the change", async () => {
  const { call, callAndWait, shellAgent, read, revert } = await withPartLanded();
  shellAgent("echo z > b.txt");
  await callAndWait("rerun", { task: 1 });
  await revert();
  await call("rewind", { task: 1, run: 2 });
  await call("accept", { task: 1 });
  expect([read("a.txt"), read("b.txt")]).toEqual(["x\n", "z\n"]);
});

test("Tab after revert offers the tasks that have landed, in whole or in part", async () => {
  const { env, call, shellTask, revert } = await withPartLanded();
  for (const name of ["open", "closed", "accepted"]) await shellTask(`echo > ${name}.txt`);
  await call("close", { task: 3 });
  await call("accept", { task: 4 });
  const app = openApp(env, features);
  onTestFinished(() => app.store.db.close());
  const offered = () => candidatesFor(["revert", ""], () => app).map(([id]) => id);
  expect(offered().sort()).toEqual(["1", "4"]);
  await revert();
  expect(offered()).toEqual(["4"]);
});

test("a part is not reverted during a run, a merge or an edit in the checkout, and is once they are over", async () => {
  const { call, agent, wait, repo, read, refusal, workspace, part, revert } = await withPartLanded();
  async function expectRefusal(cause) {
    expect(await refusal("revert", { task: 1 })).toContain(cause);
    expect([git(repo, "rev-parse", "main"), (await call("open", { task: 1 })).lastPart.commit]).toEqual([
      part.commit,
      part.commit,
    ]);
  }
  agent.script(hang());
  await call("rerun", { task: 1, agent: agent.id });
  await expectRefusal("is still at work");
  await call("stop", { task: 1 });
  await wait();

  writeFiles(repo, { "a.txt": "unsaved\n" });
  await expectRefusal("a.txt");
  expect(read("a.txt")).toBe("unsaved\n");
  git(repo, "checkout", "a.txt");

  git(repo, "switch", "other");
  commitFiles(repo, { "other.txt": "other\n" });
  git(repo, "switch", "main");
  git(workspace, "add", "-A");
  git(workspace, "commit", "-m", "Work");
  git(workspace, "merge", "--no-commit", "other");
  await expectRefusal("in the middle of a merge");
  git(workspace, "merge", "--abort");

  await revert();
  expect(read("a.txt")).toBe("one\n");
});

test("a part whose branch is gone is left to git", async () => {
  const { open, repo, refusal, part } = await withPartLanded({ onto: "other" });
  git(repo, "branch", "-D", "other");
  expect(await refusal("revert", { task: 1 })).toBe(
    `The branch other no longer exists. Where the change is now, run: git revert ${part.commit}`,
  );
  expect((await open()).lastPart.commit).toBe(part.commit);
});

test("a part that a pull request builds on stays", async () => {
  const app = await withPartLanded();
  host(await startGitHub(app.folder), app);
  await app.call("pr", { task: 1 });
  await app.wait();
  expect(await app.refusal("revert", { task: 1 })).toContain("has a pull request that builds on the part");
  expect(git(app.repo, "rev-parse", "main")).toBe(app.part.commit);
});
