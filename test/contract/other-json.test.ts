import { join } from "node:path";
import { test } from "vitest";
import { writeFiles } from "../support/files.js";
import { say, shell, write } from "../support/model/replies.js";
import { createHome } from "../support/nodes.js";
import { freePort } from "../support/ports.js";
import { createWorld } from "../support/world.js";
import { expectPromised, shapeOf } from "./promised.js";

// stored-data.test.ts has the commands that show tasks.

/** Runs each line, and returns the shapes of the answers. What follows `|` is left out of the name. */
async function shapesOf(world, lines) {
  const shapes = [];
  for (const line of lines) {
    const value = await world.json(...line.split(/[ |]+/));
    shapes.push(...shapeOf(value, line.split("|")[0].trim()).filter((it) => !/\.input\./.test(it)));
  }
  return shapes;
}

const SKILL = 'export const commands = [{ cmd: "/greet", desc: "Greets", handler: () => "Hello" }];';

test("no field has gone from the JSON of the commands that set up and guard", async () => {
  const world = await createWorld({
    agents: [],
    files: { "old/x": "x", ".baton/skills/hi.mjs": SKILL, Makefile: "test:\n\ttrue\n" },
    settings: { hooks: { "session-end": "true" }, mcpServers: { gone: { command: "false" } } },
  });
  const setUp = await shapesOf(world, [
    ...["init", "trust --yes", "doctor", "agents", "providers", "hooks", "capabilities", "completion bash"],
    ...["skills", "skills run greet", "skills disable hi", "servers", "servers disconnect", "remember a=b", "forget a"],
    ...[
      "policy deny --tool x",
      "policy",
      "policy forget --tool x",
      "policy import",
      "costs reset",
      "scan --install-hook",
    ],
    ...["diff", "commit Init", "branch next", "repo add", "repo init ../other", "repo remove other"],
  ]);
  writeFiles(world.repo, { ".baton/config.json": "{}" });
  await world.json("trust", "--yes");
  world.model.script(say("## Goal\nTidy"), write("a.txt", "a"), shell("touch ../x"), say("Done."));
  await world.json("new", "Tidy", "--spec", "--wait");
  const specs = await shapesOf(world, ["spec 1 status", "spec 1 diff"]);
  await world.json("spec", 1, "approve", "--wait");
  await world.answerAll("reject");
  const file = join(world.folder, "tasks.json");
  const moving = await shapesOf(world, [
    "undo 1",
    "redo 1",
    "scan",
    `export | ${file}`,
    "repo purge --yes",
    `import | ${file}`,
    "backup",
    "restore",
  ]);
  expectPromised("json-setting-up", [...setUp, ...specs, ...moving]);
});

test("no field has gone from the JSON of the commands that serve", async () => {
  const home = await createHome();
  await home.addNode("big");
  const shapes = await shapesOf(home, [
    ...["ui", "handoff", "serve --install", `pair | --address 127.0.0.1 --port ${await freePort()}`, "pair --off"],
    ...["node list", "node invite other", "node drain big", "node server", "node server --stop", "serve --stop"],
  ]);
  expectPromised("json-serving", shapes);
});
