import { expect, test } from "vitest";
import { git, writeFiles } from "../support/files.js";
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

test("a fix that makes the checks worse is taken back", async () => {
  const world = await createWorld({ agents: [] });
  const { model, json } = world;
  model.script(write("a.txt", "works\n"), say("Done."), findings("false"), write("a.txt", "broken\n"), say("Fixed."));
  const { workspace } = await json("new", "Add a", "--check", "grep works a.txt", "--wait");
  expect((await world.baton("review", 1, "--agent", "builtin", "--check", "true")).stderr).toContain("its own checks");
  expect(await json("review", 1, "--agent", "builtin", "--wait")).toMatchObject({
    state: "ready",
    reviews: [{ outcome: "broke" }],
    warnings: [expect.stringContaining("taken back")],
  });
  expect(world.read("a.txt", workspace)).toBe("works\n");
  expect((await json("agents", "stats")).pairs).toMatchObject([{ reviews: 1, fixed: 0, broke: 1 }]);
});

test("uncommitted changes are reviewed in a copy, and an answer in the wrong shape is no review", async () => {
  const world = await createWorld({ agents: [] });
  const { model, json, baton, repo } = world;
  expect((await baton("review", "--agent", "builtin")).stderr).toContain("no uncommitted changes");
  writeFiles(repo, { "a.txt": "mine\n" });
  model.script(say("Looks fine!"), say("Really fine."), shell("echo theirs > a.txt"), findings("grep theirs a.txt"));
  expect(await json("review", "--agent", "builtin", "--wait")).toMatchObject({ state: "failed", reviews: [] });
  expect((await baton("rerun", 1, "--wait")).stdout).toMatch(/Baton reproduced a fault\n +blocking +a.txt:1/);
  expect([world.read("a.txt"), git(repo, "branch")]).toEqual(["mine\n", "* main"]);
});
