import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, createRepository, git, writeProgram } from "../support/files.js";
import { CLI, createWorld } from "../support/world.js";

const FILES = { ".gitignore": "built\n", "packages/api/index.js": "one\n" };

async function withTask(settings = undefined, env = { DATABASE_URL: "mine", TERM: "old" }) {
  const world = await createWorld({ files: FILES, settings });
  world.scriptAgent("echo made > made.txt");
  await world.start(["new", "Go", "--agent", "script", "--wait"], { env });
  const { workspace } = await world.open();
  const inside = (...args) => world.start(args, { cwd: join(workspace, "packages/api") });
  return { ...world, workspace, inside };
}

test("path, exec, shell and edit lead into the task, with its variables and this terminal's", async () => {
  const { baton, start, workspace, folder } = await withTask();
  expect((await baton("path", 1)).stdout).toBe(`${workspace}\n`);
  const show = 'echo "$PWD $DATABASE_URL $TERM"';
  const env = { DATABASE_URL: "other", TERM: "new" };
  const expected = { code: 7, stdout: `${workspace} mine new\n` };
  expect(await start(["exec", 1, "--", "sh", "-c", `${show}; exit 7`], { env })).toMatchObject(expected);
  expect(await start(["shell", 1], { env, input: `${show}; exit 7` })).toMatchObject(expected);
  const editor = writeProgram(join(folder, "editor"), 'echo "$@"');
  expect((await start(["edit", 1], { env: { EDITOR: `${editor} -w` } })).stdout).toBe(`-w ${workspace}\n`);
  expect(await baton("edit", 1)).toMatchObject({ code: 2, stderr: expect.stringContaining("$EDITOR") });

  expect((await baton("exec", 1, "--", "echo", "--json", "--help")).stdout).toBe("--json --help\n");
  expect(JSON.parse((await baton("exec", 1, "--json", "--", "env")).stdout)).toEqual({
    task: 1,
    path: workspace,
    exitCode: 0,
  });
  expect(await baton("exec", 1, "--", "nothing")).toMatchObject({
    code: 127,
    stderr: expect.stringContaining("not found"),
  });
  expect((await baton("exec", 1, "--", "sh", "-c", "kill $$")).code).toBe(143);
  expect((await baton("exec", 1)).code).toBe(2);
});

test("a baton inside the shell is the person, and an ended task has no way in", async () => {
  const { start, baton, read } = await withTask();
  // The second command is in a folder that the first has removed.
  const { code, stdout } = await start(["shell", 1], { input: `${CLI} merge && ${CLI} list --all` });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/1 +done/)]);
  expect(read("made.txt")).toBe("made\n");
  expect(await baton("path", 1)).toMatchObject({ code: 1, stderr: expect.stringContaining("Task 1 was accepted") });
});

test("neither an agent nor the API is let in", async () => {
  const world = await withTask();
  const { runs } = await world.scripted(`${CLI} exec 1 -- env 2>&1; ${CLI} path 1 2>&1; true`);
  expect(runs[0].result).toMatch(/^"exec" is for the person.*\n"path" is for the person.*$/);
  const { origin, token } = await world.startHub();
  for (const name of ["path", "shell", "exec", "edit"]) {
    const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: '{"task":1}' };
    expect((await fetch(`${origin}/api/actions/${name}`, request)).status).toBe(404);
  }
});

test("a worktree that is deleted, in use or not yet made is ready first", async () => {
  const world = await withTask({ setup: "echo set up > built", maxParallel: 1 });
  const show = async (id, ...files) => (await world.baton("exec", id, "--", "cat", ...files)).stdout;
  rmSync(world.workspace, { recursive: true });
  expect(await show(1, "made.txt", "built")).toBe("made\nset up\n");

  const gate = join(world.folder, "gate");
  world.scriptAgent(`until test -e ${gate}; do sleep 0.05; done`);
  await world.json("new", "Slow", "--agent", "script");
  expect(await show(2, "built")).toBe("set up\n");
  expect(await world.json("new", "Queued", "--agent", "script")).toMatchObject({ state: "queued" });
  expect(await show(3, "built")).toBe("set up\n");
  writeFileSync(gate, "");
  expect(await world.wait(3)).toMatchObject({ state: "ready" });
});

test("inside a worktree the id may be left out, and a given one still counts", async () => {
  const { inside, scripted, baton, open, workspace } = await withTask();
  await scripted("true");
  for (const args of [["here"], [2, "there"], [404]]) expect((await inside("note", ...args)).code).toBe(0);
  const notes = async (id) => (await open(id)).notes.map(({ text }) => text);
  expect([await notes(1), await notes(2)]).toEqual([["here", "404"], ["there"]]);
  expect((await inside("diff")).stdout).toContain("+made");
  expect(JSON.parse((await inside("show", "--json")).stdout).id).toBe(1);
  expect(JSON.parse((await inside("open", 2, "--json")).stdout).id).toBe(2);
  expect((await inside("exec", "--", "cat", "made.txt")).stdout).toBe("made\n");
  expect((await inside("audit", "verify")).stdout).toContain("intact");
  expect((await inside("rerun", "--wait", "again")).stdout).toContain("ready");
  expect((await baton("-C", workspace, "path")).stdout).toBe(`${workspace}\n`);
  expect(JSON.parse((await baton("-C", workspace, "status", "--json")).stdout)).toHaveLength(2);

  expect(await inside("note")).toMatchObject({ code: 2, stderr: expect.stringContaining("argument 'note'") });
  expect(await baton("open")).toMatchObject({ code: 2, stderr: expect.stringContaining("argument 'id'") });
  expect((await baton("note", "text")).code).toBe(2);
  expect((await inside("close", "typo")).code).toBe(2);
});

test("a task started inside a worktree belongs to the real repository, and outlives its parent", async () => {
  const world = await withTask();
  const { workspace, repo, json } = world;
  const cwd = join(workspace, "packages/api/only-here");
  mkdirSync(cwd);
  writeFileSync(join(cwd, "note.txt"), "attached\n");
  world.scriptAgent('echo "$PWD $TOOLS" > child.txt');
  const env = { TOOLS: join(workspace, "tools") };
  await world.start(["new", "Child", "--agent", "script", "--attach", "note.txt", "--wait"], { cwd, env });
  await json("close", 1);
  const child = await json("rerun", 2, "--wait");
  expect(child).toMatchObject({ repo, state: "ready" });
  await json("accept", 2);
  expect(world.read("packages/api/child.txt")).toContain(`${child.workspace}/packages/api `);
  expect(world.read("packages/api/child.txt")).not.toContain(workspace);
  expect((await json("repo", "list")).map(({ path }) => path)).toEqual([repo]);
});

test("so does one started in a submodule there", async () => {
  const world = await createWorld();
  const library = createRepository(join(world.folder, "library"));
  git(world.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/lib");
  commitFiles(world.repo, { "a.txt": "a\n" });
  const { workspace } = await world.scripted("true");
  const run = async (...args) =>
    JSON.parse((await world.start([...args, "--json"], { cwd: join(workspace, "vendor/lib") })).stdout);
  expect(await run("open")).toMatchObject({ id: 1 });
  expect(await run("new", "Child", "--agent", "script", "--wait")).toMatchObject({ repo: world.repo });
});
