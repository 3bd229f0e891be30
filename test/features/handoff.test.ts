import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { writeFiles } from "../support/files.js";
import { say } from "../support/scripted-agent.js";

const OFFER = { work: "Add a cache", done: ["The interface"], remaining: ["Eviction"], risks: ["Stale reads"] };

test("offered work waits until it is accepted, then goes on in place on the default agent", async () => {
  const { call, wait, addAgent, repo } = await createApp({ settings: { routing: { default: "beta" } } });
  addAgent("beta").script(say("It evicts."));
  writeFiles(repo, { "cache.ts": "half done\n" });
  expect(await call("offer-handoff", OFFER)).toMatchObject({
    state: "needs_you",
    runs: [],
    offeredOn: [],
    requests: [{ kind: "handoff", details: expect.stringMatching(/Done:\n- The interface[\s\S]*`cache.ts`/) }],
  });
  await call("accept", { task: 1 }, { as: "remote" });
  expect(await wait()).toMatchObject({ inPlace: true, runs: [{ agent: "beta", result: "It evicts." }] });
  expect((await call("open-run", { task: 1, run: 1 })).brief).toMatch(
    /Remaining:\n- Eviction\n\nRisks:\n- Stale reads/,
  );
});

test("the same offer makes no second task while it stands, and a withdrawn one can be made again", async () => {
  const { call } = await createApp();
  const offers = await Promise.all([call("offer-handoff", OFFER), call("offer-handoff", OFFER)]);
  expect(offers.map(({ id }) => id)).toEqual([1, 1]);
  expect(await call("reject", { task: 1 })).toMatchObject({ state: "done", runs: [] });
  expect(await call("offer-handoff", OFFER)).toMatchObject({ id: 2 });
});

test("an offer can bring the desk's conversation, which its own agent continues in a copy", async () => {
  const { call, wait, addAgent } = await createApp();
  const found = (id, title, updatedAt) => ({ id, title, updatedAt, live: true, damaged: false });
  const conversations = [found("old", "Older work", "2026-01-01"), found("new", "Add a cache", "2026-01-02")];
  const beta = addAgent("beta", { conversationsIn: async () => conversations });
  beta.script(say("Done."));
  expect(await call("offer-handoff", { conversation: "last" })).toMatchObject({ title: "Add a cache" });
  await call("allow", { task: 1 });
  await wait();
  expect(beta.jobs).toMatchObject([{ resume: { id: "new", fork: true } }]);
});

test("what cannot be offered makes no task", async () => {
  const { call, refusal } = await createApp();
  for (const work of ["show", "4", "#4"])
    expect(await refusal("offer-handoff", { work })).toContain("Say what the work is");
  expect(await refusal("offer-handoff", { ...OFFER, agent: "nobody" })).toContain('no agent "nobody"');
  expect(await refusal("offer-handoff", { ...OFFER, conversation: "last" })).toContain("No conversation");
  expect(await refusal("offer-handoff", OFFER, { as: "run" })).toContain("refused to an agent");
  expect(await call("list", { all: true })).toEqual([]);
});
