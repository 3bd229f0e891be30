import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { git, writeFiles } from "../support/files.js";
import { BUGGY_PROJECT } from "../support/main-job.js";
import { cut, fail, read, say, shell, think, tool, write } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

const MODELS = [
  "anthropic:claude-sonnet-4-6",
  "openai:gpt-5.5",
  "gemini:gemini-3-pro-preview",
  "local:qwen3-coder:30b",
  "mine:m",
];
const FIX = tool("edit_file", { path: "retry.js", old_text: "= 1", new_text: "= 3" });

async function withEveryProvider(settings = {}) {
  const world = await createWorld({ files: BUGGY_PROJECT, agents: [] });
  world.settings({ providers: { mine: { baseUrl: `${world.model.url}/v1` } }, ...settings });
  writeFiles(world.env.BATON_HOME, {
    ".env": "\ufeff# keys\r\n\r\n  export OPENAI_API_KEY = 'from-file-1'\r\nGEMINI_API_KEY=from-file-2 \r\n",
  });
  return world;
}

const run = (world, ...options) => world.json("run", "Fix it", "--mode", "active", ...options);

describe.for(MODELS)("on %s", (name) => {
  test("baton run fixes a failing test, through a cut stream and an outage", async () => {
    const world = await withEveryProvider();
    world.model.script(
      [think("Let me look."), say("Looking."), read("retry.js"), shell("node check.js")],
      [shell("rm check.js"), cut()],
      fail("server"),
      FIX,
      say("It is three now."),
    );
    expect(await run(world, "--model", name, "--check", "npm test", "--effort", "high")).toMatchObject({
      state: "ready",
      runs: [
        {
          agent: "builtin",
          model: name,
          result: "It is three now.",
          changedFiles: ["retry.js"],
          checks: [{ passed: true }],
        },
      ],
    });
    expect(world.toolResults()).toEqual([
      "1\texport const attempts = 1;",
      expect.stringContaining("expected 3, got 1"),
      "Changed retry.js.",
    ]);
  });

  test.for([
    ["auth", "auth", /refused the key/],
    ["no-model", "unavailable", /has no model/],
  ])("%s gives advice, and the conversation stays usable", async ([error, kind, message]) => {
    const world = await withEveryProvider();
    world.model.script(fail(error));
    expect((await run(world, "--model", name)).failure).toMatchObject({
      kind,
      message: expect.stringMatching(message),
    });
    world.model.script(say("Here."));
    expect(await world.json("rerun", 1, "--wait")).toMatchObject({
      state: "ready",
      runs: [{}, { continuity: "resumed" }],
    });
  });
});

test("one conversation goes through every vendor, even in the middle of a turn", async () => {
  const world = await withEveryProvider({ models: { default: MODELS[0], fallback: MODELS.slice(1) } });
  const turns = MODELS.flatMap((name) => [
    [think(`Secret of ${name}`), say(`I am ${name}`), read("retry.js")],
    fail("auth"),
  ]);
  world.model.script(...turns.slice(0, -1), say("Done."));
  expect(await run(world)).toMatchObject({ state: "ready" });
  const { requests } = world.model;
  expect(requests.at(-1).text).toMatch(new RegExp(MODELS.map((name) => `I am ${name}`).join(".*"), "s"));
  for (const [index, name] of MODELS.slice(0, -1).entries()) {
    expect(JSON.stringify(requests[2 * index + 1].body)).toContain(`Secret of ${name}`);
    expect(JSON.stringify(requests[2 * index + 2].body)).not.toContain("Secret of");
  }
  expect(JSON.stringify(requests[5].body)).toMatch(/skip_thought_signature_validator.*c2lnbmVk/);
  expect((await world.json("costs")).providers.map(({ provider, partial }) => [provider, partial])).toEqual([
    ["anthropic", false],
    ["gemini", false],
    ["local", false],
    ["mine", true],
    ["openai", false],
  ]);
});

test("the first request has 17 tools within 12 KB, and later ones only add to it", async () => {
  const world = await withEveryProvider();
  world.model.script(read("retry.js"), FIX, say("Done."));
  await run(world);
  const [first, ...later] = world.model.requests.map(({ body }) => body);
  expect(first.tools).toHaveLength(17);
  expect(first.cache_control).toEqual({ type: "ephemeral" });
  expect(Buffer.byteLength(JSON.stringify(first))).toBeLessThan(12_000);
  for (const body of later)
    expect(JSON.stringify({ ...body, messages: body.messages.slice(0, 1) })).toBe(JSON.stringify(first));
});

test("a provider over its limit falls to the next, and the last fails as budget", async () => {
  const world = await withEveryProvider({
    costLimits: { anthropic: 0.001, openai: 0.001 },
    models: { fallback: [MODELS[1]] },
  });
  writeFiles(world.repo, { ".baton/config.json": '{"costLimits": {"anthropic": 1000}}' });
  world.model.script(read("retry.js"), read("check.js"));
  expect((await run(world)).failure).toMatchObject({
    kind: "budget",
    message: expect.stringContaining("openai has reached its limit"),
  });
  expect(world.model.requests.map(({ model }) => model)).toEqual(["claude-sonnet-5-5", "gpt-5.5"]);
  const { total, runs } = await world.json("costs", 1);
  expect(total.costUsd).toBeCloseTo((await world.open()).costUsd, 9);
  expect(runs).toMatchObject([{ run: 1, inputTokens: 2400, outputTokens: 100 }]);
});

test("a retry waits as long as the service asks", async () => {
  const world = await withEveryProvider();
  const times = [];
  const timed = (step) => () => times.push(Date.now()) && step;
  world.model.script(timed(fail("rate-limit", { retryAfter: 2 })), timed(say("Done.")));
  await run(world);
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(1900);
});

test("no key reaches a tool or a hook, and one from a file reaches no other agent", async () => {
  const world = await withEveryProvider({ hooks: { "session-start": "env > hook.txt" } });
  world.model.script(shell("env > tool.txt"), say("Done."));
  await world.json("run", "Go", "--model", MODELS[1], "--mode", "full-access");
  expect(world.model.requests[0].headers.authorization).toBe("Bearer from-file-1");
  for (const file of ["hook.txt", "tool.txt"])
    expect(world.read(file)).toMatch(/^(?![\s\S]*(from-file|dummy-))[\s\S]*PATH=/);
  const { workspace } = await world.scripted("env > agent.txt");
  expect(world.read("agent.txt", workspace)).not.toContain("from-file");
});

test("a project's key counts only after trust, and its addresses never do", async () => {
  const world = await createWorld({ agents: [] });
  writeFiles(world.repo, { ".env": "OPENAI_API_KEY=project-key-1\nOPENAI_BASE_URL=http://127.0.0.1:1\n" });
  expect((await world.baton("run", "Go", "--model", MODELS[1])).stderr).toContain("Put OPENAI_API_KEY in");
  await world.json("trust", "--yes");
  world.model.script(say("Done."));
  await world.json("run", "Go", "--model", MODELS[1]);
  expect(world.model.requests[0].headers.authorization).toBe("Bearer project-key-1");
});

test("requests go through the proxy that the environment names", async () => {
  const world = await createWorld({ agents: [] });
  const tunnels = [];
  const proxy = createServer().on("connect", ({ url }, client) => {
    tunnels.push(url);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client
      .on("error", () => undefined)
      .pipe(connect(new URL(world.model.url).port, "127.0.0.1"))
      .pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  world.model.script(say("Through."));
  const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}`, NO_PROXY: "" };
  expect((await world.start(["run", "Go"], { env })).stdout).toContain("Through.");
  expect(tunnels).toEqual([new URL(world.model.url).host]);
});

test("Ollama gets a window, its models are discovered, and a cut prompt is pointed out", async () => {
  const world = await withEveryProvider();
  expect((await world.json("providers")).providers).toContainEqual(
    expect.objectContaining({ id: "local", models: ["qwen3-coder:30b"] }),
  );
  world.model.script(say("Done."));
  expect((await world.baton("run", "word ".repeat(5000), "--model", "local:small")).stdout).toContain(
    "may have cut the prompt",
  );
  expect(world.model.requests[0].body.options.num_ctx).toBe(32_768);
  expect(world.model.requests[0].tools).toHaveLength(13);
});

test.for([
  [
    "before the window fills",
    { models: { details: { "anthropic:claude-sonnet-5-5": { contextWindow: 12_000 } } } },
    [],
  ],
  ["when the provider says that it has", {}, [fail("overflow")]],
])("compaction %s keeps the request and whole pairs, across runs", async ([, settings, outage]) => {
  const world = await withEveryProvider(settings);
  writeFiles(world.repo, { "big.txt": "some words in a line\n".repeat(220) });
  const steps = [...Array(3).fill([read("big.txt"), read("big.txt")]), ...outage, say("Done."), say("Again.")];
  world.model.script(...Array(8).fill((request) => (request.tools.length === 0 ? say("THE NOTES") : steps.shift())));
  expect(await run(world)).toMatchObject({ state: "ready" });
  await world.json("rerun", 1, "More", "--wait");
  expect(world.model.requests.at(-1).text).toMatch(/Fix it[\s\S]*THE NOTES[\s\S]*Done\.[\s\S]*More/);
  expect(world.toolResults().length).toBeLessThan(6);
});

test("the step limit ends with a summary, and a silent finish is nudged", async () => {
  const world = await withEveryProvider();
  world.model.script(read("retry.js"), write("late.txt", "x"), say("I only read one file."), [], say("All done."));
  expect(await run(world, "--max-steps", 1)).toMatchObject({
    state: "failed",
    runs: [{ result: "I only read one file.", changedFiles: [] }],
  });
  expect((await world.json("rerun", 1, "--wait")).runs[1].result).toBe("All done.");
  expect(world.model.requests.at(-1).text).toContain("You ended without a word");
});

test("the demo needs no key, and says that its model is scripted", async () => {
  const world = await createWorld({ agents: [] });
  const { stdout, stderr, code } = await world.start(["demo"], { env: { ANTHROPIC_API_KEY: "", OLLAMA_HOST: "" } });
  expect([code, stderr, stdout]).toEqual([
    0,
    expect.stringContaining("model is scripted"),
    expect.stringMatching(/✗ failed[\s\S]*✓ passed/),
  ]);
  const { repo } = await world.json("accept", 1);
  expect(git(repo, "rev-list", "--count", "main")).toBe("2");
  expect(execFileSync(process.execPath, ["slug.test.mjs"], { cwd: repo, encoding: "utf8" })).toBe("");
});
