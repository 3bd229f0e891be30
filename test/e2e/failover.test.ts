import { expect, test } from "vitest";
import { writeFiles } from "../support/files.js";
import { BUGGY_PROJECT } from "../support/main-job.js";
import { fail, read, say, write } from "../support/model/replies.js";
import { createWorld, latch, REAL_AGENTS } from "../support/world.js";

/** Claude Code on a subscription, and the built-in agent on a key of its own. */
async function subscribed(routing) {
  const world = await createWorld({ files: BUGGY_PROJECT, settings: { routing } });
  Object.assign(world.env, { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" });
  writeFiles(world.env.BATON_HOME, { ".env": "ANTHROPIC_API_KEY=own-key-1" });
  return world;
}

test("one task goes through Claude Code, Codex and the built-in agent to an accepted change", async () => {
  const world = await subscribed({ failover: ["codex", "builtin"] });
  const { model, json } = world;
  const noted = latch();
  model.script(
    () => noted.opened.then(() => [say("I will add a helper first."), write("helper.js", "// half\n")]),
    fail("usage-limit"),
    write("second.js", "// more\n"),
    fail("usage-limit"),
    write("retry.js", "export const attempts = 3;\n"),
    say("Finished."),
  );
  await json("new", "Fix the retry bug", "--check", "npm test", "--agent", "claude", "--model", "claude-sonnet-4-6");
  await json("note", 1, "Keep the public API");
  noted.open();
  const { state, runs } = await world.wait();
  expect([state, runs]).toMatchObject([
    "ready",
    [
      { agent: "claude-code", continuity: "fresh", failure: { kind: "quota" }, changedFiles: ["helper.js"] },
      { agent: "codex", continuity: "briefed", routing: "claude-code could not go on (quota), so codex takes over" },
      { agent: "builtin", continuity: "briefed", checks: [{ passed: true }] },
    ],
  ]);
  const [toCodex, toBuiltin] = [model.requests[2], model.requests[4]];
  expect(toCodex.model).toMatch(/^gpt-/);
  for (const text of ["Fix the retry bug", "Keep the public API", "- helper.js", "I will add a helper first."]) {
    expect(toCodex.text).toContain(text);
    expect(toBuiltin.text).toContain(text);
  }
  expect(toBuiltin.text).toMatch(/- second.js[\s\S]*Run 2 \(codex\) failed \(quota\)/);
  expect(model.requests.map(({ headers }) => headers["x-api-key"]).slice(0, 5)).toEqual([
    ...Array(4).fill(undefined),
    "own-key-1",
  ]);
  await json("accept", 1);
  expect(["helper.js", "second.js", "retry.js"].map((name) => world.read(name)).join("")).toMatch(
    /half[\s\S]*more[\s\S]*= 3/,
  );

  const limited = { limit: { resetsAt: expect.any(String) }, windows: [{ usedPercent: 100 }] };
  expect((await json("agents")).slice(0, 2)).toMatchObject([{ ...limited, billing: "its own sign-in" }, limited]);
  model.script(say("Done."));
  expect((await json("new", "More", "--wait")).runs).toMatchObject([
    { agent: "builtin", routing: expect.stringContaining("at a limit: claude-code, codex") },
  ]);
});

test("an agent on the same account is passed over, and the chain never loops", async () => {
  const world = await createWorld({ settings: { routing: { failover: ["claude-code", "codex", "builtin"] } } });
  world.model.script(fail("usage-limit"));
  const { state, runs } = await world.json("new", "Go", "--agent", "builtin", "--wait");
  expect([state, runs.map(({ agent }) => agent)]).toEqual(["failed", ["builtin", "codex"]]);
});

test("a failing check is no reason to fail over, and nor is anything without the setting", async () => {
  const world = await createWorld({ settings: { repairRounds: 0, routing: { failover: ["codex"] } } });
  world.model.script(say("Done."), fail("auth"));
  expect((await world.json("new", "Go", "--agent", "builtin", "--check", "false", "--wait")).runs).toHaveLength(1);
  world.settings({});
  expect((await world.json("new", "Go", "--agent", "builtin", "--wait")).runs).toHaveLength(1);
});

test("a task waits for the reset without a slot, outlives its sleeping worker, and can be stopped", async () => {
  const world = await createWorld({
    settings: { maxParallel: 1, models: { retrySeconds: 1 }, routing: { waitForReset: true } },
  });
  const { model, json } = world;
  model.script(fail("usage-limit"));
  await json("new", "Later", "--agent", "builtin");
  await expect.poll(async () => (await world.open()).wakeAt).not.toBeNull();
  expect((await world.baton("list")).stdout).toMatch(/queued[\s\S]*resumes at/);

  model.script(() => fail("rate-limit", { retryAfter: 6 }), say("Awake."));
  await json("new", "Soon", "--agent", "builtin");
  await expect.poll(async () => (await world.open(2)).wakeAt).not.toBeNull();
  process.kill(world.claims().find(({ task }) => task === 2).owner.pid, "SIGKILL");
  await json("stop", 1);
  expect(await world.wait(2)).toMatchObject({
    state: "ready",
    runs: [{}, { result: "Awake.", continuity: "resumed" }],
  });
  expect(await world.open(1)).toMatchObject({ failure: { kind: "stopped" }, wakeAt: null, runs: [{}] });
});

test("going back to an agent resumes its own conversation, with only what it missed", async () => {
  const { model, json } = await createWorld();
  model.script(say("Claude was here."), say("Codex was here."), say("Back."));
  await json("new", "The original request", "--agent", "claude", "--wait");
  await json("rerun", 1, "--agent", "codex", "Second message", "--wait");
  const { runs } = await json("rerun", 1, "--agent", "claude", "--wait");
  expect(runs.map(({ continuity }) => continuity)).toEqual(["fresh", "briefed", "resumed"]);
  const { brief } = await json("open", 1, "--run", 3);
  expect(brief).toMatch(/Second message[\s\S]*Codex was here/);
  expect(brief).not.toMatch(/original request|Claude was here/);
  expect(model.requests[2].text).toContain("Claude was here.");
});

test.for([...REAL_AGENTS.map((agent) => [agent]), ["claude-code", "--model", "claude-sonnet-4-6"]])(
  "a budget stops %s %s in the middle of a run",
  async ([agent, ...options]) => {
    const { model, json } = await createWorld();
    model.script(...Array(40).fill(read("README.md")));
    const task = await json("new", "Go", "--agent", agent, "--budget", "0.01", "--wait", ...options);
    expect(task.failure.kind).toBe("budget");
    const requests = model.requests.length;
    expect(requests).toBeLessThan(8);
    expect((await json("rerun", 1, "--wait")).failure.kind).toBe("budget");
    expect(model.requests).toHaveLength(requests);
    expect((await json("costs")).agents).toMatchObject([{ agent, costUsd: expect.closeTo(task.costUsd, 9) }]);
  },
);

test("a budget says so when it cannot count an agent", async () => {
  const task = await (await createWorld()).scripted("echo hi", "--budget", 1);
  expect(task).toMatchObject({
    costUsd: null,
    warnings: expect.arrayContaining([expect.stringContaining("cost is unknown")]),
  });
});
