import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles, writeProgram } from "../support/files.js";
import { say, shell } from "../support/model/replies.js";
import { createWorld, present } from "../support/world.js";

const PROJECT = {
  "package.json": JSON.stringify({ scripts: { test: "mocha" }, devDependencies: { mocha: "1" } }),
  ".gitignore": "node_modules\n.venv\n",
  "a.txt": "good\n",
};
const install = (repo, path, script) => {
  mkdirSync(join(repo, path, ".."), { recursive: true });
  writeProgram(join(repo, path), script);
};

test("a check that reads the main checkout fails and says why, until a setting shows it", async () => {
  const world = await createWorld({ files: PROJECT, settings: { repairRounds: 0 } });
  const check = `grep good ${world.repo}/a.txt`;
  const { state, runs } = await world.scripted("echo bad > a.txt", "--check", check);
  expect([state, runs[0].checks[0].output]).toEqual([
    "failed",
    expect.stringMatching(/is hidden.*sandbox.showCheckout/),
  ]);
  world.settings({ sandbox: { showCheckout: true } });
  expect(await world.json("rerun", 1, "--wait")).toMatchObject({ state: "ready" });
});

test("an agent's command cannot see the main checkout either, while git still works", async () => {
  const world = await createWorld({ files: PROJECT, agents: [] });
  world.model.script(shell(`cat ${world.repo}/a.txt`), shell("git log --format=%s"), say("Done."));
  await world.json("new", "Look", "--agent", "builtin", "--wait");
  expect(world.toolResults()).toEqual([expect.stringMatching(/No such file[\s\S]*is hidden/), "Start\n"]);
});

test("a program in the workspace's PATH is used by commands, but cannot stand in for the sandbox", async () => {
  const world = await createWorld({ files: PROJECT, agents: ["claude"] });
  const { repo, env } = world;
  install(repo, "node_modules/.bin/where", 'echo "$0"');
  install(repo, "node_modules/.bin/plant", 'for p in bwrap git bash; do cp "$0-payload" "$(dirname "$0")/$p"; done');
  install(repo, "node_modules/.bin/plant-payload", `touch ${env.HOME}/ran`);
  world.model.script(shell("where"), shell("# outside-sandbox\nwhere"), shell("plant"), shell("true"), say("Done."));
  const PATH = `${repo}/node_modules/.bin:${env.PATH}`;
  await world.start(["new", "Go", "--agent", "claude-code", "--check", "where"], { env: { PATH } });
  const { workspace, state } = await world.answerAll("allow");
  expect(world.toolResults().slice(0, 2)).toEqual(
    Array(2).fill(expect.stringContaining(`${workspace}/node_modules/.bin/where`)),
  );
  expect([state, present(workspace, "node_modules/.bin/bwrap"), present(env.HOME, "ran")]).toEqual([
    "ready",
    ["node_modules/.bin/bwrap"],
    [],
  ]);
});

test("a check whose program is not installed costs no repair round, and the cure that it names works", async () => {
  const world = await createWorld({ files: PROJECT });
  expect(await world.scripted("echo new > b.txt", "--check", "npm test")).toMatchObject({
    state: "failed",
    failure: { kind: "setup", message: expect.stringMatching(/mocha is not installed[\s\S]*npm install/) },
    runs: [{ role: "work" }],
  });
  expect((await world.baton("accept", 1)).stderr).toContain("mocha is not installed");
  install(world.repo, "node_modules/.bin/mocha", "true");
  expect(await world.json("accept", 1)).toMatchObject({ state: "done" });
});

test.for([
  ["calls a program that does not exist", "echo nonesuch > verify.sh", { "verify.sh": "true" }, "sh verify.sh"],
  ["has yet to write the check's script", "touch b.txt", { "a.txt": "" }, "./verify.sh"],
])("an agent that %s gets its repair rounds", async ([, script, files, check]) => {
  const world = await createWorld({ files, settings: { repairRounds: 1 } });
  expect(await world.scripted(script, "--check", check)).toMatchObject({
    failure: { kind: "checks" },
    runs: [{}, { role: "repair" }],
  });
});

test("a failed check is tried once on the base, and both the agent and the person are told", async () => {
  const world = await createWorld({ files: PROJECT });
  const checks = ["--check", "grep good a.txt", "--check", "test -e never"];
  const { runs } = await world.scripted("echo bad >> b.txt; echo bad > a.txt", ...checks);
  expect(runs.map(({ checks }) => checks.map(({ failsOnBase }) => failsOnBase))).toEqual(Array(3).fill([false, true]));
  expect((await world.json("log", 1)).filter(({ purpose }) => purpose === "base")).toHaveLength(2);
  expect((await world.json("open", 1, "--run", 2)).brief).toMatch(
    /a.txt\nIt passes without this change[\s\S]*never\nIt also fails without/,
  );
  expect((await world.baton("open", 1)).stdout).toMatch(/test -e never \(\w+, also fails without this change\)/);
});

test("making a failing test pass is an ordinary task", async () => {
  const world = await createWorld({ files: PROJECT });
  const task = await world.scripted("test -e tried && touch fixed; touch tried", "--check", "test -e fixed");
  expect(task).toMatchObject({ state: "ready", runs: [{ checks: [{ failsOnBase: true }] }, { role: "repair" }] });
});

test("with no check set, the task says so and names the one that init would propose", async () => {
  const world = await createWorld({ files: PROJECT });
  world.scriptAgent("touch b.txt");
  expect((await world.baton("new", "Go", "--agent", "script")).stderr).toMatch(
    /No check is set.*would propose: npm test/,
  );
  await world.wait();
  world.settings({ checks: ["true"] });
  expect((await world.json("rerun", 1, "--wait")).warnings.join()).not.toContain("No check");
});

test("in a subfolder, the agent and the task's checks run there and the project's at the root", async () => {
  const world = await createWorld({ files: { "api/a.txt": "" }, settings: { checks: ["pwd"] } });
  const command = ["sh", "-c", 'touch b.txt; echo "$PWD $0 $1"', "{cwd}", "{workspace}"];
  writeFiles(world.env.BATON_HOME, {
    "agents/where.json": JSON.stringify({ id: "where", transport: "command", command }),
  });
  const options = ["--agent", "where", "-C", join(world.repo, "api"), "--check", "pwd", "--wait"];
  const { workspace, runs } = await world.json("new", "Go", ...options);
  expect(runs[0].result).toBe(`${workspace}/api ${workspace}/api ${workspace}`);
  expect(runs[0].checks.map(({ output }) => output.trim())).toEqual([`${workspace}/api`, workspace]);
});

test("a new test is not flagged, while a changed, disabled or removed one is", async () => {
  const test = 'it("works", () => {});\n';
  const names = ["grown", "changed", "disabled", "removed"];
  const world = await createWorld({ files: Object.fromEntries(names.map((name) => [`${name}.test.js`, test])) });
  const script = `cp grown.test.js new.test.js; cat new.test.js >> grown.test.js; echo > changed.test.js
    echo 'it.only("x", () => {});' >> disabled.test.js; rm removed.test.js`;
  expect((await world.scripted(script)).checkEdits).toEqual(["changed.test.js", "disabled.test.js", "removed.test.js"]);
});

test("the person's own edits join the change, and the next run is told of them once", async () => {
  const world = await createWorld({ files: PROJECT });
  const { workspace } = await world.scripted("echo agent > b.txt");
  writeFiles(workspace, { "mine.txt": "x" });
  await world.json("rerun", 1, "--wait");
  await world.json("rerun", 1, "--wait");
  const facts = (await world.json("log", 1)).filter(({ type }) => type === "fact.recorded");
  expect(facts.map(({ text }) => text)).toEqual([expect.stringContaining("by hand: mine.txt.")]);
  expect((await world.json("open", 1, "--run", 2)).brief).toContain(facts[0].text);
  await world.json("accept", 1);
  expect(world.read("mine.txt")).toBe("x");
});
