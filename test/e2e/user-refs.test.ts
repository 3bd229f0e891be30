import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git } from "../support/files.js";
import { createWorld } from "../support/world.js";

const FILES = { "a.txt": "one\n", "b.txt": "two\n" };
const tipOf = (repo, branch) => git(repo, "rev-parse", branch);
const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

test("a branch of the user's that the agent checks out is moved by no check, rewind, accept or close", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, json } = world;
  git(repo, "switch", "-c", "wip");
  const wip = commitFiles(repo, { "wip.txt": "mine\n" }, "My work");
  git(repo, "switch", "main");

  await world.scripted("git checkout -q wip; echo x > a.txt", "--check", "touch report.xml");
  expect(tipOf(repo, "wip")).toBe(wip);
  await json("rewind", 1, "--run", 0);
  await json("rerun", 1, "--wait");
  await json("close", 1);
  await json("reopen", 1);
  await json("accept", 1);
  await json("gc");
  expect([tipOf(repo, "wip"), git(repo, "branch", "--format=%(refname:short)")]).toEqual([wip, "main\nwip"]);
});

test("accept refuses while its branch is being rebased in another worktree", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, folder } = world;
  await world.scripted("echo x > b.txt");
  git(repo, "switch", "-c", "other");
  commitFiles(repo, { "a.txt": "other\n" });
  const linked = join(folder, "linked");
  git(repo, "worktree", "add", linked, "main");
  const before = commitFiles(linked, { "a.txt": "main\n" });
  expect(() => git(linked, "rebase", "other")).toThrow();

  expect(await world.baton("accept", 1)).toMatchObject(refusal(`main is being rebased in ${linked}`));
  git(linked, "rebase", "--abort");
  expect([tipOf(repo, "main"), (await world.open()).state]).toEqual([before, "ready"]);
  await world.json("accept", 1);
  expect([world.read("b.txt", linked), git(linked, "status", "--porcelain")]).toEqual(["x\n", ""]);
});

test("a commit that the agent merged and the user then reverted stays reverted", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, json } = world;
  await world.scripted("echo x > a.txt; git commit -qam 'Change a'");
  commitFiles(repo, { "b.txt": "a mistake\n" });
  world.scriptAgent("git merge -q --no-edit main");
  await json("rerun", 1, "--wait");
  git(repo, "revert", "--no-edit", "HEAD");

  expect((await json("diff", 1)).files.map(({ path }) => path)).toEqual(["a.txt"]);
  await json("accept", 1);
  expect([world.read("a.txt"), world.read("b.txt")]).toEqual(["x\n", "two\n"]);
});

test("--pr publishes no unpushed commit, and overwrites nobody's", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, folder, baton } = world;
  const origin = join(folder, "origin.git");
  git(folder, "clone", "--bare", repo, origin);
  git(repo, "remote", "add", "origin", origin);
  git(repo, "fetch", "origin");
  world.program("gh", "cat > /dev/null; echo https://example.com/pull/7");
  commitFiles(repo, { "private.txt": "not yet\n" }, "Unpushed");

  const { branch } = await world.scripted("echo x > a.txt");
  await world.json("accept", 1, "--pr", "-m", "Change a");
  expect(git(origin, "log", "--format=%s", branch)).toBe("Change a\nStart");
  expect(git(origin, "ls-tree", "--name-only", branch)).toBe("a.txt\nb.txt");

  await world.scripted("echo more >> private.txt");
  expect(await baton("accept", 2, "--pr")).toMatchObject(refusal("builds on commits that origin does not have"));

  const colleague = git(
    repo,
    "commit-tree",
    `origin/${branch}^{tree}`,
    "-p",
    `origin/${branch}`,
    "-m",
    "A colleague's",
  );
  git(repo, "push", "origin", `${colleague}:refs/heads/${branch}`);
  git(repo, "fetch", "origin");
  await world.json("reopen", 1);
  expect(await baton("accept", 1, "--pr")).toMatchObject(refusal("Someone else has pushed"));
  expect(tipOf(origin, branch)).toBe(colleague);
});

test("a task follows a renamed branch, and --onto lands one whose branch was deleted", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, json, baton } = world;
  await world.scripted("echo x > a.txt");
  git(repo, "switch", "-c", "feature");
  commitFiles(repo, { "feature.txt": "dropped\n" });
  await world.scripted("echo y > b.txt");
  git(repo, "switch", "main");
  git(repo, "branch", "-D", "feature");
  git(repo, "branch", "-m", "main", "trunk");

  expect(await json("accept", 1)).toMatchObject({ target: "trunk" });
  expect(await baton("accept", 2)).toMatchObject(refusal("--onto BRANCH"));
  expect(await baton("accept", 2, "--onto", "trunc")).toMatchObject({ code: 2 });
  expect(await json("accept", 2, "--onto", "trunk")).toMatchObject({ target: "trunk" });
  expect(git(repo, "diff", "--name-only", "trunk~2")).toBe("a.txt\nb.txt");
});

test("a moved repository is named, and repo add there mends its tasks", async () => {
  const world = await createWorld({ files: FILES });
  const { workspace } = await world.scripted("echo x > a.txt");
  const cwd = join(world.folder, "moved here");
  renameSync(world.repo, cwd);
  const baton = (...args) => world.start(args, { cwd });

  for (const verb of ["accept", "diff"]) expect(await baton(verb, 1)).toMatchObject(refusal("baton repo add"));
  expect((await baton("repo", "add")).stdout).toContain("these tasks now use its new place: 1");
  expect(git(workspace, "status", "--porcelain")).toBe(" M a.txt");
  expect(await baton("rerun", 1, "--wait")).toMatchObject({ code: 0 });
  expect(await baton("accept", 1)).toMatchObject({ code: 0 });
  expect([world.read("a.txt", cwd), existsSync(world.repo)]).toEqual(["x\n", false]);
});

test("a worktree that is deleted in mid-run is named as the cause, and rerun rebuilds it", async () => {
  const world = await createWorld({ files: FILES });
  await world.scripted("echo first > a.txt", "--check", "true");
  world.scriptAgent('rm -rf "$PWD"');
  expect(await world.json("rerun", 1, "--wait")).toMatchObject({
    state: "failed",
    failure: { message: expect.stringContaining("was deleted while it worked") },
  });
  world.scriptAgent("echo second >> a.txt");
  await world.json("rerun", 1, "--wait");
  await world.json("accept", 1);
  expect([world.read("a.txt"), world.read("b.txt")]).toEqual(["first\nsecond\n", "two\n"]);
});

test("revert takes a landed task back with a new commit, and it can land again", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, json, baton } = world;
  await world.scripted("echo x > a.txt");
  await json("accept", 1, "-m", "Change a");
  commitFiles(repo, { "b.txt": "later\n" }, "Later");
  await json("gc");
  expect(await baton("reopen", 1)).toMatchObject(refusal("baton revert 1"));

  const { state, workspace, revertedBy } = await json("revert", 1);
  expect([state, revertedBy, world.read("a.txt", workspace)]).toEqual(["ready", tipOf(repo, "main"), "x\n"]);
  expect([world.read("a.txt"), world.read("b.txt")]).toEqual(["one\n", "later\n"]);
  expect((await baton("audit", 1)).stdout).toContain(`Reverted with ${revertedBy.slice(0, 10)}`);
  await json("accept", 1, "-m", "Again");
  expect(git(repo, "log", "--format=%s").split("\n")).toEqual([
    "Again",
    'Revert "Change a"',
    "Later",
    "Change a",
    "Start",
  ]);

  const tip = commitFiles(repo, { "a.txt": "built on it\n" });
  expect(await baton("revert", 1)).toMatchObject(refusal("later commits on main changed a.txt"));
  expect([tipOf(repo, "main"), (await world.open()).state]).toEqual([tip, "done"]);
});
