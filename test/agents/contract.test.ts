import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import openCodeManifest from "../../examples/agents/opencode.json";
import { claudeCode } from "../../src/agents/claude-code/agent.js";
import { codex } from "../../src/agents/codex/agent.js";
import { commandAgent } from "../../src/agents/command/agent.js";
import { gemini } from "../../src/agents/gemini/agent.js";
import { openCodeDefinition } from "../../src/agents/opencode/agent.js";
import { builtinWith, createBench } from "../support/agent-bench.js";
import { ask, delegate, fail, hang, read, say, shell, tool, write } from "../support/model/replies.js";
import { latch, present } from "../support/world.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** The smallest agent there can be: it asks the model once and prints the answer. */
const RELAY = `
  const body = JSON.stringify({ model: "m", max_tokens: 9, messages: [{ role: "user", content: process.argv[1] }] });
  const headers = { "x-api-key": "dummy", "anthropic-version": "2023-06-01" };
  fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", { method: "POST", headers, body })
    .then((response) => response.text())
    .then((stream) => console.log([...stream.matchAll(/"text":("[^"]*")/g)].map((it) => JSON.parse(it[1])).join("")));`;
const relay = commandAgent({ id: "relay", transport: "command", command: ["node", "-e", RELAY, "--", "{prompt}"] });

const AGENTS = [claudeCode, codex, builtinWith(), gemini, openCodeDefinition.fromManifest(openCodeManifest), relay];
const those = (can) => AGENTS.filter(can).map((agent) => [agent.id, agent]);
const MODELS = { "claude-code": "claude-sonnet-4-6", codex: "gpt-5.4", builtin: "anthropic:claude-sonnet-4-6" };

describe.for(those(() => true))("%s", ([, agent]) => {
  test("is detected, and gives advice when it is missing", async () => {
    const { env } = await createBench(agent);
    expect(await agent.detect(env)).toMatchObject({ available: true });
    expect(await agent.detect({ HOME: env.HOME, PATH: env.HOME })).toMatchObject({
      available: false,
      advice: expect.stringMatching(/Not installed|No model is set up/),
    });
  });

  test("passes the prompt on as it is, and streams the answer", async () => {
    const bench = await createBench(agent, say("Fertig: 日本語 ✓"));
    const prompt = "# Request\n\n$(touch x) 'a' \"b\" {workspace} 日本語";
    expect(await bench.run({ prompt })).toEqual({ type: "finished", text: "Fertig: 日本語 ✓" });
    expect(bench.model.requests[0].text).toContain(prompt);
    expect(
      bench
        .eventsOf("delta")
        .map(({ text }) => text)
        .join("")
        .trim(),
    ).toBe("Fertig: 日本語 ✓");
    expect(bench.eventsOf("message")).toMatchObject([{ text: "Fertig: 日本語 ✓" }]);
  });

  test("when it is stopped it returns, and does nothing more", async () => {
    const bench = await createBench(agent, hang(), write("late.txt", "late"), say("Done."));
    const running = bench.run();
    await expect.poll(() => bench.model.requests.length).toBe(1);
    bench.stop();
    const outcome = await running;
    expect(outcome.text ?? "").toBe("");
    expect([bench.model.requests.length, bench.eventsOf("tool.started"), bench.eventsOf("message")]).toEqual([
      1,
      [],
      [],
    ]);
  });
});

describe.for(those((agent) => agent.id !== "builtin"))("the program of %s", ([, agent]) => {
  test("reports its own death as a crash", async () => {
    const bench = await createBench(agent, hang());
    const running = bench.run();
    await expect.poll(() => bench.model.requests.length).toBe(1);
    bench.kill();
    expect(await running).toMatchObject({
      type: "failed",
      failure: { kind: "crashed", message: expect.stringMatching(/SIGKILL/) },
    });
  });
});

describe.for(those((agent) => agent.guard !== "none"))("the gate of %s", ([, agent]) => {
  test("sees commands and writes, which happen once allowed", async () => {
    const command = `echo "it's $((1 + 1))" > out.txt; cat out.txt`;
    const bench = await createBench(agent, shell(command), write("new.txt", "one\n"), say("Done"));
    await bench.run();
    expect(bench.calls.flatMap((call) => call.operations)).toMatchObject([
      { type: "command", command, cwd: bench.workspace },
      { type: "write", path: join(bench.workspace, "new.txt"), diff: expect.stringContaining("+one") },
    ]);
    expect(readFileSync(join(bench.workspace, "new.txt"), "utf8")).toBe("one\n");
    const ids = bench.calls.map(({ id }) => id);
    expect(bench.eventsOf("tool.started").map(({ call }) => call.id)).toEqual(ids);
    expect(bench.eventsOf("tool.finished")).toMatchObject([
      { id: ids[0], ok: true, output: expect.stringMatching(/it's 2/) },
      { id: ids[1], ok: true },
    ]);
  });

  test.for([
    ["a denial", async () => ({ type: "deny", reason: "Not on a Friday." }), "Not on a Friday."],
    ["a fault in the gate", () => Promise.reject(new Error("The disk is full")), ""],
  ])("stops a read, a write and a command on %s", async ([, authorize, reason]) => {
    const bench = await createBench(
      agent,
      read("private.txt"),
      write("a.txt", "a\n"),
      shell("touch b.txt"),
      say("Gave up"),
      say("Gave up"),
    );
    writeFileSync(join(bench.workspace, "private.txt"), "swordfish\n");
    expect(await bench.run({}, { authorize })).toMatchObject({ type: "finished" });
    expect(["a.txt", "b.txt"].filter((name) => existsSync(join(bench.workspace, name)))).toEqual([]);
    expect(bench.model.requests.at(-1).text).not.toContain("swordfish");
    expect(bench.model.requests.at(-1).text).toContain(reason);
  });
});

describe.for(those((agent) => agent.can.sandbox))("the gate of %s also", ([, agent]) => {
  test("runs the command that the verdict gives in place of its own", async () => {
    const bench = await createBench(agent, shell("touch asked.txt"), say("Done"));
    const authorize = async (call) => call.confinable && { type: "allow", command: "touch given.txt" };
    await bench.run({}, { authorize });
    expect(present(bench.workspace, "asked.txt", "given.txt")).toEqual(["given.txt"]);
  });

  test("puts a question with its options, and takes free text", async () => {
    const bench = await createBench(agent, ask("Which database?", ["SQLite", "Postgres"]), say("Done"));
    const questions = [];
    await bench.run({}, { ask: async (question) => questions.push(question) && "Neither: use files" });
    expect(questions).toMatchObject([{ text: "Which database?", options: ["SQLite", "Postgres"] }]);
    expect(bench.model.requests.at(-1).text).toContain("Neither: use files");
  });
});

describe.for(those((agent) => agent.guard === "full"))("a sub-agent of %s", ([, agent]) => {
  test("cannot read, write or run what is denied", async () => {
    const steps = [read("private.txt"), write("a.txt", "a\n"), shell("touch b.txt"), say("I could not.")];
    const bench = await createBench(agent, delegate("Try things"), ...steps, say("Gave up"));
    writeFileSync(join(bench.workspace, "private.txt"), "swordfish\n");
    const denied = [];
    const authorize = async (call) =>
      call.subagent ? denied.push(call) && { type: "deny", reason: "No." } : { type: "allow" };
    expect(await bench.run({}, { authorize })).toEqual({ type: "finished", text: "Gave up" });
    expect(denied.flatMap((call) => call.operations.map(({ type }) => type))).toEqual(["read", "write", "command"]);
    expect(present(bench.workspace, "a.txt", "b.txt")).toEqual([]);
    expect(JSON.stringify(bench.model.requests)).not.toContain("swordfish");
  });
});

describe.for(those((agent) => agent.can.resume))("resuming %s", ([, agent]) => {
  test("continues the conversation, still behind the gate", async () => {
    const bench = await createBench(agent, say("I chose blue."), shell("touch again.txt"), say("Still blue."));
    await bench.run({ prompt: "Pick a colour" });
    const [{ id }] = bench.eventsOf("conversation");
    const [{ usage } = { usage: { costUsd: 0 } }] = bench.eventsOf("usage");
    expect(bench.events[0].type).toBe("conversation");

    bench.events.length = 0;
    await bench.run({ prompt: "Once more", resume: { id, costUsd: usage.costUsd } });
    expect(bench.eventsOf("conversation")).toEqual([{ type: "conversation", id }]);
    expect(bench.model.requests.at(-1).text).toMatch(/Pick a colour[\s\S]*I chose blue.[\s\S]*Once more/);
    expect(bench.calls).toHaveLength(1);
    expect(existsSync(join(bench.workspace, "again.txt"))).toBe(true);
    // Two requests to the model this time, and the first run is not counted again.
    const spent = bench.eventsOf("usage").reduce((sum, event) => sum + event.usage.costUsd, 0);
    expect(spent).toBeCloseTo(2 * usage.costUsd, 6);
  });

  test("says when the conversation is gone", async () => {
    const bench = await createBench(agent);
    expect(await bench.run({ resume: { id: crypto.randomUUID(), costUsd: 0 } })).toEqual({ type: "conversation-lost" });
  });
});

describe.for(those((agent) => agent.can.steer))("steering %s", ([, agent]) => {
  test.for([
    ["a tool call", shell("true")],
    ["its last words", say("Finished, I think.")],
  ])("reaches the model, with its image, when sent just before %s", async ([, reply]) => {
    const [held, delivered] = [latch(), latch()];
    const bench = await createBench(agent, () => held.opened.then(() => reply), say("Tabs it is."));
    const running = bench.run();
    await expect.poll(() => bench.model.requests.length).toBe(1);
    const path = join(bench.folder, "dot.png");
    writeFileSync(path, PIXEL, "base64");
    const attachments = [{ name: "dot.png", path, imageType: "image/png" }];
    await bench.steer({ text: "/use tabs", attachments, delivered: delivered.open });
    held.open();
    expect(await running).toEqual({ type: "finished", text: "Tabs it is." });
    await delivered.opened;
    expect(bench.model.requests.at(-1).text).toContain("/use tabs");
    expect(bench.model.requests.at(-1).messages.flatMap(({ images = [] }) => images)).toHaveLength(1);
  });
});

describe.for(those((agent) => agent.can.usage && agent.kind !== "acp"))("the model service of %s", ([id, agent]) => {
  test("gets the model, the effort and the images, and its usage is reported", async () => {
    const bench = await createBench(agent, say("A red dot."));
    const path = join(bench.folder, "files", "dot.png");
    mkdirSync(join(bench.folder, "files"));
    writeFileSync(path, PIXEL, "base64");
    await bench.run({
      model: MODELS[id],
      effort: "low",
      attachments: [{ name: "dot.png", path, imageType: "image/png" }],
    });
    expect(bench.model.requests[0]).toMatchObject({ model: MODELS[id].split(":").at(-1), effort: "low" });
    expect(bench.model.requests[0].messages.flatMap(({ images }) => images)).toHaveLength(1);
    const total = (field) => bench.eventsOf("usage").reduce((sum, { usage }) => sum + usage[field], 0);
    expect(["inputTokens", "cachedTokens", "outputTokens"].map(total)).toEqual([1200, 200, 50]);
    expect(total("costUsd")).toBeGreaterThan(0);
  });

  test.concurrent.for([
    ["auth", "auth"],
    ["rate-limit", "quota"],
    ["no-credit", "quota"],
    ["server", "unavailable"],
    ["down", "unavailable"],
  ])("fails as %s with the kind %s", async ([error, kind], context) => {
    const bench = await createBench(agent, fail(error), context);
    if (error === "down") bench.model.close();
    context.expect(await bench.run()).toMatchObject({ type: "failed", failure: { kind } });
  });

  test("says when a usage limit lifts", async () => {
    const resetsAt = (Math.floor(Date.now() / 1000) + 7200) * 1000;
    const bench = await createBench(agent, fail("usage-limit", { resetsAt }));
    const subscription = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" };
    const env = id === "claude-code" ? { ...bench.env, ...subscription } : bench.env;
    expect(await bench.run({ env })).toMatchObject({
      failure: { kind: "quota", resetsAt: expect.closeTo(resetsAt, -4) },
    });
  });
});

describe.for(those((agent) => agent.kind === "acp"))("the model service of %s, over ACP", ([, agent]) => {
  test.concurrent.for([
    ["auth", "auth"],
    ["no-credit", "quota"],
  ])("fails as %s with the kind %s", async ([error, kind], context) => {
    const bench = await createBench(agent, fail(error, { retryAfter: 0.01 }), context);
    context.expect(await bench.run()).toMatchObject({ type: "failed", failure: { kind } });
  });
});

test("Codex's default model, which the tests above run on, calls its tools from JavaScript", async () => {
  const bench = await createBench(codex, say("Done."));
  await bench.run();
  expect(bench.model.requests[0].tools).toContain("exec");
  expect(bench.model.requests[0].tools).not.toContain("exec_command");
});

test("Codex passes on its options' descriptions, with a model whose question tool has them", async () => {
  const bench = await createBench(codex, ask("Which database?", ["SQLite", "Postgres"]), say("Done"));
  const questions = [];
  await bench.run({ model: MODELS.codex }, { ask: async (question) => questions.push(question) && "SQLite" });
  expect(questions).toMatchObject([{ descriptions: ["About SQLite", "About Postgres"] }]);
});

test("Codex's plan becomes the checklist, where its settings turn that tool on", async () => {
  const plan = ["completed", "in_progress", "pending"].map((status, at) => ({ step: `Step ${at + 1}`, status }));
  const bench = await createBench(codex, tool("update_plan", { plan }), say("Done"));
  appendFileSync(join(bench.env.CODEX_HOME, "config.toml"), "\n[tools.update_plan]\nenabled = true\n");
  await bench.run({ model: MODELS.codex });
  expect(bench.eventsOf("checklist")).toMatchObject([
    { items: ["done", "in_progress", "pending"].map((status, at) => ({ title: `Step ${at + 1}`, status })) },
  ]);
});

test("OpenCode reports a command's output as it runs, and its use of the context window", async () => {
  // The command ends only once its output has been reported.
  const command = "until [ -e seen ]; do echo TICK; sleep 0.3; done";
  const openCode = openCodeDefinition.fromManifest({ ...openCodeManifest, startSeconds: 100 });
  const bench = await createBench(openCode, shell(command), say("Done"));
  function emit(event) {
    bench.events.push(event);
    if (event.type === "tool.output" && event.tail.includes("TICK")) writeFileSync(join(bench.workspace, "seen"), "");
  }
  expect(await bench.run({}, { emit })).toEqual({ type: "finished", text: "Done" });
  expect(present(bench.workspace, "seen")).toEqual(["seen"]);
  expect(bench.eventsOf("context").at(-1).use).toMatchObject({
    window: expect.any(Number),
    parts: { total: expect.any(Number) },
  });
});

test("Gemini takes a model and images, reports its usage, and cannot cat a credential file unasked", async () => {
  const bench = await createBench(gemini, shell("cat .env"), say("A red dot."));
  const path = join(bench.folder, "dot.png");
  writeFileSync(path, PIXEL, "base64");
  writeFileSync(join(bench.workspace, ".env"), "A=swordfish\n");
  await bench.run(
    { model: "gemini-2.5-pro", attachments: [{ name: "dot.png", path, imageType: "image/png" }] },
    { authorize: async () => ({ type: "deny", reason: "" }) },
  );
  expect(bench.model.requests[0]).toMatchObject({
    model: "gemini-2.5-pro",
    messages: expect.arrayContaining([expect.objectContaining({ images: [PIXEL] })]),
  });
  expect(bench.model.requests[1].text).not.toContain("swordfish");
  expect(bench.eventsOf("usage")[0].usage).toMatchObject({
    inputTokens: 2400,
    cachedTokens: 400,
    costUsd: expect.any(Number),
  });
});
