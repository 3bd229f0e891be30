import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git } from "../support/files.js";
import { CLI, createWorld } from "../support/world.js";

const FILES = { "a.txt": "one\n", "b.txt": "two\n" };
const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
const lastChange = (repo, branch = "main") => git(repo, "diff", "--name-status", "--no-renames", `${branch}^`, branch);

async function startIn(world, cwd, script, ...options) {
  world.scriptAgent(script);
  const started = await world.start(["new", "Change", "--agent", "script", "--wait", "--json", ...options], { cwd });
  return JSON.parse(started.stdout);
}

test("a rename from before the task is not followed", async () => {
  const world = await createWorld({ files: FILES });
  const { repo } = world;
  git(repo, "branch", "wip");
  git(repo, "branch", "-m", "wip", "release");
  git(repo, "branch", "wip");
  await world.scripted("echo x > a.txt", "--base", "wip");
  git(repo, "branch", "-d", "wip");
  expect(await world.baton("accept", 1)).toMatchObject(refusal("The branch wip no longer exists"));
});

test("an --onto that meets a conflict says that the task now lands there, and how to go back", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, json, baton } = world;
  git(repo, "switch", "-c", "release");
  commitFiles(repo, { "a.txt": "release\n" });
  git(repo, "switch", "main");
  await world.scripted("echo x > a.txt");
  const notice = "Task 1 now lands on release. To land it on main after all: baton accept 1 --onto main";
  expect(await baton("accept", 1, "--onto", "release")).toMatchObject(refusal(notice));

  world.scriptAgent("echo both > a.txt");
  const task = await json("rerun", 1, "--wait");
  expect(task).toMatchObject({ state: "ready", target: "release", warnings: expect.arrayContaining([notice]) });
  expect((await json("accept", 1)).warnings).not.toContain(notice);
  expect([git(repo, "show", "release:a.txt"), world.read("a.txt")]).toEqual(["both", "one\n"]);

  await world.scripted("echo y > a.txt");
  expect(await baton("accept", 2, "--onto", "release")).toMatchObject({ code: 1 });
  expect(await json("accept", 2, "--onto", "main")).toMatchObject({ state: "done", target: "main" });

  await world.scripted("echo z > b.txt", "--base", "release", "--check", "false");
  git(repo, "branch", "next", "release");
  expect(await baton("accept", 3, "--onto", "next")).toMatchObject(refusal("baton accept 3 --onto next --force"));
  expect((await world.open(3)).target).toBe("release");
});

test("repo add mends tasks whose linked worktree was moved, and then deleted", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, folder, json, baton } = world;
  const [first, second, third] = ["first", "second", "third"].map((name) => join(folder, name));
  await json("repo", "add", "--name", "app");
  git(repo, "worktree", "add", "-b", "feature", first);
  await json("repo", "add", first, "--name", "side");
  await startIn(world, first, "echo x > a.txt");
  await startIn(world, first, "echo y > b.txt");
  await startIn(world, first, "true", "--in-place", "--mode", "full-access");

  git(repo, "worktree", "move", first, second);
  expect(await json("repo", "add")).toMatchObject({ name: "app", mended: [1, 2, 3] });
  renameSync(second, third);
  expect(await json("repo", "add", third)).toMatchObject({ name: "side", mended: [1, 2, 3] });
  await json("accept", 1);
  expect(world.read("a.txt", third)).toBe("x\n");

  rmSync(third, { recursive: true });
  expect(await json("repo", "add")).toMatchObject({ name: "app", mended: [1, 2] });
  expect(await baton("accept", 2)).toMatchObject(refusal("git worktree prune"));
  git(repo, "worktree", "prune");
  await json("accept", 2);
  expect([lastChange(repo, "feature"), world.read("b.txt")]).toEqual(["M\tb.txt", "two\n"]);
  expect(await json("close", 3)).toMatchObject({ state: "done", repo: third });
});

test("repo add mends a task whose worktree was removed from a bare, shallow clone", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, folder, json } = world;
  const [bare, main, feature] = ["bare.git", "main", "feature"].map((name) => join(folder, name));
  commitFiles(repo, { "b.txt": "second\n" });
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  git(folder, "clone", "--bare", "--depth=1", ...identity, `file://${repo}`, bare);
  git(bare, "worktree", "add", main, "main");
  git(bare, "worktree", "add", "-b", "feature", feature);
  await startIn(world, feature, "echo x > a.txt");
  git(bare, "worktree", "remove", feature);

  expect((await json("repo", "add", main)).mended).toEqual([1]);
  await json("accept", 1, "--onto", "main");
  expect([world.read("a.txt", main), git(main, "status", "--porcelain")]).toEqual(["x\n", ""]);
});

test("repo add mends a moved repository when a fresh clone has its old path, and takes no task of the clone's", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, folder, json } = world;
  const moved = join(folder, "moved");
  await json("repo", "add", "--name", "app");
  const { workspace } = await world.scripted("echo x > a.txt");
  renameSync(repo, moved);
  git(folder, "clone", "--no-local", moved, repo);
  await world.scripted("echo y > b.txt");
  expect(await world.baton("accept", 1)).toMatchObject({ code: 1 });

  expect((await json("repo", "add")).mended).toEqual([]);
  expect(await json("repo", "add", moved)).toMatchObject({ name: "moved", mended: [1] });
  expect(git(workspace, "status", "--porcelain")).toBe(" M a.txt");
  await json("accept", 1);
  expect([world.read("a.txt", moved), world.read("a.txt")]).toEqual(["x\n", "one\n"]);
  expect((await json("repo", "info", "app")).tasks).toMatchObject({ ready: 1, done: 0 });
});

test("the checkout follows through a symbolic branch, whatever the user's merge settings", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, json } = world;
  git(repo, "switch", "-c", "master");
  await world.scripted("echo x > a.txt");
  git(repo, "switch", "main");
  git(repo, "symbolic-ref", "refs/heads/master", "refs/heads/main");
  expect((await world.scripted("echo y > b.txt", "--base", "master")).target).toBe("main");
  git(repo, "config", "merge.verifySignatures", "true");
  git(repo, "config", "pull.twohead", "ours");
  git(repo, "config", "branch.main.mergeOptions", "--no-ff --no-commit --squash --strategy=ours");

  await json("accept", 1, "-m", "First");
  git(repo, "symbolic-ref", "HEAD", "refs/heads/master");
  await json("accept", 2, "-m", "Second");
  expect([world.read("a.txt"), world.read("b.txt"), git(repo, "status", "--porcelain")]).toEqual(["x\n", "y\n", ""]);
  expect(git(repo, "log", "--format=%s", "main")).toBe("Second\nFirst\nStart");
});

test("merge=ours keeps the branch's version, as when git merges the task into it", async () => {
  const world = await createWorld({ files: { ...FILES, ".gitattributes": "a.txt merge=ours\n" } });
  git(world.repo, "config", "merge.ours.driver", "true");
  await world.scripted("echo agent > a.txt; echo agent > b.txt");
  commitFiles(world.repo, { "a.txt": "person\n" });
  await world.json("accept", 1);
  expect([world.read("a.txt"), world.read("b.txt")]).toEqual(["person\n", "agent\n"]);
});

test("--pr says to push first when a check fails only for want of an unpushed commit", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, folder } = world;
  git(folder, "clone", "--bare", repo, "origin.git");
  git(repo, "remote", "add", "origin", join(folder, "origin.git"));
  world.program("gh", "cat > /dev/null; echo https://example.com/pull/7");
  commitFiles(repo, { "helper.sh": "true\n" });
  await world.scripted("echo '. ./helper.sh' > main.sh", "--check", "sh main.sh");

  expect(await world.baton("accept", 1, "--pr")).toMatchObject(refusal("Push main first"));
  expect((await world.open()).obstacle).toBeNull();
  git(repo, "push", "origin", "main");
  expect((await world.json("accept", 1, "--pr")).state).toBe("done");
});

test("accept -- PATH lands and checks only those paths, and the task keeps the rest", async () => {
  const world = await createWorld({ files: { ...FILES, "docs/old.md": "old\n", "c.txt": "three\n" } });
  const { repo, json, baton } = world;
  const script = "echo x > a.txt; echo y > b.txt; rm docs/old.md; echo new > docs/new.md; git commit -qam Work";
  const { workspace } = await world.scripted(script, "--check", "grep one a.txt || grep y b.txt");
  const rest = async () => (await json("diff", 1)).files.map(({ path }) => path);

  expect(await baton("accept", 1, "--", "a.txt")).toMatchObject(refusal("ran without the rest of the change"));
  expect(await baton("accept", 1, "--", "b.txt", "c.txt")).toMatchObject(refusal("does not change c.txt"));
  expect(await baton("accept", 1, "b.txt")).toMatchObject({ code: 2 });
  expect([git(repo, "log", "--format=%s"), (await world.open()).obstacle]).toEqual(["Start", null]);

  const first = await world.start(["accept", 1, "--json", "--", "."], { cwd: join(repo, "docs") });
  expect(JSON.parse(first.stdout)).toMatchObject({
    state: "ready",
    part: { commit: git(repo, "rev-parse", "main"), files: ["docs/new.md", "docs/old.md"] },
  });
  expect([lastChange(repo), await rest()]).toEqual(["A\tdocs/new.md\nD\tdocs/old.md", ["a.txt", "b.txt"]]);

  commitFiles(repo, { "c.txt": "later\n" });
  expect((await baton("accept", 1, "--", "b.txt")).stdout).toContain("Task 1 keeps the rest");
  expect([lastChange(repo), await rest()]).toEqual(["M\tb.txt", ["a.txt"]]);
  expect(git(workspace, "status", "--porcelain")).toBe(" M a.txt");

  commitFiles(repo, { "b.txt": "y, and more\n" });
  await json("rerun", 1, "--wait");
  await baton("accept", 1, "--", "a.txt");
  expect([(await world.open()).state, lastChange(repo), world.read("c.txt")]).toEqual(["done", "M\ta.txt", "later\n"]);
});

test("an accept of some paths that is killed as the branch moves still keeps the rest", async () => {
  const world = await createWorld({ files: { ...FILES, ".gitattributes": "a.txt filter=kill\n" } });
  const { repo, folder, json } = world;
  await world.scripted("echo x > a.txt; echo y > b.txt");
  // Git runs the filter as it updates the checkout.
  const pid = join(folder, "pid");
  git(repo, "config", "filter.kill.smudge", `if [ -f ${pid} ]; then kill -9 $(cat ${pid}); rm ${pid}; fi; cat`);
  await world.start(["-c", `echo $$ > ${pid}; exec "$0" accept 1 -- a.txt`, CLI], { program: "/bin/sh" });

  await expect.poll(async () => (await json("diff", 1)).files.map(({ path }) => path)).toEqual(["b.txt"]);
  expect([(await world.open()).state, lastChange(repo)]).toEqual(["ready", "M\ta.txt"]);
});
