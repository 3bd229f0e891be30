import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { createWorld, present } from "../support/world.js";

const FILES = { "a.txt": "one\n", "b.txt": "two\n", ".gitignore": "lib/\n*.log\n" };
const landed = (repo) => git(repo, "ls-tree", "-r", "--name-only", "main").split("\n");
const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

test("the files of a nested repository land, and its history is kept", async () => {
  const world = await createWorld({ files: FILES });
  const { workspace, warnings } = await world.scripted(`git init -q app; cd app; echo app > index.js; git add .
    git -c user.name=A -c user.email=a@example.com commit -qm Scaffold; echo notes > dev.log; cd ..
    rm b.txt; mkdir b.txt; echo inside > b.txt/old.log; git add -A 2>/dev/null`);
  expect(warnings).toContainEqual(expect.stringContaining("will not have app/.git"));
  expect((await world.json("accept", 1)).warnings).toContainEqual(expect.stringContaining("app/.git"));
  expect([world.read("app/index.js"), present(world.repo, "app/.git")]).toEqual(["app\n", []]);
  expect(git(join(workspace, "app"), "log", "--format=%s")).toBe("Scaffold");
  expect([world.read("app/dev.log", workspace), world.read("b.txt/old.log", workspace)]).toEqual([
    "notes\n",
    "inside\n",
  ]);
});

test("an ignored source file is named, counts for no check, and outlives close and gc", async () => {
  const world = await createWorld({ files: FILES, settings: { repairRounds: 0 } });
  const { json, baton } = world;
  const script = "mkdir -p src/lib; echo true > src/lib/util.sh; echo '. src/lib/util.sh' > main.sh";
  const task = await world.scripted(script, "--check", "sh main.sh");
  expect(task).toMatchObject({ state: "failed", checkStatus: "failed" });
  expect(task.checks[0].output).toContain("The commit will not have src/lib/util.sh");
  expect(await baton("accept", 1)).toMatchObject({ code: 1 });

  expect((await baton("close", 1)).stderr).toContain("src/lib/util.sh");
  expect(await json("gc")).toMatchObject({ kept: [{ task: 1 }] });
  expect(readdirSync(task.workspace, { recursive: true }).sort()).toEqual(["src", "src/lib", "src/lib/util.sh"]);

  await json("reopen", 1);
  world.scriptAgent("git add -f src/lib/util.sh");
  expect(await json("rerun", 1, "--wait")).toMatchObject({ state: "ready", checkStatus: "passed" });
  await json("accept", 1);
  expect([world.read("src/lib/util.sh"), existsSync(task.workspace)]).toEqual(["true\n", false]);
});

test("what a check made goes with the worktree, and gc --force deletes what was kept", async () => {
  const world = await createWorld({ files: FILES });
  const made = await world.scripted("echo x > a.txt", "--check", "echo ran > test.log");
  expect((await world.json("accept", 1)).warnings.join()).not.toContain("test.log");
  const kept = await world.scripted("echo notes > notes.log");
  await world.json("close", 2);
  expect([existsSync(made.workspace), world.read("notes.log", kept.workspace)]).toEqual([false, "notes\n"]);
  expect(await world.json("gc", "--force")).toMatchObject({ kept: [] });
  expect(existsSync(kept.workspace)).toBe(false);
});

test("a Latin-1 name, an edit outside a sparse cone and one hidden from the index all land", async () => {
  const world = await createWorld({ files: { ...FILES, "in/x.txt": "x\n", "out/y.txt": "y\n", "out/z.txt": "z\n" } });
  git(world.repo, "sparse-checkout", "set", "in");
  await world.scripted(String.raw`echo latin > "$(printf 'caf\351.txt')"; mkdir -p out; echo edited > out/y.txt
    git update-index --assume-unchanged a.txt; echo hidden > a.txt`);
  await world.json("accept", 1);
  expect(git(world.repo, "show", "--format=", "--name-status")).toBe('M\ta.txt\nA\t"caf\\351.txt"\nM\tout/y.txt');
  expect(readFileSync(Buffer.from(`${world.repo}/caf\xe9.txt`, "latin1"), "utf8")).toBe("latin\n");
});

test("a check result follows the files through rewinds and hand edits", async () => {
  const world = await createWorld({ files: FILES, settings: { repairRounds: 0 } });
  const { json } = world;
  const { workspace } = await world.scripted("echo good > a.txt", "--check", "grep good a.txt");
  world.scriptAgent("echo bad > a.txt");
  expect(await json("rerun", 1, "--wait")).toMatchObject({ state: "failed", checkStatus: "failed" });
  expect(await json("rewind", 1, "--run", 1)).toMatchObject({ state: "ready", checks: [{ passed: true }] });
  expect(await json("rewind", 1, "--run", 0)).toMatchObject({ checkStatus: "not_checked", checks: [] });
  expect(await json("rewind", 1, "--run", 2)).toMatchObject({ state: "failed", checkStatus: "failed" });
  await json("rewind", 1, "--run", 1);
  writeFiles(workspace, { "b.txt": "by hand\n" });
  expect((await world.baton("open", 1)).stdout).toMatch(/Checks\n +not checked/);
  expect(await json("list")).toMatchObject([{ checkStatus: "not_checked" }]);
});

test("accept refuses files that differ from the tree that was shown", async () => {
  const world = await createWorld({ files: FILES });
  const { json, baton, repo } = world;
  const { workspace, tree } = await world.scripted("echo x > a.txt");
  await baton("diff", 1);
  writeFiles(workspace, { "late.txt": "unseen\n" });
  for (const options of [[], ["--force"], ["--tree", tree]])
    expect(await baton("accept", 1, ...options)).toMatchObject(refusal("have changed since you saw them (late.txt)"));
  expect(landed(repo)).not.toContain("late.txt");

  const shown = await json("diff", 1);
  await baton("exec", 1, "--", "touch", "mine.txt");
  expect(await baton("accept", 1, "--tree", shown.tree)).toMatchObject(refusal("(mine.txt)"));
  await json("accept", 1);
  expect(landed(repo)).toEqual(expect.arrayContaining(["late.txt", "mine.txt"]));
});

test("a race's card is refused after a follow-up, and a candidate that fails changes nothing", async () => {
  const world = await createWorld({ files: FILES, settings: { repairRounds: 0 } });
  const { json, baton } = world;
  world.scriptAgent("echo good >> a.txt", "good");
  world.scriptAgent("echo bad > a.txt", "bad");
  const race = await json("race", "Change a", "--agents", "good,bad", "--check", "grep good a.txt", "--wait");
  const before = await json("rerun", 1, "Again", "--wait");

  expect(await baton("accept", 1, "--run", 1, "--tree", race.runs[0].tree)).toMatchObject(refusal("have changed"));
  expect(await baton("accept", 1, "--run", 2)).toMatchObject(refusal("Nothing was changed"));
  expect(await world.open()).toEqual({ ...before, updatedAt: expect.any(String) });
  await json("accept", 1);
  expect(world.read("a.txt")).toBe("one\ngood\ngood\n");
});

test.for([
  ["an unfinished merge", "", "merge is unfinished"],
  ["markers that it committed", "git commit -qam Merge", "Conflict markers remain in a.txt"],
])("with %s the task is not ready, and cannot be forced", async ([, then, cause]) => {
  const world = await createWorld({ files: FILES, settings: { repairRounds: 0 } });
  await world.scripted("echo agent > a.txt; git commit -qam Mine");
  const tip = commitFiles(world.repo, { "a.txt": "person\n" });
  world.scriptAgent(`git merge main; ${then || "true"}`);
  expect(await world.json("rerun", 1, "--wait")).toMatchObject({
    state: "failed",
    failure: { kind: "conflict", message: expect.stringContaining(cause) },
  });
  expect(await world.baton("accept", 1, "--force")).toMatchObject(refusal(cause));
  expect(git(world.repo, "rev-parse", "main")).toBe(tip);
});

test("a binary or a delete conflict stays open until someone chooses a side", async () => {
  const files = { "logo.bin": "\0base", "a.txt": "one\n", "b.txt": "two\n" };
  const world = await createWorld({ files, settings: { repairRounds: 0 } });
  const { repo, json, baton } = world;
  await world.scripted(String.raw`printf '\0agent' > logo.bin; echo edited > a.txt; rm b.txt`);
  git(repo, "rm", "a.txt");
  commitFiles(repo, { "logo.bin": "\0person", "b.txt": "edited\n" });
  expect(await baton("accept", 1)).toMatchObject(refusal("conflicts with it"));

  world.scriptAgent("true");
  expect((await json("rerun", 1, "--wait")).failure).toMatchObject({
    kind: "conflict",
    message: expect.stringContaining("read a.txt.baton-conflict, b.txt.baton-conflict, logo.bin.baton-conflict"),
  });
  expect(await baton("accept", 1, "--force")).toMatchObject({ code: 1 });

  world.scriptAgent("cp logo.bin.baton-theirs logo.bin; rm a.txt.baton-conflict b.txt");
  expect(await json("rerun", 1, "--wait")).toMatchObject({ state: "ready" });
  await json("accept", 1);
  expect([landed(repo), world.read("logo.bin")]).toEqual([["a.txt", "logo.bin"], "\0person"]);
});
