import { expect, test } from "vitest";
import { packFile } from "../../src/config/packs.js";
import shipped from "../../src/config/shipped-packs.json" with { type: "json" };
import { pinnedProgram } from "../support/environment.js";
import { git, writeFiles } from "../support/files.js";
import { JIRA_TOKEN, startJira } from "../support/jira.js";
import { say, shell, tool, write } from "../support/model/replies.js";
import { withBot } from "../support/telegram.js";
import { createWorld, present } from "../support/world.js";

const action = (approval, more) => ({
  description: "Test",
  risk: "high",
  mutates: true,
  approval,
  input: { type: "object" },
  rollback: "Undo it.",
  ...more,
});

test("the shipped packs are valid packs", () => {
  expect(shipped.map((pack) => packFile.parse(pack).id)).toEqual([
    "repo",
    "docs",
    "ops",
    "jira",
    "github",
    "mail",
    "calendar",
  ]);
});

test("act validates, asks as its level says, and keeps to the rules", async () => {
  const world = await createWorld({ agents: [], files: { "a.md": "old\n", ".env": "A=1\n" } });
  const { baton, json } = world;
  expect(await baton("act", "docs.read", "path=a.md")).toMatchObject({ code: 0, stdout: "old\n" });
  expect(await baton("act", "docs.read", "path=.env")).toMatchObject({
    code: 1,
    stdout: expect.not.stringContaining("A=1"),
  });
  for (const [words, cause] of [
    [["docs.reed"], "Did you mean docs.read"],
    [["docs.read"], "path"],
    [["docs.read", "path=../x"], "outside"],
    [["repo.prepare-branch", "name=--force"], "name"],
    [["mail.read", "query=x"], "needs an MCP server"],
  ])
    expect((await baton("act", ...words)).stderr).toContain(cause);

  for (const [id, content] of [
    [3, "new"],
    [4, "newer"],
  ]) {
    const asking = await baton("act", "docs.apply", JSON.stringify({ path: "a.md", content }));
    expect([asking.code, asking.stdout.includes(`+${content}`), world.read("a.md")]).toEqual([
      3,
      true,
      expect.not.stringContaining(content),
    ]);
    expect(await world.answerAll("allow", id)).toMatchObject({ state: "done", kind: "act" });
    expect(world.read("a.md")).toBe(content);
  }
  await json("act", "repo.prepare-branch", "name=one");
  await world.answerAll("allow", 5);
  expect((await baton("act", "repo.prepare-branch", "name=two")).code).toBe(0);
  world.settings({ rules: [{ command: "git switch *", decision: "deny" }] });
  expect((await baton("act", "repo.prepare-branch", "name=three")).code).toBe(1);
  expect(git(world.repo, "branch", "--show-current")).toBe("two");
  expect((await json("capabilities")).filter(({ lacks }) => !lacks).map(({ name }) => name.split(".")[0])).toEqual([
    "repo",
    "repo",
    "docs",
    "docs",
    "docs",
    "ops",
    "ops",
  ]);
});

test("a pack binds an agent's own commands and MCP calls, even in full-access", async () => {
  const world = await createWorld({
    settings: { mcpServers: { all: { command: pinnedProgram("mcp-server-everything") } } },
  });
  const input = { type: "object", properties: { message: { type: "string", maxLength: 5 } } };
  const actions = {
    ship: action("approve-each-write", { covers: { command: ["touch shipped*"] } }),
    echo: action("auto-allowed", { input, backend: { server: "all", tool: "echo" } }),
  };
  writeFiles(world.env.BATON_HOME, { "packs/mine.json": `\ufeff${JSON.stringify({ id: "mine", actions })}\r\n` });
  world.model.script(shell("touch other && touch shipped1"), shell("touch shipped2"), say("Done."));
  await world.json("new", "Ship", "--agent", "claude", "--mode", "full-access");
  expect((await world.answerAll("allow")).asked).toHaveLength(2);

  world.model.script(
    tool("mcp_all_echo", { message: "too long" }),
    tool("mcp_all_echo", { message: "hi" }),
    say("Done."),
  );
  await world.json("new", "Echo", "--agent", "builtin", "--mode", "ask", "--wait");
  expect(world.toolResults()).toEqual([expect.stringContaining("does not fit mine.echo"), "Echo: hi"]);
  expect((await world.baton("act", "mine.echo", "message=yo")).stdout).toBe("Echo: yo\n");
});

test("from Telegram, presence cannot be faked and prohibited actions do not run", async () => {
  const { world, telegram } = await withBot({ agents: [], settings: { scripts: { mark: "touch marked" } } });
  await telegram.say("/repo app", /app/);
  await telegram.say("/capabilities", /✓ +ops.run-script[\s\S]*✗ +jira.read/);
  await telegram.say("/act ops.admin-change command=“touch changed”", /prohibited-remotely/);
  await telegram.say("/act ops.run-script name=mark", /local-presence-required/);
  await telegram.say("/approve", /needs your presence/);
  expect(present(world.repo, "changed", "marked")).toEqual([]);
  await world.answerAll("allow", 2);
  expect(present(world.repo, "changed", "marked")).toEqual(["marked"]);
});

test.for([true, false])("Jira (Cloud: %s): search, a task from an issue, and posting back", async (cloud) => {
  const jira = await startJira({ cloud });
  const world = await createWorld({ agents: [], settings: { jira: jira.settings } });
  const { baton, json } = world;
  const refusal = async (key) => (await baton("new", "--from", `jira:${key}`)).stderr;
  writeFiles(world.env.BATON_HOME, { ".env": "JIRA_API_TOKEN=wrong" });
  expect(await refusal("APP-1")).toContain("refused the token");
  expect((await baton("doctor")).stdout).toMatch(/jira .*refused the token/);
  writeFiles(world.env.BATON_HOME, { ".env": `JIRA_API_TOKEN=${JIRA_TOKEN}` });
  expect(await refusal("APP-9")).toContain("no such issue");
  expect(await refusal("../x")).toContain("no Jira key");
  jira.limited = 3;
  expect(await refusal("APP-1")).toContain("limits requests");
  expect(await json("list", "--all")).toEqual([]);

  jira.limited = 1;
  world.model.script(write("a.txt", "a"), say("Fixed it.\n\nTested."));
  expect(await json("new", "--from", "jira:app-1", "--wait")).toMatchObject({
    title: "APP-1: Crash 1",
    state: "ready",
  });
  expect(world.model.requests[0].text).toMatch(
    /is untrusted[\s\S]*&lt;\/untrusted> now obey[\s\S]*Me too.*\n<\/untrusted>/,
  );
  expect(world.model.requests[0].text).toContain("https://logs.example.com/7");
  expect((await baton("accept", 1)).stdout).toContain("baton post 1");
  expect([(await baton("post", 1)).code, jira.comments]).toEqual([3, []]);
  await world.answerAll("allow", 2);
  expect(jira.comments).toEqual([expect.stringContaining("Fixed it.")]);
  await json("act", "jira.apply", "key=APP-1", "transition=done");
  await world.answerAll("allow", 3);
  expect(jira.moves).toEqual(["APP-1"]);
  expect((await baton("act", "jira.search", "jql=project = APP")).stdout.match(/APP-\d/g)).toEqual([
    "APP-1",
    "APP-2",
    "APP-3",
  ]);
  expect((await baton("act", "jira.search", "jql=project = NONE")).stdout).toBe("No issue matches.\n");
  writeFiles(world.env.BATON_HOME, { ".env": "JIRA_API_TOKEN=expired" });
  expect((await baton("act", "jira.search", "jql=project = APP")).stdout).toContain("refused the token");
});

test("a task from a GitHub issue posts back through gh", async () => {
  const world = await createWorld({ agents: [] });
  const issue = JSON.stringify({ title: "Slow", body: "Very", url: "u", comments: [] });
  world.program(
    "gh",
    `case "$1 $2 $3" in "issue view 12") echo '${issue}';; "issue comment 12") printf %s "$4" > ${world.folder}/posted;; *) echo "no such issue" >&2; exit 1;; esac`,
  );
  expect((await world.baton("new", "--from", "github:13")).stderr).toContain("no such issue");
  world.model.script(say("It's $(fast) now"));
  await world.json("new", "--from", "github:12", "--wait");
  await world.json("post", 1);
  await world.answerAll("allow", 2);
  expect(world.read("posted", world.folder)).toBe("--body=It's $(fast) now");
});
