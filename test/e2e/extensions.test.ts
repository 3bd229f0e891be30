import { spawn } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { pinnedProgram } from "../support/environment.js";
import { git, writeFiles } from "../support/files.js";
import { say, shell, tool, write } from "../support/model/replies.js";
import { freePort } from "../support/ports.js";
import { createWorld, present, REAL_AGENTS } from "../support/world.js";

const EVENTS = ["session-start", "pre-tool", "post-tool", "post-response", "session-end", "pre-commit"];

test.for(REAL_AGENTS)("all six hooks fire for %s, and exit 2 blocks a call", async (agent) => {
  const world = await createWorld();
  const record = `cat >> ${world.folder}/hooks.jsonl`;
  world.settings({ hooks: Object.fromEntries(EVENTS.map((event) => [event, [record]])) });
  writeFiles(world.repo, {
    ".baton/hooks/pre-tool": "#!/bin/sh\ngrep -q blocked.txt || exit 0\necho Not that one\nexit 2\n",
  });
  chmodSync(join(world.repo, ".baton/hooks/pre-tool"), 0o755);
  await world.json("trust", "--yes");
  world.model.script(write("a.txt", "a\n"), shell("touch blocked.txt"), say("Done."));
  expect((await world.json("new", "Go", "--agent", agent, "--wait")).runs[0].changedFiles).toEqual(["a.txt"]);
  expect(world.model.requests.at(-1).text).toContain("Not that one");
  await world.json("accept", 1);
  const fired = world.read("hooks.jsonl", world.folder).trim().split("\n").map(JSON.parse);
  expect([...new Set(fired.map(({ event }) => event))]).toEqual(EVENTS);
  expect(fired[1]).toMatchObject({ task: 1, agent, operations: [{ type: "write" }] });
});

test("a failing pre-commit hook stops accept, commit and an agent's own commit", async () => {
  const world = await createWorld({ settings: { hooks: { "pre-commit": "echo Not today; false" } } });
  world.model.script(write("a.txt", "a\n"), shell("git add . && git -C . commit -m x"), say("Done."));
  await world.json("new", "Go", "--agent", "builtin", "--mode", "full-access", "--wait");
  writeFiles(world.repo, { "b.txt": "b" });
  const said = [
    world.toolResults()[1],
    (await world.baton("accept", 1)).stderr,
    (await world.baton("commit", "B")).stderr,
  ];
  expect(said).toEqual(Array(3).fill(expect.stringContaining("Not today")));
  expect(git(world.repo, "rev-list", "--count", "--branches")).toBe("1");
});

test("a project's hooks, script skills and servers wait for trust, and again when they change", async () => {
  const world = await createWorld();
  const mark = (name) => `require("fs").writeFileSync("${world.folder}/${name}", "")`;
  const settings = {
    hooks: { "session-start": `touch ${world.folder}/hook` },
    mcpServers: { s: { command: "node", args: ["-e", mark("server")] } },
  };
  writeFiles(world.repo, { ".baton/config.json": JSON.stringify(settings), ".baton/skills/s.js": mark("skill") });
  world.model.script(...Array(3).fill(say("Done.")));
  const marks = async () =>
    (await world.json("run", "Go", "--agent", "builtin")) &&
    present(world.folder, "hook", "server", "skill", "changed");
  expect(await marks()).toEqual([]);
  await world.json("trust", "--yes");
  expect(await marks()).toEqual(["hook", "server", "skill"]);
  writeFiles(world.repo, { ".baton/skills/s.js": mark("changed") });
  expect(await marks()).not.toContain("changed");
});

test("skills of each form add instructions, tools and commands; a broken or disabled one adds nothing", async () => {
  const shout = `{ type: "function", function: { name: "shout", parameters: { type: "object", properties: { text: { type: "string" } } } }, execute: ({ text }) => { if (!text) throw new Error("No text"); return text.toUpperCase() + (process.env.ANTHROPIC_API_KEY ?? ""); } }`;
  const files = {
    "package.json": '{"type":"module"}',
    ".baton/skills/style.MD": "\ufeff# Style\r\nUse tabs.\r\n",
    ".baton/skills/off.md": "Never shown",
    ".baton/skills/ship/SKILL.md": "---\nname: release\ndescription: >\n  How to\n  release\n---\nLong text",
    ".baton/skills/old.js": `module.exports = { name: "loud", instructions: "Shout often", tools: [${shout}] };`,
    ".baton/skills/new.mjs":
      'export const commands = [{ cmd: "/greet", desc: "Greets", handler: (who) => console.log("Hello " + who) }];',
    ".baton/skills/broken.cjs": 'throw new Error("Kaput");',
  };
  const world = await createWorld({ files });
  await world.json("trust", "--yes");
  await world.json("skills", "disable", "off");
  world.model.script([tool("skill_shout", { text: "hi" }), tool("skill_shout", {})], say("Done."));
  expect((await world.baton("run", "Go", "--agent", "builtin", "--mode", "full-access")).stdout).toContain(
    "broken.cjs is left out: Kaput",
  );
  expect(world.toolResults()).toEqual(["HI", "No text"]);
  const { system } = world.model.requests[0];
  for (const text of ["Use tabs.", "Shout often", "How to release", "ship/SKILL.md"]) expect(system).toContain(text);
  expect(system).not.toMatch(/Never shown|Long text/);
  expect(await world.json("skills", "run", "greet", "you")).toEqual({ output: "Hello you" });
});

test("the reference MCP server works over stdio and HTTP, behind the gate, beside one that hangs", async () => {
  const world = await createWorld();
  const [program, PORT] = [pinnedProgram("mcp-server-everything"), await freePort()];
  const server = spawn(program, ["streamableHttp"], { env: { PATH: world.env.PATH, PORT } });
  onTestFinished(() => void server.kill());
  await expect
    .poll(() =>
      fetch(`http://127.0.0.1:${PORT}/`).then(
        () => true,
        () => false,
      ),
    )
    .toBe(true);
  const mcpServers = {
    near: { command: program },
    far: { url: `http://127.0.0.1:${PORT}/mcp` },
    hung: { command: "sleep", args: ["600"] },
  };
  world.settings({ mcpServers, timeouts: { extensionSeconds: 8 }, permissions: { "mcp_near_*": "allow" } });
  world.model.script(
    [tool("mcp_near_get-sum", { a: "2", b: 3 }), tool("mcp_near_get-env", {}), tool("mcp_far_echo", { message: "Hi" })],
    say("Done."),
  );
  await world.json("new", "Go", "--agent", "builtin");
  expect(await world.answerAll("allow")).toMatchObject({
    state: "ready",
    asked: ['Use mcp_far_echo: {"message":"Hi"}'],
  });
  expect(world.toolResults()).toEqual([
    expect.stringContaining("is 5"),
    expect.not.stringContaining("dummy-"),
    "Echo: Hi",
  ]);
  expect((await world.baton("log", 1)).stdout).toContain('The MCP server "hung" is left out');
  await world.json("servers", "disconnect", "hung");
  expect(await world.json("servers")).toMatchObject([{ problem: null }, { problem: null }, { enabled: false }]);
});

test("edits are undone and redone one by one, but never over a later edit", async () => {
  const world = await createWorld();
  const { json, baton, repo } = world;
  world.model.script(write("README.md", "Two\n"), write("new.txt", "New\n"), say("Done."));
  await json("run", "Go", "--agent", "builtin", "--mode", "active");
  await json("undo", 1);
  expect([present(repo, "new.txt"), world.read("README.md")]).toEqual([[], "Two\n"]);
  expect(await json("history", 1)).toMatchObject([
    { files: ["README.md"], undone: false },
    { files: ["new.txt"], undone: true },
  ]);
  writeFiles(repo, { "README.md": "By hand\n" });
  expect((await baton("undo", 1)).stderr).toContain("would overwrite a later edit of README.md");
  await json("redo", 1);
  expect([world.read("new.txt"), world.read("README.md")]).toEqual(["New\n", "By hand\n"]);
});

test("another agent is undone a run at a time, and only 50 edits are kept", async () => {
  const world = await createWorld();
  const { workspace } = await world.scripted("printf 'caf\\351\\n' > README.md; touch new.txt");
  expect(await world.json("undo", 1)).toEqual({ files: ["README.md", "new.txt"] });
  expect(git(workspace, "status", "--porcelain")).toBe("");
  world.model.script(
    Array.from({ length: 52 }, (_, at) => write("a.txt", `${at}`)),
    say("Done."),
  );
  await world.json("rerun", 1, "--agent", "builtin", "--wait");
  expect(await world.json("history", 1)).toHaveLength(50);
});

test("remembered facts are in every agent's brief until they are forgotten", async () => {
  const { json, scripted } = await createWorld();
  await json("remember", "db = port 5433");
  expect(await json("remember", "Tests are slow")).toEqual({ key: "fact-1", value: "Tests are slow" });
  await json("forget", "fact-1");
  const { runs } = await scripted('cat "$1"');
  expect(runs[0].result).toMatch(/^(?![\s\S]*slow)[\s\S]*- db: port 5433/);
});

test("commit proposes a message from the diff, refuses a secret, and branch makes one", async () => {
  const { json, baton, repo, model } = await createWorld();
  await json("branch", "my work");
  writeFiles(repo, { "new.txt": "Fresh\n", ".env": "A=1\n" });
  expect((await baton("diff")).stdout).toContain("+Fresh");
  model.script(say("Add a fresh file"));
  await json("commit", "--yes");
  expect(model.requests[0].text).toContain("+Fresh");
  expect([git(repo, "log", "-1", "--format=%s", "my-work"), git(repo, "status", "--porcelain")]).toEqual([
    "Add a fresh file",
    "?? .env",
  ]);
  writeFiles(repo, { "key.txt": `ghp_${"a1".repeat(18)}\n` });
  expect((await baton("commit", "Key")).stderr).toContain("looks like a secret");
});

test("init imports .nex and .work once, overwriting nothing and trusting nothing", async () => {
  const settings = {
    permissions: { bash: "allow" },
    costLimits: { anthropic: 5 },
    toolTiers: { "local:*": "essential" },
    skills: { disabled: ["x"] },
    hooks: { "pre-commit": ["true"] },
    mcpServers: { a: { command: "a" } },
  };
  const files = {
    ".nex/config.json": `\ufeff${JSON.stringify({ ...settings, theme: "dark" })}`,
    ".nex/skills/style.md": "Use tabs",
    ".nex/hooks/post-tool": "#!/bin/sh\n",
    ".nex/memory/memory.json": '{"lang": {"value": "TypeScript"}}',
    ".nex/sessions/good.json":
      '{"messages": [{"role": "user", "content": "Old question"}, {"role": "assistant", "content": "Old answer"}]}',
    ".nex/sessions/half.json": '{"messages": [',
    ".nex/plans/p.json": '{"task": "Old plan", "steps": []}',
    ".nex/push-allowlist": "# false alarms\r\nEXAMPLE\r\n",
    ".work/rules.md": "No new dependencies",
    ".work/routing.json": '{"default": "auto", "prefer": ["codex"]}',
    ".work/providers/mine.json": '{"id": "mine", "command": ["my-agent", "{prompt}"]}',
    ".work/tasks/001/prompt.md": "Old task\r\n",
  };
  const world = await createWorld({ files, agents: [] });
  const { json, baton } = world;
  expect((await baton("init")).stderr).toContain("baton init --import");
  expect((await json("init", "--import")).skipped).toEqual([
    expect.stringContaining('"theme"'),
    expect.stringContaining("half.json:1"),
  ]);
  await json("init", "--import");
  expect(JSON.parse(world.read(".baton/config.json"))).toMatchObject({ ...settings, routing: { prefer: ["codex"] } });
  expect(world.read(".baton/rules.md")).toBe("No new dependencies");
  expect((await json("list", "--all")).map(({ title, state }) => `${title} ${state}`)).toEqual([
    "Old plan needs_you",
    "good ready",
    "Old task done",
  ]);
  expect((await baton("import", ".nex")).stdout).toContain("Nothing new to import.");
  expect((await baton("log", 1)).stdout).toContain("Old answer");
  world.model.script(say("New answer"));
  expect((await world.start(["chat", 1], { input: "New question\n" })).stdout).toContain("New answer");
  expect(world.model.requests[0].text).toMatch(/Old answer[\s\S]*New question/);
  expect(await json("memory")).toEqual([{ key: "lang", value: "TypeScript" }]);
  expect(await json("hooks")).toEqual([]);
  writeFiles(world.repo, { "key.txt": `ghp_${"a1".repeat(18)} // EXAMPLE\n` });
  expect((await json("scan")).leaks).toEqual([]);
});
