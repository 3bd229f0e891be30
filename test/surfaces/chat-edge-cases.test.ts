import { join } from "node:path";
import { expect, test } from "vitest";
import { STOPPED } from "../../src/core/lifecycle.js";
import { createApp } from "../support/app.js";
import { writeFiles } from "../support/files.js";
import { ask, failWith, hang, say, spend, write } from "../support/scripted-agent.js";
import { fold, started } from "../support/tasks.js";

test("words that were begun before a request came neither approve a spec nor answer a question", async () => {
  const { agent, type, wait, open } = await createApp();
  agent.script(say("## Goal\nAsk"), ask("Which?", ["A", "B"]), hang());
  await type("/new --spec Ask");
  await wait();
  for (const line of ["go ahead", "no"]) expect(await type(line, { shown: null })).toContain("still waits");
  await type("yes", { shown: (await open()).requests[0] });
  await wait();
  expect(await type("also fix the tests", { shown: null })).toContain("still waits");
  expect(await type("/abort\nand more of a paste", { shown: null, isText: true })).toContain("still waits");
  expect((await open()).requests).toMatchObject([{ kind: "decision" }]);
});

test("a project's command may have a dot, a digit or an accent in its name, and a path stays text", async () => {
  const names = ["speckit.plan", "1-start", "pru\u0308fen", "._1-start"];
  const files = Object.fromEntries(names.map((name, at) => [`.claude/commands/${name}.md`, `Prompt ${at}: $1`]));
  const { agent, type, wait, call } = await createApp({ files });
  agent.always(say("Done."));
  for (const line of ["/speckit.plan a", "/1-start b", "/prüfen c", "/index.html is blank"]) {
    await type(line);
    await wait();
  }
  expect(agent.jobs.map(({ prompt }) => prompt)).toEqual(
    ["Prompt 0: a", "Prompt 1: b", "Prompt 2: c", "/index.html is blank"].map((it) => expect.stringContaining(it)),
  );
  expect(await call("project-commands")).toHaveLength(3);
});

test("the agent is told a command's output without its secrets, control characters or half a word", async () => {
  const { agent, repo, call, callAndWait } = await createApp({ files: { ".gitignore": ".env\n" } });
  agent.always(say("Done."));
  await callAndWait("new", { request: "First" });
  writeFiles(repo, { ".env": "DB_PASSWORD=Tr0ub4dor-and-3\n" });
  const commands = [`cat ${join(repo, ".env")}`, "printf 'a\\0b\\33[31mc'", "printf 'CUT-%0500d%15600s' 7 end", "cat"];
  for (const command of commands) await call("chat-command", { task: 1, command });
  await callAndWait("rerun", { task: 1, message: "Look" });
  const { prompt } = agent.jobs.at(-1);
  expect(prompt).toMatch(
    /DB_PASSWORD=\[redacted[\s\S]*\nabc\n[\s\S]*end is shown\]\n +end\n[\s\S]*It printed nothing/i,
  );
  expect(prompt).not.toContain("Tr0ub4dor");
});

test.for([
  ["ready", say("Done."), undefined],
  ["failed", failWith("auth"), "auth"],
])("a %s task is as it was after a compaction is stopped", async ([state, reply, kind]) => {
  const { agent, call, callAndWait } = await createApp();
  agent.script(write("a.txt", "a"), reply, hang(), hang());
  const { checkStatus } = await callAndWait("new", { request: "First", checks: ["true"] });
  async function stopped(action, meanwhile?) {
    const runs = agent.jobs.length;
    await call(action, { task: 1 });
    await expect.poll(() => agent.jobs.length).toBe(runs + 1);
    await meanwhile?.();
    return call("stop", { task: 1 });
  }
  const after = await stopped("compact");
  expect([after.state, after.failure?.kind, after.checkStatus]).toEqual([state, kind, checkStatus]);
  expect((await stopped("rerun")).failure.kind).toBe("stopped");
});

test("a compaction keeps why accept was blocked, and one that is stopped over a message says so", () => {
  const obstacle = { targetMoved: true, conflicts: ["a.txt"], checks: [] };
  const compacting = fold([
    { type: "accept.blocked", obstacle },
    { type: "compaction.requested", failure: null },
    { type: "step.queued", step: { role: "compact" } },
    { ...started(1), role: "compact" },
  ]);
  const failed = { type: "task.failed", failure: STOPPED };
  const ended = fold([{ type: "run.ended", run: 1, failure: null }, { type: "step.dropped" }], compacting);
  expect([ended.obstacle, fold([failed], ended).failure]).toEqual([obstacle, STOPPED]);
  expect(fold([{ type: "message.sent", text: "Then this" }, failed], compacting).failure).toEqual(STOPPED);
});

test("nothing is compacted over the budget, or after an agent that keeps no conversation", async () => {
  const { agent, callAndWait, refusal, shellAgent, open } = await createApp();
  agent.script(spend(0.5), say("One."));
  await callAndWait("new", { request: "First" });
  shellAgent("echo Two.");
  await callAndWait("rerun", { task: 1, message: "Second", agent: "script" });
  expect(await refusal("compact", { task: 1 })).toContain("script keeps no conversation");
  await callAndWait("rerun", { task: 1, budget: 0.5 });
  expect(await refusal("compact", { task: 1 })).toContain("budget");
  expect((await open()).runs).toHaveLength(2);
});

test("the context figure and /mcp speak of whoever gets the next message", async () => {
  const { agent, addAgent, type, call, wait, callAndWait } = await createApp();
  const using =
    (total, ...steps) =>
    (_job, host) => {
      host.emit({ type: "context", use: { model: "m", window: 1000, parts: { total } } });
      return steps;
    };
  addAgent("beta");
  agent.script(using(100, write("a.txt", "a"), say("Done.")), using(900, say('{"findings": []}')));
  await type("/new Add a");
  await wait();
  await callAndWait("review", { task: 1, agent: "alpha" });
  expect(await type("/tokens")).toContain("About 100 of 1000");
  await type("/agent beta");
  expect((await call("insight", { task: 1 })).context).toBeNull();
  expect(await type("/mcp")).toContain("beta uses those");
});

test("/mcp names a server's tools", async () => {
  const server = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = method === "initialize"
      ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "d", version: "1" } }
      : { tools: ["look_up", "define"].map((name) => ({ name, inputSchema: { type: "object" } })) };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });`;
  const settings = { mcpServers: { docs: { command: process.execPath, args: ["-e", server] } } };
  expect(await (await createApp({ settings })).type("/mcp")).toMatch(/docs.*look_up.*define/s);
});
