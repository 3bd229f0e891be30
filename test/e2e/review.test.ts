import { expect, test } from "vitest";
import { say, shell, write } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

const findings = (...commands) =>
  say(
    JSON.stringify({
      findings: commands.map((command, index) => ({
        file: "a.txt",
        line: index + 1,
        summary: `Fault ${index}`,
        command,
      })),
    }),
  );

test("only a finding that Baton reproduces goes back from Codex to Claude Code", async () => {
  const { model, json } = await createWorld();
  model.script(
    ...[write("a.txt", "draft\n"), say("MY REASONING")],
    ...[
      shell("cat a.txt && rm README.md"),
      findings("grep -q final a.txt", null, "test -e README.md", "git push; false", "nonesuch"),
    ],
    ...[shell("echo final > a.txt"), say("Fixed.")],
  );
  const task = await json(
    "new",
    "Add a",
    "--agent",
    "claude",
    "--review",
    "codex",
    "--check",
    "test -e a.txt",
    "--wait",
  );
  expect(task).toMatchObject({
    state: "ready",
    warnings: [],
    reviews: [{ author: "claude-code", reviewer: "codex", outcome: "fixed" }],
  });
  expect(task.reviews[0].findings.map(({ blocking }) => blocking)).toEqual([true, false, false, false, false]);
  expect(task.runs.map(({ role, continuity }) => `${role} ${continuity}`)).toEqual([
    "work fresh",
    "review fresh",
    "repair resumed",
  ]);
  expect(model.requests[3].text).toMatch(/^(?![\s\S]*MY REASONING)[\s\S]*\+draft/);
  expect(model.requests[4].text).toMatch(/^(?![\s\S]*Fault 1)[\s\S]*a.txt:1: Fault 0/);
  expect((await json("diff", 1)).files).toMatchObject([{ path: "a.txt" }]);
});
