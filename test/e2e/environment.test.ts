import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeProgram } from "../support/files.js";
import { fail, say } from "../support/model/replies.js";
import { freePort } from "../support/ports.js";
import { createWorld } from "../support/world.js";

const SECRET = "Plum-Orchard-4471";
const ONE_AT_A_TIME = { maxParallel: 1 };

async function from(world, env, ...args) {
  const { stdout, stderr } = await world.start([...args, "--json"], { env });
  const value = JSON.parse(stdout);
  if (value.error) throw new Error(stderr);
  return value;
}

const folderOf = (world) => join(world.env.BATON_HOME, "private/environments");
const resultOf = (task) => task.runs.at(-1).result;

/** Task 1 holds the only slot until the returned function is called. */
async function holdSlot(world, env) {
  const gate = join(world.folder, "gate");
  world.scriptAgent(`until test -e ${gate}; do sleep 0.05; done; echo "$DATABASE_URL/$FIRST"`);
  await from(world, env, "new", "First", "--agent", "script");
  return () => writeFileSync(gate, "");
}

async function startOverApi({ origin, token }) {
  const response = await fetch(`${origin}/api/actions/new?repo=repo`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify({ request: "Go", agent: "script" }),
  });
  return (await response.json()).id;
}

test("a queued task runs with its creator's variables, and none of the worker's that starts it", async () => {
  const world = await createWorld({ settings: ONE_AT_A_TIME });
  const release = await holdSlot(world, { DATABASE_URL: "one", FIRST: "yes" });
  // Only the second shell can find the second agent.
  const bin = join(world.folder, "second-bin");
  mkdirSync(bin);
  writeProgram(join(bin, "second"), 'echo "$DATABASE_URL/$FIRST"');
  const manifest = { id: "second", transport: "command", command: ["second"] };
  writeFileSync(join(world.env.BATON_HOME, "agents/second.json"), JSON.stringify(manifest));
  const env = { DATABASE_URL: "two", PATH: `${world.env.PATH}:${bin}` };
  const check = ["--check", 'test "$DATABASE_URL" = two'];
  expect(await from(world, env, "new", "Second", "--agent", "second", ...check)).toMatchObject({ state: "queued" });
  release();
  await expect.poll(() => world.claims().some(({ task }) => task === 1), { timeout: 20_000 }).toBe(false);
  expect(await world.wait(2)).toMatchObject({ state: "ready", runs: [{ result: "two/" }] });
  expect(resultOf(await world.wait(1))).toBe("one/yes");
});

test("a task of an earlier release takes a command's variables, never another task's", async () => {
  const world = await createWorld({ settings: ONE_AT_A_TIME });
  const release = await holdSlot(world, { DATABASE_URL: "one", FIRST: "yes" });
  for (const id of [2, 3]) {
    await world.json("new", `Old ${id}`, "--agent", "script");
    rmSync(join(folderOf(world), `${id}.json`));
  }
  await from(world, { DATABASE_URL: "later" }, "open", 3);
  rmSync(join(folderOf(world), "2.json"));
  release();
  const done = () =>
    world.withDatabase((db) => db.prepare("SELECT count(*) FROM tasks WHERE state = 'ready'").pluck().get());
  await expect.poll(done, { timeout: 20_000 }).toBe(3);
  expect([resultOf(await world.open(2)), resultOf(await world.open(3))]).toEqual(["/", "later/"]);
});

test("the variables are in one private file, which goes when the task ends in any way", async () => {
  const world = await createWorld();
  world.scriptAgent("echo $BATON_TASK > file-$BATON_TASK");
  for (const _ of [1, 2, 3]) await from(world, { PLAIN: "marker-value" }, "new", "Go", "--agent", "script", "--wait");
  expect(statSync(join(folderOf(world), "1.json")).mode & 0o777).toBe(0o600);
  const holders = () =>
    readdirSync(world.env.BATON_HOME, { recursive: true }).filter((name) => {
      const path = join(world.env.BATON_HOME, name);
      return statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes("marker-value");
    });
  expect(holders()).toEqual([1, 2, 3].map((id) => `private/environments/${id}.json`));
  expect((await world.baton("export")).stdout).not.toContain("marker-value");

  writeFileSync(join(folderOf(world), "9.json"), "left by a crash");
  await world.json("accept", 1);
  expect(readdirSync(folderOf(world))).toEqual(["2.json", "3.json"]);
  await world.json("close", 2);
  expect(readdirSync(folderOf(world))).toEqual(["3.json"]);
  await world.json("close", 3);
  await world.json("repo", "purge", "--yes");
  expect(holders()).toEqual([]);
});

test("a shell that lacks the task's variables still checks with them, and knows its secrets", async () => {
  const world = await createWorld();
  world.scriptAgent('echo "$SHOP_TOKEN" > notes.txt');
  const env = { SHOP_TOKEN: SECRET, DATABASE_URL: "mine" };
  const check = ["--check", 'test "$DATABASE_URL" = mine'];
  const { workspace } = await from(world, env, "new", "Go", "--agent", "script", ...check, "--wait");
  expect((await world.baton("diff", 1)).stdout).toContain("+[redacted SHOP_TOKEN]");
  expect(await world.baton("accept", 1)).toMatchObject({ code: 1, stderr: expect.stringContaining("SHOP_TOKEN") });
  writeFileSync(join(workspace, "notes.txt"), "harmless\n");
  await world.baton("diff", 1);
  expect(await world.json("accept", 1)).toMatchObject({ state: "done" });
});

test("a rerun keeps the creator's variables, unless it is told to refresh them", async () => {
  const world = await createWorld();
  world.scriptAgent('echo "$DATABASE_URL/$OTHER_API_KEY"');
  world.scriptAgent('echo "$DATABASE_URL/$OTHER_API_KEY"', "other");
  await from(world, { DATABASE_URL: "one" }, "new", "Go", "--agent", "script", "--wait");
  const rerun = async (...options) =>
    resultOf(await from(world, { DATABASE_URL: "two", OTHER_API_KEY: "k" }, "rerun", 1, "--wait", ...options));
  expect(await rerun("--agent", "script")).toBe("one/");
  expect(await rerun("--agent", "other")).toBe("one/k");
  expect(await rerun("--refresh-env")).toBe("two/k");
});

test("after a refused key, a rerun uses the one that is exported now", async () => {
  const world = await createWorld();
  world.model.script(fail("auth"));
  const failed = await from(
    world,
    { ANTHROPIC_API_KEY: "wrong", KEPT: "yes" },
    "new",
    "Go",
    "--agent",
    "builtin",
    "--wait",
  );
  expect(failed.failure.kind).toBe("auth");
  world.model.script(say("Done."));
  expect(await from(world, { ANTHROPIC_API_KEY: "right" }, "rerun", 1, "--wait")).toMatchObject({ state: "ready" });
  expect(world.model.requests.at(-1).headers["x-api-key"]).toBe("right");
  expect((await world.baton("exec", 1, "--", "sh", "-c", "echo $KEPT")).stdout).toBe("yes\n");
});

test("what was true only of the creator's process, or has gone since, is not passed on", async () => {
  const world = await createWorld();
  const [temp, socket] = ["old-tmp", "old-agent"].map((name) => join(world.folder, name));
  for (const path of [temp, socket]) mkdirSync(path);
  world.scriptAgent('echo "$GIT_DIR|$GIT_INDEX_FILE|$TMPDIR|$SSH_AUTH_SOCK"');
  const env = { GIT_DIR: join(world.repo, ".git"), GIT_INDEX_FILE: ".git/index", TMPDIR: temp, SSH_AUTH_SOCK: socket };
  expect(resultOf(await from(world, env, "new", "Go", "--agent", "script", "--wait"))).toBe(`||${temp}|${socket}`);
  for (const path of [temp, socket]) rmSync(path, { recursive: true });
  expect(resultOf(await world.json("rerun", 1, "--wait"))).toBe(`||${world.env.TMPDIR}|`);
});

test("a task made through the service gets the login shell's variables and the repository's tools", async () => {
  const world = await createWorld();
  const tools = join(world.folder, "tools");
  mkdirSync(tools);
  writeProgram(join(tools, "tool"), "echo found");
  world.scriptAgent('echo "$(tool)/$FROM_PROFILE/$DATABASE_URL"');
  await from(
    world,
    { PATH: `${tools}:${world.env.PATH}`, DATABASE_URL: "mine" },
    "new",
    "Go",
    "--agent",
    "script",
    "--wait",
  );
  await world.json("close", 1);

  const shell = writeProgram(join(world.folder, "login"), 'echo Welcome; export FROM_PROFILE=yes; exec sh -c "$4"');
  void world.start(["serve", "--port", await freePort()], { env: { SHELL: shell, INVOCATION_ID: "1" } });
  await expect.poll(world.hub, { timeout: 20_000 }).toBeDefined();
  const id = await startOverApi(await world.startHub());
  expect(resultOf(await world.wait(id))).toBe("found/yes/");
  expect(existsSync(join(folderOf(world), "1.json"))).toBe(false);
});
