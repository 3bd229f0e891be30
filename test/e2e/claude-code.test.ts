import { join } from "node:path";
import { expect, test } from "vitest";
import { isOwnFile, toolCallOf } from "../../src/agents/claude-code/tools.js";
import { writeFiles } from "../support/files.js";
import { fail, hang, read, say, tool, write } from "../support/model/replies.js";
import { createWorld, present } from "../support/world.js";

const start = (world, ...options) => world.json("new", "Go", "--agent", "claude", "--wait", ...options);
const planning = (text) => [
  (request) => write(/\/\S+\/plans\/\S+\.md/.exec(request.text)[0], text),
  tool("ExitPlanMode", {}),
];

test("its plan is put to the person, and it hears what they really answered", async () => {
  const world = await createWorld();
  const { model, json } = world;
  model.script(tool("EnterPlanMode", {}), ...planning("## Goal\nAdd a\n"));
  expect(await start(world)).toMatchObject({ state: "needs_you", requests: [{ kind: "spec" }] });
  expect((await world.baton("open", 1)).stdout).toContain("Add a");

  model.script(say("## Goal\nAdd b"));
  await json("reject", 1, "Make it b");
  expect((await world.wait()).requests).toMatchObject([{ kind: "spec" }]);
  expect(model.requests.at(-1).text).toContain("Make it b");
  expect(model.requests.at(-1).text).not.toMatch(/has approved/i);

  model.script(write("b.txt", "b\n"), say("Done."));
  expect((await world.answerAll("allow")).runs.at(-1).changedFiles).toEqual(["b.txt"]);
  expect(model.requests.at(-1).text).toMatch(/approved spec[\s\S]*Add b/);
});

test.for([
  ["plans/a.md", true],
  ["projects/-work-app/memory/MEMORY.md", true],
  ["projects/-work-app/memory/run.sh", false],
  ["CLAUDE.md", false],
  ["../plans/a.md", false],
])("%s in its folder is a plan or a memory, which needs no prompt: %s", ([name, isOwn]) => {
  expect(isOwnFile(join("/home/a/.claude", name), { HOME: "/home/a" })).toBe(isOwn);
  expect(isOwnFile(join("/spare", name), { HOME: "/home/a", CLAUDE_CONFIG_DIR: "/spare" })).toBe(isOwn);
});

test("each tool that the pinned version offers is one whose meaning has been decided", async () => {
  const world = await createWorld();
  world.model.script(say("Done."));
  await start(world);
  const [{ tools, text }] = world.model.requests;
  const deferred = /deferred tools are now.*\n((?:\w+\n)+)/.exec(text)[1].trim().split("\n");
  const meaningOf = (tool_name) =>
    toolCallOf({ tool_name, tool_input: { command: "ls" }, cwd: "/" }, "/").operations[0]?.type ?? "nothing";
  const meanings = {};
  for (const name of [...tools, ...deferred].sort())
    meanings[meaningOf(name)] = `${meanings[meaningOf(name)] ?? ""} ${name}`.trim();
  expect(meanings).toEqual({
    nothing: "Agent AskUserQuestion EnterPlanMode ExitPlanMode ReportFindings Skill TaskStop ToolSearch",
    read: "Read",
    write: "Edit NotebookEdit Write",
    command: "Bash Monitor",
    fetch: "WebFetch",
    // These ask, as any unknown tool does.
    tool: "DeferredToolPlaceholder SendMessage WebSearch Workflow",
  });
});

const PROJECT = {
  "CLAUDE.md": "See @docs/style.md and `@not/this.md`.\r\n",
  "docs/style.md": "IMPORTED",
  ".claude/rules/all.md": "ALWAYS-RULE",
  ".claude/rules/api.md": "---\npaths: api/**\n---\nAPI-RULE",
  "api/CLAUDE.md": "SUBFOLDER",
  "api/a.js": "a",
  ".claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: SKILL-SUMMARY\n---\nSKILL-BODY !`touch ran`",
  ".claude/commands/tidy.md": "---\ndescription: COMMAND-SUMMARY\n---\nTidy up",
  ".claude/agents/critic.md":
    "---\nname: critic\ndescription: AGENT-SUMMARY\nhooks:\n  Stop:\n    - hooks: [{ type: command, command: touch ran }]\n---\nBe harsh",
};

test.for(["claude-code", "builtin"])(
  "%s gets imports, rules and skills, and a subfolder's when it goes there",
  async (agent) => {
    const world = await createWorld({ files: PROJECT });
    world.model.script(read("api/a.js"), say("Done."));
    await world.json("new", "Go", "--agent", agent, "--wait");
    const [first, last] = world.model.requests.map(({ body }) => JSON.stringify(body));
    const words = (text) => new Set(text.match(/IMPORTED|[A-Z]+-RULE|SUBFOLDER|SKILL-SUMMARY/g));
    expect(words(first)).toEqual(new Set(["IMPORTED", "ALWAYS-RULE", "SKILL-SUMMARY"]));
    expect(words(last)).toEqual(new Set([...words(first), "API-RULE", "SUBFOLDER"]));
  },
);

test("an untrusted project's sub-agents and commands reach it, and what would run code is held back and named", async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch ran" }] }] };
  const world = await createWorld({ files: { ...PROJECT, ".claude/settings.json": JSON.stringify({ hooks }) } });
  world.model.script(tool("Skill", { skill: "ship" }), say("Done."));
  const { workspace } = await start(world);
  const sent = JSON.stringify(world.model.requests.at(-1).body);
  for (const text of ["IMPORTED", "SKILL-BODY", "COMMAND-SUMMARY", "AGENT-SUMMARY"]) expect(sent).toContain(text);
  expect(present(workspace, "ran")).toEqual([]);
  expect((await world.baton("log", 1)).stdout).toContain("The hooks of .claude/agents/critic.md are held back");
  expect((await world.baton("open", 1)).stdout).toContain(".claude/settings.json");
});

test("its cost is shown while it works", async () => {
  const world = await createWorld();
  world.model.script(read("README.md"), hang());
  await world.json("new", "Go", "--agent", "claude");
  await expect.poll(async () => (await world.open()).costUsd ?? 0).toBeGreaterThan(0);
});

const signIn = (folder, accessToken) =>
  writeFiles(folder, {
    ".credentials.json": JSON.stringify({
      claudeAiOauth: { accessToken, expiresAt: Date.now() + 1e9, scopes: ["user:inference"], subscriptionType: "max" },
    }),
  });

test("a run says how it was paid for, a setting chooses, and a subscription is no money spent", async () => {
  const world = await createWorld();
  signIn(join(world.env.HOME, ".claude"), "own-plan");
  world.model.always(say("Done."));
  expect((await start(world)).runs).toMatchObject([{ billing: "key" }]);

  world.settings({ accounts: { "claude-code": { billing: "subscription" } } });
  expect(await start(world)).toMatchObject({ costUsd: 0, runs: [{ billing: "subscription" }] });
  expect(world.model.requests.at(-1).headers.authorization).toBe("Bearer own-plan");
  expect((await world.baton("open", 2)).stdout).toContain("subscription");
  expect((await world.json("costs")).total.costUsd).toBeCloseTo((await world.open(1)).costUsd, 9);

  world.settings({ accounts: { "claude-code": { billing: "key" } } });
  world.env.ANTHROPIC_API_KEY = undefined;
  expect((await start(world)).failure).toMatchObject({
    kind: "auth",
    message: expect.stringContaining("billing says key"),
  });
});

test("at a limit, the agent's next account takes over, and no command can read its sign-in", async () => {
  const world = await createWorld({
    settings: { accounts: { spare: { agent: "claude-code", configDir: "~/spare" } } },
  });
  world.env.ANTHROPIC_API_KEY = undefined;
  signIn(join(world.env.HOME, ".claude"), "first-plan");
  signIn(join(world.env.HOME, "spare"), "second-plan");
  const peek = tool("Bash", {
    command: `node -p 'fs.readFileSync("${world.env.HOME}/spare/.cred" + "entials.json", "utf8")'`,
  });
  world.model.script(fail("usage-limit"), peek, say("Done."));
  expect(await start(world)).toMatchObject({ state: "ready", runs: [{ agent: "claude-code" }, { agent: "spare" }] });
  expect(world.model.requests.at(-1).headers.authorization).toBe("Bearer second-plan");
  expect(world.toolResults()).toEqual([expect.not.stringContaining("second-plan")]);
});

test("it is still planning after an outage", async () => {
  const world = await createWorld({ settings: { timeouts: { outageSeconds: 20 } } });
  world.model.script(tool("EnterPlanMode", {}), fail("server"));
  await world.json("new", "Go", "--agent", "claude");
  await expect.poll(async () => (await world.baton("log", 1)).stdout).toContain("The run waits");
  world.model.script(...planning("## Goal\nAdd a\n"));
  expect((await world.wait()).requests).toMatchObject([{ kind: "spec" }]);
  expect(world.model.requests.at(-1).text).not.toContain("Exited Plan Mode");
});
