import { expect, test } from "vitest";
import { git } from "../support/files.js";
import { say, write } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

const FILES = { "my notes.md": "FILE-CONTENT\n" };
const times = (text, part) => text.split(part).length - 1;
const PAIR = ["--agents", "anthropic:claude-opus-4-6,anthropic:claude-haiku-4-5"];

test("Claude Code and Codex get the files once, then only the other's latest answer, and a stranger recaps", async () => {
  const { model, json, baton, repo } = await createWorld({ files: FILES });
  model.script(
    write("x.txt", "x"),
    ...["CLAUDE-1 $x_1$", "CODEX-1", "CLAUDE-2", "CODEX-2 $$\\sum_i a_i$$", "RECAP"].map(say),
  );
  const task = await json("debate", 'Is @"my notes.md" right? Ask bob@example.com', "--wait");
  expect(task).toMatchObject({ state: "ready", debate: { questions: [{ recap: "RECAP", files: ["my notes.md"] }] } });
  expect(task.runs.map(({ agent, continuity }) => `${agent} ${continuity}`)).toEqual([
    "claude-code fresh",
    "codex fresh",
    "claude-code resumed",
    "codex resumed",
    "claude-code fresh",
  ]);
  const [, claude1, codex1, claude2, codex2, recap] = model.requests;
  for (const request of [claude1, codex1, claude2, codex2]) expect(times(request.text, "FILE-CONTENT")).toBe(1);
  expect(claude1.text).toContain("$$…$$");
  const handoff = (await json("open", 1, "--run", 4)).brief;
  expect(handoff).toMatch(
    /^The other engineer's latest answer:\s+<answer>\nCLAUDE-2\n<\/answer>\s+Look for its flaws first[^\n]*$/,
  );
  expect(codex2.text).toContain(handoff);
  expect(recap.messages.filter(({ role }) => role === "assistant" || role === "tool")).toEqual([]);
  expect(recap.text).toMatch(/CLAUDE-1[\s\S]*CODEX-1[\s\S]*CLAUDE-2[\s\S]*CODEX-2/);
  expect(git(repo, "status", "--porcelain")).toBe("");

  model.script(...["CODEX-3", "CLAUDE-3", "RECAP-2", "## Goal\nDo it"].map(say));
  await json("debate", "--task", 1, 'And @"my notes.md" later?', "--rounds", 1, "--first", "codex", "--wait");
  expect(model.requests[6].text).toMatch(/CODEX-2[\s\S]*later\?/);
  expect(times(model.requests[7].text, "FILE-CONTENT")).toBe(1);
  expect((await baton("debate", "--task", 1, "--export")).stdout).toContain(
    "## codex, round 2\n\nCODEX-2 $$\\sum_i a_i$$\n\n## Recap",
  );
  expect(await json("debate", "--task", 1, "--to-spec", "--wait")).toMatchObject({
    id: 2,
    title: 'And @"my notes.md" later?',
    requests: [{ kind: "spec" }],
  });
  expect(model.requests.at(-1).text).toContain("RECAP-2");
});

test("a further question takes a new budget, but no other agents", async () => {
  const { model, json, baton } = await createWorld({ agents: [] });
  model.always(say("Tabs."));
  await json("debate", "Tabs?", ...PAIR, "--rounds", 1, "--wait");
  expect((await baton("debate", "--task", 1, "Why?", ...PAIR)).stderr).toContain("keeps its agents");
  expect(await json("debate", "--task", 1, "Why?", "--budget", "0.000001", "--wait")).toMatchObject({
    failure: { kind: "budget" },
  });
  expect(model.requests).toHaveLength(3);
});
