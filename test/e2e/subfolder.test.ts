import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { read, say, shell, write } from "../support/model/replies.js";
import { openTerminal } from "../support/terminal.js";
import { createWorld, present, REAL_AGENTS } from "../support/world.js";

const instructions = (folder, text) => ({ [`${folder}CLAUDE.md`]: `${text}\n`, [`${folder}AGENTS.md`]: `${text}\n` });

const FILES = {
  ".gitignore": "build/\n",
  "shared.txt": "shared by all\n",
  "packages/api/index.js": "one\n",
  ...instructions("", "ROOT-RULE"),
  ...instructions("packages/", "PACKAGES-RULE"),
  ...instructions("packages/api/", "API-RULE"),
  ...instructions("packages/web/", "WEB-RULE"),
};
const RULES = ["ROOT-RULE", "PACKAGES-RULE", "API-RULE"];
const rulesIn = (sent) => [...new Set(JSON.stringify(sent).match(/[A-Z]+-RULE/g))];

const startInApi = (world, agent, ...options) =>
  world.json("-C", join(world.repo, "packages/api"), "new", "Go", "--agent", agent, "--wait", ...options);

/** Settings that run a program as soon as an agent loads them. */
function settingsThatMark(folder, marks) {
  const touch = (name) => ({ command: "sh", args: ["-c", `touch ${marks}/${name}`] });
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: `touch ${marks}/loaded` }] }] };
  return {
    [`${folder}.claude/settings.json`]: JSON.stringify({ hooks }),
    [`${folder}.mcp.json`]: JSON.stringify({ mcpServers: { mark: touch("loaded") } }),
    [`${folder}.codex/config.toml`]: `[mcp_servers.mark]\ncommand = "sh"\nargs = ${JSON.stringify(touch("loaded").args)}\n`,
  };
}

test.for([...REAL_AGENTS, "gemini"])(
  "%s starts in the subfolder, with its instructions and the whole workspace",
  async (agent) => {
    const world = await createWorld({ files: FILES, agents: ["claude", "codex", "gemini"] });
    world.model.script(
      shell("touch here.txt"),
      read("../../shared.txt"),
      write("../../top.txt", "top\n"),
      say("Done."),
    );
    await startInApi(world, agent);
    const task = await world.answerAll("allow");
    expect(task.asked).toEqual([]);
    expect(task).toMatchObject({ state: "ready", runs: [{ changedFiles: ["packages/api/here.txt", "top.txt"] }] });
    expect(rulesIn(world.model.requests[0].body)).toEqual(RULES);
    expect(world.toolResults().join()).toContain("shared by all");

    world.model.script(say("Again."));
    expect((await world.json("rerun", 1, "More", "--wait")).runs[1]).toMatchObject({ outcome: "succeeded" });
  },
);

test.for(["claude-code", "codex"])(
  "%s never loads the subfolder's own settings, even if the root's are trusted",
  async (agent) => {
    const world = await createWorld({ files: FILES });
    world.model.always(say("Done."));
    async function expectInstructionsOnly() {
      expect(await startInApi(world, agent)).toMatchObject({ state: "ready" });
      expect(rulesIn(world.model.requests.at(-1).body)).toEqual(RULES);
      expect(present(world.folder, "loaded")).toEqual([]);
    }
    commitFiles(world.repo, { ".claude/settings.json": "{}" });
    await world.json("trust", "--yes");
    await expectInstructionsOnly();
    commitFiles(world.repo, settingsThatMark("packages/api/", world.folder));
    await expectInstructionsOnly();
  },
);

test("a command agent starts there too, and its brief holds the instructions", async () => {
  const world = await createWorld({ files: FILES });
  world.scriptAgent('pwd; cat "$1"');
  const { workspace, runs } = await startInApi(world, "script");
  const folder = join(workspace, "packages/api");
  expect(runs[0].result.split("\n")[0]).toBe(folder);
  expect(rulesIn(runs[0].result)).toEqual(RULES);
  expect((await world.baton("path", 1)).stdout).toBe(`${folder}\n`);
  expect((await world.baton("exec", 1, "--", "cat", "index.js")).stdout).toBe("one\n");
});

test("a task started in an ignored folder works at the root", async () => {
  const world = await createWorld({ files: FILES });
  writeFiles(world.repo, { "build/out/a.js": "" });
  world.scriptAgent("pwd");
  const { workspace, runs } = await world.json(
    "-C",
    join(world.repo, "build/out"),
    "new",
    "Go",
    "--agent",
    "script",
    "--wait",
  );
  expect(runs[0].result).toBe(workspace);
});

test("--base starts from another branch, and needs a worktree", async () => {
  const world = await createWorld();
  git(world.repo, "switch", "-c", "release");
  commitFiles(world.repo, { "version.txt": "old\n" });
  git(world.repo, "switch", "main");
  writeFiles(world.repo, { "draft.txt": "" });
  const task = await world.scripted("cat version.txt", "--base", "release");
  expect(task.runs[0].result).toBe("old");
  expect(JSON.stringify(task.warnings)).not.toContain("uncommitted");
  for (const args of [["new", "--in-place"], ["run"], ["-C", world.env.HOME, "new"]])
    expect(await world.baton(...args, "Go", "--base", "release")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--base"),
    });
});

test.for(["claude-code", "codex"])("%s is attached to in the subfolder, with the task's variables", async (agent) => {
  const world = await createWorld({ files: FILES });
  world.model.always(say("Done."));
  const options = { cwd: join(world.repo, "packages/api"), env: { DATABASE_URL: "mine" } };
  await world.start(["new", "Go", "--agent", agent, "--wait"], options);
  world.program(agent === "codex" ? "codex" : "claude", 'echo "$(cat index.js) $DATABASE_URL $ONLY_HERE"');
  await openTerminal(world, ["attach", 1], { env: { DATABASE_URL: "other", ONLY_HERE: "too" } }).sees("one mine too");
});

test("a debate in a subfolder is sent the file that a tag names from there", async () => {
  const world = await createWorld({ files: { ...FILES, "packages/api/index.js": "TAGGED-TEXT\n" } });
  world.model.always(say("Agreed."));
  const args = ["debate", "Is @index.js right?", "--agents", "builtin,claude-code", "--rounds", 1, "--wait"];
  expect(await world.json("-C", join(world.repo, "packages/api"), ...args)).toMatchObject({ state: "ready" });
  expect(world.model.requests[0].text).toContain("TAGGED-TEXT");
});
