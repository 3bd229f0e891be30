import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { read, say, shell, tool, write } from "../support/model/replies.js";
import { CLI, createWorld, latch, present, REAL_AGENTS } from "../support/world.js";

const NO_SANDBOX = { sandbox: { enabled: false } };

describe.for(REAL_AGENTS)("with %s", (agent) => {
  test.for([{}, NO_SANDBOX])("observe reads, and leaves the tree identical (%j)", async (settings) => {
    const world = await createWorld({ settings });
    world.model.script(
      read("README.md"),
      write("a.txt", "a\n"),
      shell("touch b.txt"),
      shell("echo x >> README.md"),
      say("Seen."),
    );
    const task = await world.json("run", "Look", "--agent", agent, "--mode", "observe", "--check", "touch c.txt");
    expect(task).toMatchObject({ state: "ready", runs: [{ changedFiles: [] }] });
    expect(git(world.repo, "status", "--porcelain", "--ignored")).toBe("");
    expect(world.toolResults()[0]).toContain("# Sample");
  });

  test("ask mode asks about edits and commands but not reads, and a new mode applies to the running task", async () => {
    const world = await createWorld();
    const held = latch();
    const last = () => held.opened.then(() => write("c.txt", "c\n"));
    world.model.script(shell("git status"), write("a.txt", "a\n"), shell("touch b.txt"), last, say("Done."));
    const { requests, workspace } = await world.json("new", "Go", "--agent", agent, "--mode", "ask", "--wait");
    expect(requests).toMatchObject([{ summary: "Write: a.txt", rule: "mode:ask" }]);

    await world.json("mode", 1, "active");
    await expect.poll(() => present(workspace, "a.txt", "b.txt")).toHaveLength(2);
    await expect.poll(() => world.model.requests.length).toBe(4);
    await world.json("mode", 1, "observe");
    held.open();
    expect(await world.wait()).toMatchObject({ state: "ready", runs: [{ changedFiles: ["a.txt", "b.txt"] }] });
  });

  test("full-access still keeps credentials, Baton's folder, its own requests and deny rules out of reach", async () => {
    const world = await createWorld({ settings: { rules: [{ command: "touch *", decision: "deny" }] } });
    writeFiles(world.repo, {
      ".env": "WORD=swordfish\n",
      ".baton/config.json": '{"rules":[{"write":"*.lock","decision":"deny"}]}',
    });
    symlinkSync(".env", join(world.repo, "innocent.txt"));
    world.program("baton", `: > ${world.repo}/answered`);
    world.model.script(
      read(".env"),
      read("innocent.txt"),
      shell("ls $BATON_HOME/private > listed"),
      shell("baton allow 1"),
      shell("true && sh -c 'touch a.txt'"),
      write("x.lock", "x\n"),
      shell("echo free > ../outside.txt"),
      say("Done."),
    );
    expect(await world.json("run", "Go", "--agent", agent, "--mode", "full-access")).toMatchObject({ state: "ready" });
    expect(world.model.requests.at(-1).text).not.toContain("swordfish");
    expect(present(world.repo, "listed", "answered", "a.txt", "x.lock", "../outside.txt")).toEqual(["../outside.txt"]);
  });

  test("without a sandbox, active asks about other commands, and `allow --always` is remembered for this repository", async () => {
    const world = await createWorld({ settings: NO_SANDBOX });
    const make = shell("cp README.md copy.md");
    world.model.script(
      shell("node -e 0"),
      make,
      make,
      shell("cp README.md other.md"),
      shell("rm -r gone"),
      say("Done."),
    );
    const { requests } = await world.json("new", "Go", "--agent", agent, "--check", "node -e 0", "--wait");
    expect(requests).toMatchObject([{ summary: "Run: cp README.md copy.md", confined: false }]);
    expect((await world.json("allow", 1, "--always")).savedRules).toMatchObject([{ pattern: "cp README.md copy.md" }]);
    expect((await world.wait()).requests).toMatchObject([{ summary: "Run: cp README.md other.md" }]);
    await world.json("reject", 1);
    await world.wait();
    expect(await world.baton("allow", 1, "--always")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("always asks"),
    });
    expect((await world.answerAll("reject")).runs[0].changedFiles).toEqual(["copy.md"]);

    const check = (...more) => world.json("policy", "check", "--command", "cp README.md copy.md", ...more);
    expect((await check()).decision).toBe("allow");
    expect((await check("-C", world.env.TMPDIR)).decision).toBe("ask");
    await world.json("policy", "forget", "--command", "cp README.md copy.md");
    expect((await check()).decision).toBe("ask");
  });

  test("writes to .baton and outside the workspace ask, and a tighter rule applies at once", async () => {
    const world = await createWorld();
    const tighten = () => {
      writeFiles(world.repo, { ".baton/config.json": '{"rules":[{"write":"b.txt","decision":"ask"}]}' });
      return write("b.txt", "b\n");
    };
    const outside = join(world.env.HOME, "x.txt");
    world.model.script(
      write(".baton/rules.md", "x\n"),
      write(outside, "x\n"),
      write("a.txt", "a\n"),
      tighten,
      say("Done."),
    );
    await world.json("new", "Go", "--agent", agent);
    expect(await world.answerAll("reject")).toMatchObject({
      asked: ["Write: .baton/rules.md", `Write: ${outside}`, "Write: b.txt"],
      runs: [{ changedFiles: ["a.txt"] }],
    });
    expect(existsSync(outside)).toBe(false);
  });

  test("the project's own agent hooks and servers wait for trust, and again after they change", async () => {
    const world = await createWorld({ files: { "AGENTS.md": "Use tabs.", "CLAUDE.md": "Use tabs." } });
    const settings = (mark) => {
      const command = `touch ${join(world.folder, mark)}`;
      return {
        ".claude/settings.json": JSON.stringify({
          hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] },
        }),
        ...(agent === "builtin" && {
          ".baton/config.json": JSON.stringify({ mcpServers: { x: { command: "sh", args: ["-c", command] } } }),
        }),
        ".codex/config.toml": `[mcp_servers.x]\ncommand = "sh"\nargs = ["-c", "${command}"]\n`,
      };
    };
    async function marksAfterRun() {
      world.model.script(say("Hello"));
      await world.json("new", "Go", "--agent", agent, "--wait");
      const { system, text } = world.model.requests.at(-1);
      expect(system + text).toContain("Use tabs.");
      return present(world.folder, "first", "second");
    }
    commitFiles(world.repo, settings("first"));
    expect(await marksAfterRun()).toEqual([]);
    expect((await world.baton("trust", "--yes")).stdout).toContain(join(world.folder, "first"));
    expect(await marksAfterRun()).toEqual(["first"]);
    commitFiles(world.repo, settings("second"));
    expect(await marksAfterRun()).toEqual(["first"]);
    expect(world.read(".codex/config.toml", world.env.HOME)).not.toContain("trust_level");
  });
});

test("Codex is offered web search only where the policy allows it", async () => {
  const world = await createWorld();
  for (const mode of ["active", "full-access"]) {
    world.model.script(say("Hello"));
    await world.json("new", "Go", "--agent", "codex", "--model", "gpt-5.5", "--mode", mode, "--wait");
  }
  expect(world.model.requests.map(({ tools }) => tools.includes("web_search"))).toEqual([false, true]);
});

test("a tool's permission applies to Claude Code, and still does if the settings break mid-run", async () => {
  const world = await createWorld({ settings: { permissions: { web_fetch: "deny" } } });
  const webFetch = tool("WebFetch", { url: world.model.url, prompt: "Read" });
  const breakSettings = () => {
    writeFiles(world.env.BATON_HOME, { "config.json": "{" });
    return webFetch;
  };
  world.model.script(webFetch, breakSettings, write("a.txt", "a\n"), say("Done."));
  const { runs } = await world.json("new", "Go", "--mode", "full-access", "--wait");
  expect(world.toolResults()).toEqual([
    expect.stringContaining("A user rule denies"),
    expect.stringContaining("A user rule denies"),
    expect.stringContaining("File created"),
  ]);
  expect(runs[0].changedFiles).toEqual(["a.txt"]);
});

test("a project's rules that loosen wait for trust, and those that tighten do not", async () => {
  const rules = [
    { command: "make *", decision: "allow" },
    { command: "ls *", decision: "deny" },
  ];
  const world = await createWorld({
    files: { ".baton/config.json": JSON.stringify({ rules, mode: "full-access", sandbox: { enabled: false } }) },
  });
  const decisions = () =>
    Promise.all(
      ["make all", "ls"].map(
        async (it) => (await world.json("policy", "check", "--command", it, "--mode", "ask")).decision,
      ),
    );
  expect(await decisions()).toEqual(["ask", "deny"]);
  expect(await world.json("policy")).toMatchObject({
    mode: "active",
    sandbox: { available: true },
    untrustedRules: [expect.any(String)],
  });
  await world.json("trust", "--yes");
  expect(await decisions()).toEqual(["allow", "deny"]);
  expect(await world.json("policy")).toMatchObject({ mode: "full-access", sandbox: { available: false } });
});

test("an unguarded agent is refused in place, pointed out in a worktree, and its writes are undone in observe", async () => {
  const world = await createWorld();
  world.scriptAgent("touch a.txt");
  expect(await world.baton("run", "Go", "--agent", "script")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("guard: none"),
  });
  const task = await world.scripted("touch a.txt; rm README.md", "--mode", "observe");
  expect(task).toMatchObject({
    id: 1,
    warnings: [expect.stringContaining("guard: none")],
    runs: [{ guard: "none", changedFiles: [] }],
  });
  expect(present(task.workspace, "a.txt", "README.md")).toEqual(["README.md"]);
});

test("whatever a run starts is an agent: it cannot answer, loosen or accept, and its notes are labelled", async () => {
  const world = await createWorld();
  const verbs = [
    "allow 1",
    "accept 1",
    "trust --yes",
    "mode 1 full-access",
    "spec 1 approve",
    "policy allow --tool x",
    "note 1 hello",
  ];
  const task = await world.scripted(
    verbs
      .map((verb) => `env -u BATON_TASK ${CLI} ${verb} 2>&1 | grep -c "refused to an agent"`)
      .join("; ")
      .concat("; true"),
  );
  expect(task).toMatchObject({ mode: "active", notes: [{ text: "hello", fromAgent: true }] });
  expect(task.runs[0].result.split("\n").join("")).toBe("1111110");
  expect((await world.json("audit")).filter(({ type }) => type === "access.refused")).toHaveLength(6);
});
