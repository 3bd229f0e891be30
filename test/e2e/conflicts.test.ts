import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { createWorld } from "../support/world.js";

const FILES = { "a.txt": "one\n", "b.txt": "two\n", "logo.bin": "\0base" };
const conflict = (text) => ({ state: "failed", failure: { kind: "conflict", message: expect.stringContaining(text) } });
const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

async function start(files = {}) {
  const world = await createWorld({ files: { ...FILES, ...files }, settings: { repairRounds: 0 } });
  async function rerun(script) {
    world.scriptAgent(script);
    return JSON.parse((await world.baton("rerun", 1, "--wait", "--json")).stdout);
  }
  return { ...world, rerun };
}

test.each(["-diff", "conflict-marker-size=32"])("markers count in a file with the attribute %s", async (attribute) => {
  const { scripted, rerun, repo, baton } = await start({ ".gitattributes": `a.txt ${attribute}\n` });
  await scripted("echo agent > a.txt; git commit -qam Mine");
  commitFiles(repo, { "a.txt": "person\n" });
  expect(await rerun("git merge main; git commit -qam Merge")).toMatchObject(conflict("markers remain in a.txt"));
  expect(await baton("accept", 1)).toMatchObject(refusal("markers remain in a.txt"));
});

test("a rebase that was unfinished is still undecided after a rewind or a reopen, and its commits are kept", async () => {
  const { scripted, rerun, repo, json, baton, read } = await start();
  const { workspace } = await scripted(String.raw`printf '\0agent' > logo.bin; git commit -qam One
    echo feature > f.txt; git add .; git commit -qm Two`);
  const tip = git(workspace, "rev-parse", "HEAD");
  commitFiles(repo, { "logo.bin": "\0person" });
  expect(await rerun("git rebase main; true")).toMatchObject(conflict("rebase is unfinished"));

  await json("close", 1);
  await json("reopen", 1);
  expect(read("git.baton-conflict", workspace)).toMatch(new RegExp(`side for logo.bin.*lead to ${tip}`, "s"));
  expect(await baton("accept", 1)).toMatchObject(refusal("git.baton-conflict"));

  expect(await json("rewind", 1, "--run", 1)).toMatchObject({ state: "ready" });
  expect(await json("rewind", 1, "--run", 2)).toMatchObject(conflict("git.baton-conflict"));
  expect(await rerun(`git checkout ${tip} -- f.txt; rm git.baton-conflict`)).toMatchObject({ state: "ready" });
  await json("accept", 1);
  expect([read("f.txt"), read("logo.bin")]).toEqual(["feature\n", "\0person"]);
});

test("git clean decides no conflict", async () => {
  const { scripted, rerun, repo, baton } = await start();
  await scripted(String.raw`printf '\0agent' > logo.bin`);
  commitFiles(repo, { "logo.bin": "\0person" });
  await baton("accept", 1);
  expect(await rerun("git clean -fdq")).toMatchObject(conflict("logo.bin.baton-conflict"));
});

test("a folder that was split, and a file that became a folder, each get a note that says so", async () => {
  const { scripted, rerun, repo, baton, read } = await start({ "d/1": "1111\n", "d/2": "2222\n" });
  const { workspace } = await scripted("echo 3 > d/3; echo file > docs");
  git(repo, "rm", "-rq", "d");
  commitFiles(repo, { "x/1": "1111\n", "y/2": "2222\n", "docs/index.md": "folder\n" });
  expect(await baton("accept", 1)).toMatchObject(refusal("conflicts with it"));
  expect(await rerun("true")).toMatchObject(conflict("d.baton-conflict"));
  expect(readdirSync(workspace).flatMap((it) => (it.endsWith(".baton-conflict") ? read(it, workspace) : []))).toEqual([
    expect.stringContaining("directory rename split"),
    expect.stringContaining("docs is a file in this task, but a folder or a link in main"),
  ]);
  await rerun("rm *.baton-conflict; mv docs~* docs/file; mv d/3 x/");
  await baton("accept", 1);
  expect([read("docs/file"), read("x/3")]).toEqual(["file\n", "3\n"]);
});

test("undoing a run that merged the branch in does not revert the user's commits", async () => {
  const { scripted, rerun, repo, json, read } = await start();
  await scripted("echo agent > a.txt; git commit -qam Mine");
  commitFiles(repo, { "b.txt": "person\n" });
  await rerun("git merge --no-edit main; echo more >> a.txt");
  for (const verb of ["undo", "redo", "undo"]) {
    await json(verb, 1);
    expect((await json("diff", 1)).files.map(({ path }) => path)).toEqual(["a.txt"]);
  }
  await json("accept", 1);
  expect([read("a.txt"), read("b.txt")]).toEqual(["agent\n", "person\n"]);
});

test.each(["stays on it", "leaves it"])("a task's branch is left to a user who commits there and %s", async (then) => {
  const { scripted, repo, json } = await start();
  const { workspace, branch } = await scripted("echo agent > a.txt");
  git(repo, "worktree", "remove", "--force", workspace);
  git(repo, "switch", "-q", branch);
  commitFiles(repo, { "mine.txt": "mine\n" });
  const tip = git(repo, "rev-parse", "HEAD");
  if (then === "leaves it") git(repo, "switch", "-q", "main");
  expect((await json("accept", 1)).warnings).toContainEqual(expect.stringContaining(`${branch} has been used outside`));
  expect([git(repo, "rev-parse", branch), git(repo, "show", "main:a.txt")]).toEqual([tip, "agent"]);
  expect(git(repo, "status", "--porcelain")).toBe("");
});

test("commits made by hand outlive closing twice", async () => {
  const { scripted, repo, json } = await start();
  const { workspace } = await scripted("echo agent > a.txt");
  commitFiles(workspace, { "mine.txt": "mine\n" });
  const mine = git(workspace, "rev-parse", "HEAD");
  for (const verb of ["close", "reopen", "close"]) await json(verb, 1);
  expect(git(repo, "for-each-ref", `--contains=${mine}`, "refs/baton/")).toContain("/final");
});

test("a worktree that was moved is neither rebuilt nor cut off from git", async () => {
  const { scripted, repo, folder, baton, json, read } = await start();
  const { workspace } = await scripted("echo agent > a.txt");
  const moved = join(folder, "moved");
  git(repo, "worktree", "move", workspace, moved);
  writeFiles(moved, { "hand.txt": "hand\n" });
  expect(await baton("accept", 1)).toMatchObject(refusal(`git worktree move ${moved} ${workspace}`));
  expect((await json("close", 1)).warnings).toContainEqual(expect.stringContaining("has been moved"));
  expect(existsSync(workspace)).toBe(false);
  git(repo, "worktree", "move", moved, workspace);
  await json("reopen", 1);
  await json("accept", 1);
  expect(read("hand.txt")).toBe("hand\n");
});
