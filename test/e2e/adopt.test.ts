import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pinnedProgram } from "../support/environment.js";
import { writeFiles } from "../support/files.js";
import { hang, say } from "../support/model/replies.js";
import { freePort } from "../support/ports.js";
import { openTerminal } from "../support/terminal.js";
import { createWorld } from "../support/world.js";

const OUTSIDE = {
  "claude-code": (world, text) => world.start(["-p", text], { program: pinnedProgram("claude") }),
  codex: (world, text) => world.start(["exec", text], { program: pinnedProgram("codex") }),
};

test.for(Object.keys(OUTSIDE))("a conversation begun in %s is continued, or forked while it is live", async (agent) => {
  const world = await createWorld();
  const { model, json } = world;
  model.script(say("The word is PELICAN."), say("Continued."), hang(), say("Forked."));
  await OUTSIDE[agent](world, "Pick a word");
  const found = await json("adopt");
  expect(found).toMatchObject([{ agent, title: "Pick a word", live: false }]);
  const task = await json("adopt", found[0].id.slice(0, 8), "Use it", "--wait");
  expect(task).toMatchObject({
    title: "Pick a word",
    inPlace: true,
    runs: [{ continuity: "resumed", result: "Continued." }],
  });
  expect(model.requests.at(-1).text).toMatch(/Pick a word[\s\S]*PELICAN[\s\S]*Use it/);
  expect(await json("adopt")).toEqual([]);

  OUTSIDE[agent](world, "Think of HERON");
  await expect.poll(() => model.requests.length).toBe(3);
  await expect.poll(() => json("adopt")).toMatchObject([{ live: true }]);
  const [{ id }] = await json("adopt");
  expect((await world.baton("adopt", id, "--wait")).stderr).toContain("in a fork of it");
  expect(model.requests.at(-1).text).toContain("HERON");
  const log = (await world.baton("log", 2, "--json")).stdout;
  expect(/"run.conversation"[^}]*}[^}]*"id": ?"([^"]+)"/.exec(log)[1]).not.toBe(id);
});

test("a half-written transcript is refused", async () => {
  const world = await createWorld();
  world.model.script(say("Hello."));
  await OUTSIDE["claude-code"](world, "Hi");
  const [{ id }] = await world.json("adopt");
  const projects = join(world.env.HOME, ".claude/projects");
  appendFileSync(join(projects, readdirSync(projects)[0], `${id}.jsonl`), '{"type":"assis');
  expect((await world.baton("adopt", id)).stderr).toContain("half-written");
  expect(await world.json("list", "--all")).toEqual([]);
});

test("attach opens Claude Code on the conversation, and the task goes on afterwards", async () => {
  const world = await createWorld();
  world.model.script(say("First answer."), hang(), say("Direct answer."), say("Went on."));
  const { workspace } = await world.json("new", "Begin", "--agent", "claude", "--wait");
  const trusted = { hasTrustDialogAccepted: true };
  const welcomed = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [world.env.ANTHROPIC_API_KEY.slice(-20)] },
    projects: { [workspace]: trusted, [world.repo]: trusted },
  };
  writeFiles(world.env.HOME, { ".claude.json": JSON.stringify(welcomed) });
  await world.json("rerun", 1, "More");
  await expect.poll(() => world.model.requests.length).toBe(2);
  // Its interface calls home despite the opt-outs, so that goes to a closed port.
  const terminal = openTerminal(world, ["attach", 1], {
    rows: 60,
    env: { HTTPS_PROXY: `http://127.0.0.1:${await freePort()}`, NO_PROXY: "127.0.0.1" },
  });
  await terminal.sees("First answer.");
  terminal.type("Said directly");
  await terminal.sees("Said directly");
  terminal.press("Enter");
  await terminal.sees("Direct answer.");
  terminal.type("/exit");
  await terminal.sees("/exit");
  terminal.press("Enter");
  await terminal.sees("EXIT 0");
  expect((await world.wait()).runs.at(-1).result).toBe("Went on.");
  expect(world.model.requests.at(-1).text).toContain("Said directly");
});
