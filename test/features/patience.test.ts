import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { failWith, say } from "../support/scripted-agent.js";

const OUTAGE = failWith("unavailable", { transient: true });

test("an outage that outlasts the setting fails the run, which says for how long it tried", async () => {
  const { agent, callAndWait } = await createApp({ settings: { timeouts: { outageSeconds: 1 } } });
  agent.always(OUTAGE);
  const { failure, runs } = await callAndWait("new", { request: "Go" });
  expect(failure.message).toContain("It was tried for 1 s (timeouts.outageSeconds)");
  expect([runs.length, agent.jobs.length]).toEqual([1, 4]);
});

test("an agent that is ready to take over spares the wait", async () => {
  const { agent, addAgent, callAndWait } = await createApp({ settings: { routing: { failover: ["beta"] } } });
  agent.script(OUTAGE);
  addAgent("beta").script(say("Done."));
  expect(await callAndWait("new", { request: "Go" })).toMatchObject({ state: "ready", runs: [{}, { agent: "beta" }] });
});

test("stop ends the wait", async () => {
  const { agent, call, open, wait } = await createApp();
  agent.script(failWith("quota", { transient: true, resetsAt: Date.now() + 300_000 }));
  await call("new", { request: "Go" });
  await expect.poll(async () => (await open()).wakeAt).not.toBeNull();
  await call("stop", { task: 1 });
  expect(await wait()).toMatchObject({ failure: { kind: "stopped" }, wakeAt: null });
});

test("half a reply before each fault does not renew the time", async () => {
  const { agent, callAndWait } = await createApp({ settings: { timeouts: { outageSeconds: 1 } } });
  agent.always((_, host) => [host.emit({ type: "message", text: "Half of" }), OUTAGE][1]);
  expect((await callAndWait("new", { request: "Go" })).failure.message).toContain("It was tried for 1 s");
});

test("if the agent that takes over is not signed in, the first comes back and waits", async () => {
  const settings = { routing: { failover: ["beta"] }, timeouts: { outageSeconds: 2 } };
  const { agent, addAgent, callAndWait } = await createApp({ settings });
  agent.script(OUTAGE, OUTAGE, say("Done."));
  addAgent("beta").script(failWith("auth"));
  const { state, runs } = await callAndWait("new", { request: "Go" });
  expect([state, runs.map((run) => run.agent)]).toEqual(["ready", ["alpha", "beta", "alpha"]]);
});
