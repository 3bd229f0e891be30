import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/environment.js";
import { writeFiles } from "../support/files.js";
import { createWorld } from "../support/world.js";

const refusal = (code, text) => ({ code, stdout: "", stderr: expect.stringContaining(text) });

test("init writes the documents, proposes and trusts checks, and never overwrites", async () => {
  const world = await createWorld({
    files: { "package.json": '{"scripts":{"test":"true"}}', ".baton/Rules.md": "Mine" },
  });
  expect(await world.json("init")).toMatchObject({
    checks: ["npm test"],
    agents: [
      { id: "claude-code", available: true, version: "2.1.358", guard: "full" },
      { id: "codex", available: true, version: "0.177.3", guard: "partial" },
      { id: "gemini", available: false },
      { id: "builtin", available: true },
      { id: "deepseek-harness", available: false },
    ],
  });
  expect(readdirSync(join(world.repo, ".baton"))).toEqual([
    "Rules.md",
    "config.json",
    "decisions.md",
    "knowledge.md",
    "project.md",
  ]);
  expect((await world.scripted("true")).runs[0].checks).toMatchObject([{ command: "npm test", passed: true }]);
  expect(await world.json("init")).toMatchObject({ written: [] });
  expect((await world.baton("doctor")).code).toBe(0);
});

test("with no agent, init, doctor and new all give install advice", async () => {
  const { baton, json, env } = await createWorld({ agents: [] });
  Object.assign(env, { ANTHROPIC_API_KEY: "", OLLAMA_HOST: "" });
  const advice = "npm install -g @anthropic-ai/claude-code";
  expect((await baton("init")).stdout).toContain(advice);
  expect(await baton("doctor")).toMatchObject({ code: 1, stdout: expect.stringContaining(advice) });
  expect(await baton("new", "Go")).toEqual(refusal(1, advice));
  expect(await baton("new", "Go", "--agent", "codex")).toEqual(refusal(1, "Codex cannot run. Not installed"));
  expect(await json("list", "--all")).toEqual([]);
});

test("a project's checks, setup and agents do nothing until trusted, and again after they change", async () => {
  const settings = (name) => JSON.stringify({ checks: [`echo ${name}`], setup: `touch ${name}` });
  const manifest = JSON.stringify({ id: "theirs", transport: "command", command: ["echo", "hello"] });
  const world = await createWorld({
    files: { ".baton/config.json": settings("first"), ".baton/agents/theirs.json": manifest },
  });
  const { baton, json } = world;
  await json("init");

  expect(await world.scripted("ls")).toMatchObject({ untrusted: true, runs: [{ checks: [], result: "" }] });
  expect((await baton("open", 1)).stdout).toContain("SKIPPED because they are not trusted: check: echo first");
  expect((await baton("list")).stdout).toContain("skipped");
  expect(await baton("new", "Go", "--agent", "theirs")).toEqual(refusal(1, "baton trust"));
  expect(await baton("trust")).toMatchObject({ code: 1, stdout: expect.stringContaining("echo first") });

  await json("trust", "--yes");
  expect(await world.scripted("ls")).toMatchObject({
    untrusted: false,
    runs: [{ checks: [{ output: "first\n" }], result: "first" }],
  });
  expect((await json("new", "Go", "--agent", "theirs", "--wait")).runs[0].result).toBe("hello");

  writeFiles(world.repo, { ".baton/config.json": settings("second") });
  expect(await world.scripted("ls")).toMatchObject({
    untrusted: true,
    runs: [{ checks: [{ output: "first\n" }], result: "first" }],
  });
});

test("bad input gets a clear error and makes no task", async () => {
  const world = await createWorld();
  const { baton } = world;
  expect(await baton("new", " \n")).toEqual(refusal(2, "The request is empty"));
  expect(await world.start(["new", "-"], { input: "x".repeat(1024 * 1024 + 1) })).toEqual(refusal(2, "limit of 1 MB"));
  expect(await baton("new", "Go", "--agent", "hal")).toEqual(refusal(2, 'no agent "hal"'));
  expect(await baton("new", "Go", "--mode", "fast")).toEqual(refusal(2, "mode must be one of"));
  expect(await baton("new", "Go", "--attach", "gone.png")).toEqual(refusal(2, "no such file"));
  expect(await baton("new", "Go", "--config", "gone.json")).toEqual(refusal(2, "does not exist"));
  expect(await baton("open", 7)).toEqual(refusal(1, "There is no task 7"));
  expect(await baton("open", "seven")).toEqual(refusal(2, "task's number"));
  expect(await baton("lsit")).toEqual(refusal(2, "Did you mean: baton list"));
  expect(await world.json("list", "--all")).toEqual([]);
});

test("a broken settings file or manifest is named with its line, and other manifests still load", async () => {
  const world = await createWorld();
  writeFiles(world.env.BATON_HOME, { "agents/broken.json": '{\n  "id": "broken"\n  "transport": "command"\n}' });
  world.scriptAgent("true");
  expect(await world.baton("new", "Go", "--agent", "script")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("broken.json:3"),
  });
  await world.wait();
  writeFiles(world.repo, { ".baton/config.json": '{\n  "repairRound": 1\n}' });
  expect(await world.baton("new", "Go")).toEqual(
    refusal(2, 'config.json:2: Unknown key "repairRound". Did you mean "repairRounds"?'),
  );
  expect(await world.json("list")).toHaveLength(1);
});

test("when the disk takes no more, the command says so and earlier work is intact", async () => {
  const world = await createWorld();
  await world.scripted("true");
  await world.json("note", 1, "kept");
  world.program("limited", `trap '' XFSZ; ulimit -f 400; exec ${join(ROOT, "dist/cli.js")} "$@"`);
  const full = await world.start(["note", 1, "-"], {
    input: "x".repeat(900_000),
    program: join(world.env.PATH, "limited"),
  });
  expect(full).toEqual(refusal(1, "The disk is full"));
  expect((await world.open()).notes).toEqual([{ text: "kept" }]);
});

test("a database from a newer Baton is refused untouched", async () => {
  const world = await createWorld();
  await world.json("list");
  world.withDatabase((db) => db.pragma("user_version = 999"));
  const bytes = () => readFileSync(join(world.env.BATON_HOME, "private/baton.db"));
  const before = bytes();
  expect(await world.baton("new", "Go")).toEqual(refusal(1, "newer Baton"));
  expect(bytes().equals(before)).toBe(true);
});

test("many processes can start on an empty home and write at once", async () => {
  const world = await createWorld();
  world.scriptAgent('echo "$BATON_TASK" > "file-$BATON_TASK"');
  const tasks = await Promise.all(
    Array.from({ length: 8 }, (_, index) => world.json("new", `Task ${index}`, "--agent", "script", "--wait")),
  );
  expect(tasks.map(({ id }) => id).sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  for (const { id, runs } of tasks)
    expect(runs).toMatchObject([{ outcome: "succeeded", changedFiles: [`file-${id}`] }]);
});
