import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { say, shell } from "../support/model/replies.js";
import { createHome } from "../support/nodes.js";
import { installTester, npmProject, pythonProject } from "../support/projects.js";
import { createWorld } from "../support/world.js";

const CHECK = ["--check", "node_modules/.bin/tester"];

async function installed(shape = npmProject) {
  const world = await createWorld({ agents: [], settings: { repairRounds: 0 } });
  shape(world.repo);
  return world;
}

test("a breaking change fails in an editable venv, and a good one lands", async () => {
  const world = await installed(pythonProject);
  const check = ["--check", ".venv/bin/show | grep main"];
  expect(await world.scripted(`echo 'VALUE = "broken"' > src/sample.py`, ...check)).toMatchObject({ state: "failed" });
  expect(await world.scripted("echo '# Fine' >> src/sample.py", ...check)).toMatchObject({ state: "ready" });
  await world.json("accept", 2);
  expect(git(world.repo, "show", "--name-only", "--format=")).toBe("src/sample.py");
});

test("installing in the checkout cures a task that lacked its packages", async () => {
  const world = await installed();
  rmSync(join(world.repo, "node_modules"), { recursive: true });
  expect(await world.scripted("echo very good > value.txt", ...CHECK)).toMatchObject({ state: "failed" });
  installTester(world.repo);
  await world.json("rerun", 1);
  expect(await world.wait()).toMatchObject({ state: "ready" });
});

test("a package that the agent patched by hand is named, and makes no check pass", async () => {
  const world = await installed();
  const task = await world.scripted(
    `echo bad > value.txt; echo 'true' > "$(readlink -f node_modules/.bin/tester)"`,
    ...CHECK,
  );
  expect(task).toMatchObject({ state: "failed", failure: { kind: "checks" } });
  expect(task.warnings).toContainEqual(expect.stringContaining("The commit will not have node_modules/"));
});

test("the merged files at accept are checked with the packages that the task installed", async () => {
  const world = await installed();
  const script = "mkdir node_modules/added; touch node_modules/added/index.js node_modules/.package-lock.json a.txt";
  await world.scripted(script, "--check", "node_modules/.bin/tester && ls node_modules/added");
  commitFiles(world.repo, { "value.txt": "bad" });
  expect((await world.baton("accept", 1)).stderr).toContain("checks fail on the merged files");
  commitFiles(world.repo, { "value.txt": "good again" });
  expect((await world.baton("accept", 1)).code).toBe(0);
});

test("each candidate of a race, and a reviewer, has packages of its own", async () => {
  const world = await installed();
  world.scriptAgent("echo very good > value.txt", "good");
  world.scriptAgent("echo bad > value.txt", "bad");
  const raced = await world.json("race", "Change it", "--agents", "bad,good", ...CHECK, "--wait");
  expect(raced.runs.map(({ checks }) => checks[0].passed)).toEqual([false, true]);

  world.model.script(shell("node_modules/.bin/tester"), say('{"findings": []}'));
  await world.json("review", 1, "--agent", "builtin", "--wait");
  expect(world.toolResults().join()).toContain("very good");
});

test("a node gets home's packages once, without credentials, and again when they change", async () => {
  const home = await createHome({ settings: { repairRounds: 0, dependencies: { maxMegabytes: 1 } } });
  npmProject(home.repo);
  writeFiles(home.repo, { "dist/app.js": "", "dist/.env": "KEY=1" });
  const script = "echo very good > value.txt; ls -A dist node_modules > seen.txt; true";
  const node = await home.addNode("big", { prepare: (it) => it.scriptAgent(script) });
  const shelf = join(node.env.BATON_HOME, "nodes/big/dependencies");
  const parcels = () => readdirSync(join(shelf, readdirSync(shelf)[0]));
  const run = () => home.json("new", "Go", "--node", "big", "--agent", "script", ...CHECK, "--wait");

  const ready = { state: "ready", runs: [{ checks: [{ passed: true, output: "very good\n" }] }] };
  expect(await run()).toMatchObject(ready);
  expect((await home.baton("diff", 1)).stdout).toContain("+app.js");
  expect(readdirSync(shelf, { recursive: true }).filter((it) => it.endsWith(".env"))).toEqual([]);
  const first = parcels();
  expect([(await run()).state, parcels()]).toEqual(["ready", first]);

  writeFiles(home.repo, { "node_modules/added/index.js": "", "dist/large.js": "x".repeat(2_000_000) });
  expect(await run()).toMatchObject(ready);
  expect((await home.baton("diff", 3)).stdout).toContain("+added");
  expect(parcels().filter((it) => first.includes(it))).toEqual([]);
  expect((await home.baton("log", 3)).stdout).toContain("dist was not copied into the workspace");
});
