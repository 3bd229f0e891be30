import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { writeFiles } from "../support/files.js";
import { failWith, say } from "../support/scripted-agent.js";

const agents = ["alpha", "beta"];

test("a blind debate opens independently, retries a failed turn, takes a follow-up and becomes a spec", async () => {
  const { agent, addAgent, call, callAndWait } = await createApp();
  const beta = addAgent("beta");
  agent.script(say("ONE"), failWith("auth"), say("RECAP"), say("THREE"), say("RECAP-2"), say("## Goal\nTabs"));
  beta.script(say("TWO"), say("FOUR"));
  expect(await callAndWait("debate", { question: "Tabs?", agents, blind: true, rounds: 1 })).toMatchObject({
    kind: "debate",
    state: "failed",
    debate: { questions: [{ turns: [{ text: "ONE" }, { text: "TWO" }] }], next: { role: "recap" } },
  });
  expect(beta.jobs[0].prompt).not.toContain("ONE");
  expect((await callAndWait("rerun", { task: 1 })).debate.questions[0].recap).toBe("RECAP");

  await callAndWait("follow-up", { task: 1, question: "Why?", blind: false });
  expect(beta.jobs[1]).toMatchObject({ resume: { id: "beta-1" }, prompt: expect.stringContaining("THREE") });
  expect((await call("transcript", { task: 1 })).markdown).toMatch(/Tabs\?[\s\S]*## beta, round 1\n\nFOUR/);
  expect(await callAndWait("spec-from-debate", { task: 1 })).toMatchObject({ id: 2, requests: [{ kind: "spec" }] });
  expect(agent.jobs.at(-1).prompt).toContain("RECAP-2");
});

test("a file that must not or cannot be sent is refused by name, and no task is made", async () => {
  const { repo, folder, call, refusal } = await createApp();
  const key = `ghp_${"a1".repeat(18)}`;
  writeFiles(repo, {
    "a.bin": "\0",
    ".env": "A=1",
    "big.txt": "x".repeat(205_000),
    "key.txt": key,
    "../outside.txt": "x",
  });
  symlinkSync(join(folder, "outside.txt"), join(repo, "link.txt"));
  const causes = {
    "gone.txt": "no such file",
    "a.bin": "binary",
    "../outside.txt": "outside",
    "link.txt": "outside",
    ".env": "credentials",
    "key.txt": "secret",
    "big.txt": "200 KB",
  };
  for (const [path, cause] of Object.entries(causes))
    expect(await refusal("debate", { question: `See @${path}.`, agents: ["alpha", "alpha"] })).toContain(cause);
  expect(await call("list")).toEqual([]);
});

test("whoever opens a follow-up answers it, and a dropped question is never asked", async () => {
  const { agent, addAgent, call, callAndWait, refusal } = await createApp();
  const beta = addAgent("beta");
  for (const side of [agent, beta]) side.always(say(`By ${side.id}`));
  await callAndWait("debate", { question: "One?", agents: ["alpha", "beta"], rounds: 1 });
  beta.script(failWith("crashed"));
  await callAndWait("follow-up", { task: 1, question: "Two?", first: "beta" });
  expect(beta.jobs.at(-1).prompt).toBe("# Question\n\nTwo?");
  await call("drop-questions", { task: 1 });
  const { debate } = await callAndWait("follow-up", { task: 1, question: "Three?" });
  expect(debate.questions.map(({ turns }) => turns.length)).toEqual([2, 0, 2]);
  expect(await refusal("drop-questions", { task: 1 })).toBe("No question is waiting.");
});

test("a file that was sent only with a dropped question is sent again", async () => {
  const { agent, addAgent, call, callAndWait } = await createApp({ files: { "a.txt": "CONTENTS" } });
  const beta = addAgent("beta");
  for (const side of [agent, beta]) side.always(say("Said."));
  agent.script(failWith("auth"));
  await callAndWait("debate", { question: "Is @a.txt long?", agents, rounds: 1 });
  await call("drop-questions", { task: 1 });
  await callAndWait("follow-up", { task: 1, question: "Is @a.txt short?" });
  expect(beta.jobs[0].prompt).toContain("CONTENTS");
});
