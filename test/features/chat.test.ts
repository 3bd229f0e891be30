import { expect, test } from "vitest";
import { fillTemplate } from "../../src/features/chat/project-commands.js";
import { createApp } from "../support/app.js";
import { failWith, say, shell, spend, write } from "../support/scripted-agent.js";

test("a slash command takes the flags of its command, and all from the first other word is text", async () => {
  const { agent, type, wait, open, read } = await createApp();
  agent.script(write("a.txt", "1"), say("One."), write("a.txt", "2"), say("Two."));
  await type("/new --check “test -e a.txt” —budget=$5 --check true explain the --mode flag");
  const { workspace, ...task } = await wait();
  expect(task).toMatchObject({
    request: "explain the --mode flag",
    budgetUsd: 5,
    checks: [{ command: "test -e a.txt" }, { command: "true" }],
  });
  await type("/continue --effort high again");
  expect((await wait()).effort).toBe("high");
  await type("/rewind --run 1");
  expect(read("a.txt", workspace)).toBe("1");
  await type("/rewind --undo");
  expect(await type("/diff --stat")).toMatch(/a.txt +\+1/);
  await type("/note --force is not to be used");
  expect((await open()).notes).toEqual([{ text: "--force is not to be used" }]);
  expect(await type('/policy check --command "git push"')).toMatch(/^ask: /);
  await expect(type("/accept --onto")).rejects.toThrow("--onto needs a value");
  await expect(type("/accept -e")).rejects.toThrow("only on the command line");
  expect(await type('/accept -m "Add a"')).toMatch(/^Accepted/);
});

test("yes approves a spec, but grants only a permission that was on the screen", async () => {
  const { agent, type, wait } = await createApp();
  agent.script(say("## Goal\nPush"), shell("git push"), say("Done."), say("Heard."));
  await type("/new --spec Push it");
  await wait();
  expect(await type("Yes")).toBe("Approved.");
  const { requests } = await wait();
  expect(await type("yes")).toContain("still waits for your permission");
  await type("use a fork", { shown: requests[0] });
  await wait();
  expect(agent.heard[0]).toContain("use a fork");
});

test("a chat is renamed, given files and another agent, and a few words are expanded", async () => {
  const { agent, addAgent, call, callAndWait } = await createApp({
    files: { "a.txt": "a", ".baton/project.md": "Use tabs" },
  });
  const beta = addAgent("beta");
  agent.script(say("Hello."), say("A full brief"));
  beta.script(say("Seen."));
  expect((await callAndWait("new", { request: "Hi", chat: true, inPlace: true })).kind).toBe("chat");
  expect((await call("rename", { task: 1, title: "Greeting" })).title).toBe("Greeting");
  await call("choose", { task: 1, agent: "beta" });
  await call("add-files", { task: 1, attachments: ["a.txt"] });
  await callAndWait("rerun", { task: 1, message: "Look" });
  expect(beta.jobs[0].attachments).toMatchObject([{ name: "a.txt" }]);
  expect(await call("expand", { text: "fix" })).toEqual({ brief: "A full brief" });
  expect([await call("insight", { task: 1 }), await call("usual-mode", { inPlace: true })]).toEqual([
    { checklist: null, context: null, nextAgent: "beta" },
    { mode: "ask" },
  ]);
  expect([await call("paths"), await call("project-context")]).toMatchObject([
    [".baton/project.md", "a.txt"],
    [{ text: "Use tabs" }],
  ]);
});

test("a project's commands take their arguments, on any agent, and never replace Baton's own", async () => {
  const files = {
    ".claude/commands/Fix_Issue.md":
      "\ufeff---\r\ndescription: Fix it: fast\r\nargument-hint: [number] [kind]\r\n---\r\nFix $1 as $2\r\n",
    ".claude/commands/web/test.md": "Test the site",
    ".claude/commands/review.md": "Theirs",
    ".baton/commands/review.md": "Review $ARGUMENTS",
    ".baton/commands/empty.md": "---\ndescription: Nothing\n---\n",
  };
  const { agent, type, wait } = await createApp({ files });
  agent.always(say("Done."));
  for (const line of ['/fix-issue 12 "a bug"', "/test in Firefox", "/project:review all"]) {
    await type(line);
    await wait();
  }
  expect(agent.jobs.map(({ prompt }) => prompt)).toEqual(
    ["Fix 12 as a bug", "Test the site\n\nARGUMENTS: in Firefox", "Review all"].map((it) =>
      expect.stringContaining(it),
    ),
  );
  expect(await type("/help")).toMatch(/\/fix-issue \[number\] \[kind\]: Fix it: fast\n\/project:review: Review/);
  await expect(type("/empty")).rejects.toThrow(".baton/commands/empty.md has no prompt");
  await expect(type("/fix-isue")).rejects.toThrow("Did you mean /fix-issue?");
});

test.for([
  ["$0 then $1", "a b", "a then b"],
  ["$ARGUMENTS[1], of $ARGUMENTS", "a b", "b, of a b"],
  ["Say $1", "'$ARGUMENTS $&'", "Say $ARGUMENTS $&"],
  ["Under $1.50 or \\$1 or $5 in $HOME: $1", "don't", "Under $1.50 or $1 or $5 in $HOME: don't"],
  ["Move $from", "src", "Move src"],
  ["Status: !`git status`", "", "Status: (run `git status` to see this)"],
])("the template %s", ([template, typed, wanted]) => {
  expect(fillTemplate(template, typed, ["from"])).toBe(wanted);
});

test("a summary replaces the conversation but keeps notes, a failure, and what the agent has not heard", async () => {
  const { agent, call, callAndWait, refusal } = await createApp();
  agent.script(say("One."));
  await callAndWait("new", { request: "First" });
  await call("note", { task: 1, note: "KEPT" });
  await call("chat-command", { task: 1, command: "echo HEARD" });
  agent.script(say("Two."), failWith("crashed"), failWith("auth"), say("SUMMARY"), say("Three."));
  await callAndWait("rerun", { task: 1, message: "SECOND" });
  await callAndWait("rerun", { task: 1, message: "FAILED" });
  await call("chat-command", { task: 1, command: "echo UNHEARD" });
  for (const outcome of ["failed", "succeeded"]) {
    const { failure, runs } = await callAndWait("compact", { task: 1 });
    expect([failure.kind, runs.at(-1).outcome, agent.jobs.at(-1).resume.id]).toEqual(["crashed", outcome, "alpha-1"]);
  }
  expect(await refusal("compact", { task: 1 })).toBe("There is no conversation to compact.");
  await callAndWait("rerun", { task: 1, message: "THIRD" });
  const { prompt, resume } = agent.jobs.at(-1);
  expect([resume, prompt.match(/\b(SUMMARY|KEPT|(UN)?HEARD\n<\/|SECOND|FAILED|THIRD|Two)/g)]).toEqual([
    undefined,
    ["SUMMARY", "KEPT", "FAILED", "UNHEARD\n</", "THIRD"],
  ]);
});

test("the information commands speak of this chat", async () => {
  const { agent, type, call, wait, callAndWait } = await createApp({ files: { "AGENTS.md": "Use tabs" } });
  agent.script(spend(5), say("Other."), spend(0.25), say("Mine."));
  await callAndWait("new", { request: "Another task" });
  await type("/remember db=5433");
  await type("/new --check true Mine");
  await wait(2);
  await call("mode", { task: 2, mode: "ask" });
  await type("/note Be brief");
  expect(await type("/permissions")).toMatch(/^Mode ask/);
  expect([await type("/costs"), await type("/costs all")]).toEqual(
    ["$0.25", "$5.25"].map((it) => expect.stringContaining(it)),
  );
  expect(await type("/context")).toMatch(/AGENTS.md \(1 line\)[\s\S]*db: 5433[\s\S]*Checks\n +true[\s\S]*Be brief/);
  expect(await type("/mcp")).toContain("alpha uses those in its own settings");
});
