import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git } from "../support/files.js";
import { say, shell, write } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

/** Answers each model with its own steps, whichever asks first. */
function byModel(model, scripts) {
  const reply = (request) =>
    (request.text.includes("Rank them") ? scripts.judge : scripts[request.model]).shift()(request);
  for (const [name, steps] of Object.entries(scripts))
    scripts[name] = steps.map((step) => (typeof step === "function" ? step : () => step));
  model.script(...Array(Object.values(scripts).flat().length).fill(reply));
}

function preferring(word) {
  return ({ text }) => {
    const candidates = [...text.matchAll(/<candidate name="(\w)">([\s\S]*?)<\/candidate>/g)].sort(
      (a, b) => b[2].includes(word) - a[2].includes(word),
    );
    return say(
      `\`\`\`json\n${JSON.stringify({ ranking: candidates.map(([, candidate]) => ({ candidate, reason: "Clearer" })) })}\n\`\`\``,
    );
  };
}

test("a blind judge ranks Claude Code and Codex, and another candidate can still be accepted", async () => {
  const world = await createWorld();
  const { model, json, baton, repo } = world;
  byModel(model, {
    "claude-sonnet-4-6": [write("a.txt", "long // by Claude Code\n"), say("Claude did it.")],
    "gpt-5.5": [write("a.txt", "neat // by Codex\n"), say("Codex did it.")],
    judge: [preferring("neat")],
  });
  const { race, state } = await json(
    "race",
    "Add a",
    "--agents",
    "claude:claude-sonnet-4-6,codex:gpt-5.5",
    "--check",
    "test -e a.txt",
    "--judge",
    "builtin",
    "--wait",
  );
  expect([state, race]).toMatchObject([
    "ready",
    {
      winner: 2,
      candidates: [
        { rank: 2, added: 1 },
        { rank: 1, reason: "Clearer" },
      ],
    },
  ]);
  expect(model.requests.at(-1).text).not.toMatch(/claude|codex|gpt/i);
  expect((await baton("diff", 1)).stdout).toContain("+neat");
  expect((await baton("open", 1)).stdout).toMatch(/2 +codex\S* +winner +1 of 1 +\+1 -0/);
  expect((await baton("diff", 1, "--run", 1)).stdout).toContain("+long");
  await json("accept", 1, "--run", 1);
  expect(world.read("a.txt")).toContain("long");
  expect(git(repo, "for-each-ref", "refs/baton")).toContain("run-2-after");
  await json("gc");
  expect(git(repo, "for-each-ref")).not.toMatch(/run-2-after|heads\/baton/);
  expect(readdirSync(join(world.env.BATON_HOME, "worktrees"))).toEqual([]);
  expect((await json("agents", "stats")).agents).toMatchObject([
    {
      agent: "claude-code",
      passedFirstTime: { count: 1, of: 1 },
      accepted: { count: 1, of: 1 },
      racesWon: { count: 1, of: 1 },
    },
    { agent: "codex", accepted: { of: 0 }, racesWon: { count: 0, of: 1 } },
  ]);
});

test("the only candidate that passes lands with no judge, while one crashes and one waits for permission", async () => {
  const world = await createWorld({ agents: [] });
  world.scriptAgent("echo good > a.txt", "good");
  world.scriptAgent("echo bad > a.txt; exit 9", "crashing");
  world.model.script(shell("git push"), write("a.txt", "bad\n"), say("Done."));
  await world.json("race", "Add a", "--agents", "builtin,crashing,good", "--check", "grep good a.txt");
  await expect
    .poll(async () => (await world.open()).runs.map(({ outcome }) => outcome))
    .toEqual([null, "failed", "succeeded"]);
  const { race, runs } = await world.answerAll("reject");
  expect([race.winner, runs.length]).toEqual([3, 3]);
  await world.json("accept", 1);
  expect(world.read("a.txt")).toBe("good\n");
});

test("a race whose worker dies keeps each candidate's work, and reruns only those that were cut off", async () => {
  const world = await createWorld({ agents: [] });
  world.scriptAgent("echo good > a.txt", "quick");
  world.scriptAgent(`echo half > b.txt; mkdir ${world.folder}/once && sleep 600; false`, "slow");
  await world.json("race", "Add a", "--agents", "quick,slow");
  await expect
    .poll(
      async () => (await world.open()).runs[0]?.outcome === "succeeded" && readdirSync(world.folder).includes("once"),
    )
    .toBe(true);
  process.kill(world.claims()[0].owner.pid, "SIGKILL");
  expect((await world.wait()).runs[1]).toMatchObject({ failure: { kind: "interrupted" }, changedFiles: ["b.txt"] });
  expect(await world.json("rerun", 1, "--wait")).toMatchObject({
    race: { winner: 1 },
    runs: [{}, {}, { agent: "slow" }],
  });
});
