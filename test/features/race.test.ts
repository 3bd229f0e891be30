import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { say, write } from "../support/scripted-agent.js";

const ranking = (...letters) =>
  say(JSON.stringify({ ranking: letters.map((candidate) => ({ candidate, reason: "Clearer" })) }));

async function withRivals() {
  const app = await createApp();
  app.addAgent("rude").always([write("a.txt", "no"), say("Done.")]);
  app.addAgent("polite").always([write("a.txt", "PLEASE"), say("Done.")]);
  return { ...app, agents: ["rude", "polite"] };
}

test("with every candidate failing there is no winner, even by force", async () => {
  const { agents, callAndWait, refusal } = await withRivals();
  expect(await callAndWait("race", { request: "Add a", agents, checks: ["false"] })).toMatchObject({
    kind: "race",
    failure: { message: expect.stringContaining("no winner") },
    race: { winner: null },
  });
  expect(await refusal("accept", { task: 1, force: true })).toContain("no winner");
});

test("a judge that makes no sense picks nobody, and only the judging is run again", async () => {
  const { agent, agents, call, callAndWait } = await withRivals();
  agent.script(say("Both are fine."), ranking("A", "A"), ranking("B", "A"));
  expect(await callAndWait("race", { request: "Add a", agents, judge: "alpha" })).toMatchObject({
    failure: { message: expect.stringContaining("wrong shape") },
    race: { winner: null },
  });
  const { runs, race, leadRun } = await callAndWait("rerun", { task: 1 });
  expect(runs.map(({ role }) => role)).toEqual(["candidate", "candidate", "judge", "judge"]);
  expect(race.candidates.find(({ rank }) => rank === 1).run).toBe(leadRun);
  expect((await call("stats")).agents.map(({ racesWon }) => racesWon.count).sort()).toEqual([0, 1]);
});

test("a spec is raced, and its own check picks the winner", async () => {
  const { agent, agents, call, callAndWait, refusal, read } = await withRivals();
  agent.script(say("## Goal\nSay it\n\n## Done when\n- `grep PLEASE a.txt`"));
  await callAndWait("new", { request: "Be polite", spec: true });
  expect(await callAndWait("race", { task: 1, agents })).toMatchObject({
    kind: "race",
    spec: { approved: 1 },
    race: { winner: 3 },
  });
  expect(await refusal("race", { task: 1, agents })).toContain("can no longer be raced");
  await call("accept", { task: 1 });
  expect(read("a.txt")).toBe("PLEASE");
});
