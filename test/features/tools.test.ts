import { expect, test } from "vitest";
import { WORKER_ACTIONS } from "../../src/features/handoff/worker-actions.js";
import { createApp } from "../support/app.js";
import { writeFiles } from "../support/files.js";
import { say, write } from "../support/scripted-agent.js";

test("a pack's action runs as a task behind the gate", async () => {
  const { call, callAndWait, refusal, env } = await createApp();
  const greet = {
    description: "Greet",
    risk: "low",
    mutates: false,
    approval: "approve-each-write",
    input: { type: "object" },
    rollback: "None",
    backend: { run: ["echo", "hello"] },
  };
  writeFiles(env.BATON_HOME, {
    "packs/mine.json": JSON.stringify({ id: "mine", actions: { greet: { ...greet, mutates: true } } }),
  });
  expect(await call("capabilities")).toContainEqual(expect.objectContaining({ name: "mine.greet", lacks: null }));
  expect(await callAndWait("act", { action: "mine.greet" })).toMatchObject({ kind: "act", state: "needs_you" });
  expect(await callAndWait("allow", { task: 1 })).toMatchObject({
    state: "done",
    leadRun: 1,
    runs: [{ result: expect.stringContaining("hello") }],
  });
  expect(await refusal("post", { task: 1 })).toContain("not started from an issue");
});

test("an outside worker's offer is taken, and its bundle is in the brief", async () => {
  const { agent, call, callAndWait, callAction } = await createApp();
  const asWorker = (name, input) =>
    callAction(
      WORKER_ACTIONS.find((it) => it.name === name),
      input,
      { as: "remote" },
    );
  await call("add-repo");
  const { binding } = await asWorker("bind", { worker: "bot", repository: "repo" });
  await asWorker("bundle", {
    binding,
    bundle: { version: 1, repository: "repo", spec: "Finish it", remaining: ["The tests"] },
  });
  expect(await call("allow", { task: 1 })).toMatchObject({ state: "working", agent: "bot", runs: [] });
  agent.script(say("Done."));
  await asWorker("events", { binding, sequence: 1, type: "completed", text: "Over to you" });
  expect((await callAndWait("open", { task: 1 })).state).toBe("ready");
  expect(agent.jobs[0].prompt).toMatch(/Handed over by bot[\s\S]*The tests/);
  expect((await asWorker("heartbeat", { binding })).instruction).toBe("stop");
});

test("a conversation that is still open elsewhere is adopted as a fork", async () => {
  const { addAgent, call, callAndWait } = await createApp();
  const found = { id: "abc123", title: "Fix it", updatedAt: new Date().toISOString(), live: true, damaged: false };
  const beta = addAgent("beta", { conversationsIn: async () => [found] });
  beta.script(say("Done."));
  expect(await call("adoptable")).toEqual([{ ...found, agent: "beta" }]);
  expect(await callAndWait("adopt", { conversation: "ABC" })).toMatchObject({ title: "Fix it", inPlace: true });
  expect([beta.jobs[0].resume, await call("adoptable")]).toMatchObject([{ id: "abc123", fork: true }, []]);
});

test("a command runs in the task's folder, and gives its exit code", async () => {
  const { agent, call, callAndWait, read } = await createApp();
  agent.script(say("Done."));
  const { workspace } = await callAndWait("new", { request: "Work" });
  expect((await call("exec", { task: 1, command: ["sh", "-c", "pwd > here; exit 7"] })).exitCode).toBe(7);
  expect(read("here", workspace)).toBe(`${workspace}\n`);
});

test("a preview serves the task's files until it is stopped", async () => {
  const server = `require("node:http").createServer((_, reply) => reply.end(require("node:fs").readFileSync("page.txt")))
    .listen(process.env.PORT ?? 3000, "127.0.0.1")`;
  const { agent, call, callAndWait, open } = await createApp({
    files: { "server.cjs": server, "page.txt": "old" },
    settings: { dev: "node server.cjs" },
    sandbox: true,
  });
  agent.script(write("page.txt", "new"), say("Done."));
  await callAndWait("new", { request: "Change the page" });
  const { url } = await call("preview", { task: 1 });
  const page = () => fetch(url).then((it) => it.text(), String);
  await expect.poll(page).toBe("new");
  expect(await open()).toMatchObject({ state: "ready", ports: [{ url }] });

  expect(await call("preview", { task: 1, stop: true })).toMatchObject({ running: false });
  expect([await page(), (await open()).ports]).toEqual([expect.stringContaining("fetch failed"), []]);
});

test("a preview needs a dev command, and stopping none is no error", async () => {
  const { agent, call, callAndWait, refusal, warnings } = await createApp();
  agent.script(say("Done."));
  await callAndWait("new", { request: "Work" });
  expect(await refusal("preview", { task: 1 })).toContain("No dev command is set");
  expect(await call("preview", { task: 1, stop: true })).toMatchObject({ running: false });
  expect(warnings).toContain("Task 1 had no preview.");
});
