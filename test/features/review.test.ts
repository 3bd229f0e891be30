import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { git, writeFiles } from "../support/files.js";
import { say, write } from "../support/scripted-agent.js";

const finding = (command) =>
  say(JSON.stringify({ findings: [{ file: "a.txt", line: 1, summary: "A fault", command }] }));

test("a fix that makes the checks worse is taken back", async () => {
  const { agent, call, callAndWait, refusal, read } = await createApp();
  agent.script(write("a.txt", "works"), say("Done."), finding("false"), write("a.txt", "broken"), say("Fixed."));
  const { workspace } = await callAndWait("new", { request: "Add a", checks: ["grep works a.txt"] });
  expect(await refusal("review", { task: 1, agent: "alpha", checks: ["true"] })).toContain("its own checks");
  expect(await callAndWait("review", { task: 1, agent: "alpha" })).toMatchObject({
    state: "ready",
    reviews: [{ outcome: "broke" }],
    warnings: [expect.stringContaining("taken back")],
  });
  expect(read("a.txt", workspace)).toBe("works");
  expect((await call("stats")).pairs).toMatchObject([{ reviews: 1, fixed: 0, broke: 1 }]);
});

test("uncommitted changes are reviewed in a copy, and an answer in the wrong shape is no review", async () => {
  const { agent, callAndWait, refusal, read, repo } = await createApp();
  expect(await refusal("review", { agent: "alpha" })).toContain("no uncommitted changes");
  writeFiles(repo, { "a.txt": "mine" });
  agent.script(say("Looks fine!"), say("Really fine."), write("a.txt", "theirs"), finding("grep theirs a.txt"));
  expect(await callAndWait("review", { agent: "alpha" })).toMatchObject({ state: "failed", reviews: [] });
  expect((await callAndWait("rerun", { task: 1 })).reviews).toMatchObject([
    { outcome: "blocked", findings: [{ blocking: true }] },
  ]);
  expect([read("a.txt"), git(repo, "branch")]).toEqual(["mine", "* main"]);
});
