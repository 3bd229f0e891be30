import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProcess } from "../../src/system/process-table.js";
import { git, writeFiles } from "../support/files.js";
import { ask, delegate, hang, read, say, shell, tool, write } from "../support/model/replies.js";
import { openTerminal } from "../support/terminal.js";
import { CLI, createWorld, latch, present } from "../support/world.js";

const FILES = {
  "src/retry.js": "// How often to try\nexport const attempts = 1;\nexport const delay = 100;\n",
  "my notes.md": "NOTES\n",
};
const REPORT =
  "## Done\n\n- Raised it to **three**, so the wait is $t_1 + t_2$\n\n| Before | After |\n|---|---|\n| 1 | 3 |\n\n```js\nexport const attempts = 3;\n```";

async function chatting(args = [], options = {}, files = FILES) {
  const world = await createWorld({ files });
  const terminal = openTerminal(world, ["chat", "--agent", "builtin", ...args], options);
  await terminal.sees("Say what you want");
  return { ...world, ...terminal };
}

const ARMED = /❯ 1\. /;

test.for([
  [80, 24],
  [200, 50],
])(
  "a chat at %ix%i goes through a search, a failing command, an approved edit and an undo",
  async ([columns, rows]) => {
    const chat = await chatting([], { columns, rows });
    chat.model.script(
      [say("I will look first."), tool("grep", { pattern: "attempts", path: "src" })],
      tool("glob", { pattern: "*.md" }),
      [read("src/retry.js"), shell("cat src/retry.test.js")],
      tool("edit_file", { path: "src/retry.js", old_text: "tries", new_text: "x" }),
      tool("edit_file", { path: "src/retry.js", old_text: "= 1;", new_text: "= 3;" }),
      say(REPORT),
    );
    chat.type("Raise the attempts in @s");
    await chat.sees("→ src/");
    chat.press("Tab");
    await chat.sees("→ src/retry.js");
    chat.press("Tab");
    await chat.send("please", ARMED);
    expect(chat.model.requests[0].text).toContain("in @src/retry.js please");
    expect(chat.all()).toMatch(/✓ Search: attempts in src · 1 line\n.*✓ Find files: \*.md · 1 file\n/);
    expect(chat.all()).toMatch(
      /✗ Run: cat src\/retry.test.js\n +│ cat: .*No such file.*\n.*code 1\.\n +✗ edit_file: src\/retry.js/,
    );
    await chat.matches(`chat-request-${columns}`);
    chat.press("y");
    await chat.sees(/\/diff +\/undo/);
    await chat.matches(`chat-${columns}`, [[/\d+% context/g, "N% context"]]);

    chat.press("C-o");
    await chat.sees("Ctrl+O closes");
    chat.press("g");
    await chat.sees(/Search: attempts in src · 1 line\n +│ src\/retry.js:2:export const attempts = 1;/);
    chat.press("C-o");
    await chat.sees(/\/commit\n\n─/);
    await chat.send("/undo", "Undid the edit");
    expect(chat.read("src/retry.js")).toContain("= 1;");
    await chat.send("/exit", "EXIT 0");
    await chat.send("restored", "READ restored");
  },
);

test.for(["claude-code", "codex", "builtin"])(
  "with %s a command's output shows as it runs, the clock moves, and Esc interrupts",
  async (agent) => {
    const chat = await chatting(["--agent", agent, "--mode", "active"], { columns: 120 });
    chat.model.script(say("Ready."), shell("printf '%s\\n' {11..30}; sleep 600"));
    await chat.send("MARMALADE", /Ready\.[\s\S]*── 1 step/);
    await chat.sees(new RegExp(`active · ${agent}.* · \\S+ · \\d+% context · \\$0\\.\\d+`));
    await chat.send("Count the PEARS", /│ 29\n +│ 30\n/);
    await chat.sees(/sleep 600 +[1-9]\d*s · step 1.* Esc interrupts/);
    chat.press("Escape");
    await chat.sees("Interrupted.");

    chat.model.script(say("Summary of it all."), say("Fresh."));
    await chat.send("/compact keep the figures", "Compacted.");
    expect(chat.model.requests.at(-1).text).toMatch(/PEARS[\s\S]*keep the figures/);
    await chat.send("Go on", "Fresh.");
    expect(chat.model.requests.at(-1).text).toMatch(/Summary of it all[\s\S]*Go on/);
    expect(chat.model.requests.at(-1).text).not.toContain("PEARS");
  },
);

test("Claude Code's searches, failed edits, steps and sub-agents show, and a number picks an option", async () => {
  const chat = await chatting(["--agent", "claude-code", "--mode", "active"], {
    columns: 100,
    rows: 40,
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" },
  });
  const held = latch();
  const file = join(chat.repo, "src/retry.js");
  chat.model.script(
    tool("TaskCreate", { subject: "Find the limit", description: "In src" }),
    [tool("TaskUpdate", { taskId: "1", status: "in_progress" }), read("src/retry.js")],
    tool("Edit", { file_path: file, old_string: "tries", new_string: "x" }),
    delegate("Read the notes"),
    read("my notes.md"),
    () => held.opened.then(() => say("They say NOTES.")),
    ask("How many?", ["/exit", "Five"]),
    say("Five it is."),
  );
  await chat.send("Look", /◐ Find the limit\n +↳ .+ · 1 tool · Read: my notes.md/);
  chat.keep("chat-claude");
  expect(chat.all()).toMatch(
    /✓ Read: src\/retry.js · \d lines\n +✗ Edit: src\/retry.js\n +│ String to replace not found/,
  );
  held.open();
  await chat.sees(/❯ 1\. \/exit.*\n +2\. Five/);
  chat.press("2");
  await chat.sees("Five it is.");
  expect(chat.toolResults().at(-1)).toContain("Five");
});

test("keys change the mode, pick from a list ahead of it, and refuse with a reason; ! and hooks are heard", async () => {
  const world = await createWorld({ agents: [], files: FILES });
  world.settings({ hooks: { "chat-start": "echo hello", "chat-end": "echo goodbye", "session-start": "echo again" } });
  const chat = { ...world, ...openTerminal(world, ["chat", "--agent", "builtin"], { rows: 60 }) };
  await chat.sees("The chat-start hook says: hello");
  chat.press("BTab");
  await chat.sees(/active · builtin/);
  chat.press("/", "m", "o", "d", "e", "Enter", "Down", "Enter");
  await chat.sees(/ask · builtin/);

  await chat.send("!echo FIRST; sleep 600", /│ FIRST\n.*Esc interrupts/);
  chat.press("Escape");
  await chat.sees("interrupted");
  await chat.send("!cat 'my notes.md'; exit 3", /exit code 3\n +│ NOTES/);
  chat.model.script(write("a.txt", "a"), write("b.txt", "b"), say("Done."), say("## Goal\nTHE PLAN"));
  await chat.send("Write them", ARMED);
  expect(chat.model.requests[0].text).toMatch(/exited with code 3[\s\S]*NOTES/);
  await chat.send("another name", /b.txt[\s\S]*❯ 1\. /);
  expect(chat.toolResults()).toEqual([expect.stringContaining("another name")]);
  chat.press("Down", "Enter");
  await chat.sees(/Done\.[\s\S]*── /);
  expect([present(chat.repo, "a.txt", "b.txt"), (await chat.json("policy")).rules.length]).toEqual([["b.txt"], 1]);

  await chat.send("/plan More", /Approve\?\n❯ 1\. /);
  expect(chat.all().match(/THE PLAN/g)).toHaveLength(1);
  await chat.send("/exit", /goodbye[\s\S]*EXIT 0/);
  expect(chat.all().match(/hook says: \w+/g)).toEqual(
    ["hello", "again", "again", "goodbye"].map((it) => `hook says: ${it}`),
  );
});

test("a hook that hangs is interrupted, what waits behind a command is shown, and leaving loses no text", async () => {
  const world = await createWorld({ agents: [], files: FILES });
  world.settings({ hooks: { "chat-start": "sleep 600" }, timeouts: { extensionSeconds: 600 } });
  world.model.script(write("a.txt", "a"));
  const chat = openTerminal(world, ["chat", "--agent", "builtin"], { rows: 40 });
  await chat.sees("Running the chat-start hooks");
  await chat.send("Write a", "Waiting: Write a");
  chat.press("Escape");
  await chat.sees(ARMED);
  chat.press("BTab");
  await chat.sees(/Answer the request first[\s\S]*Allow\? \S+ a.txt/);
  await chat.send("!echo STARTED; exec sleep 600", /│ STARTED/);
  await chat.send("/note LATER", "Waiting: /note LATER");
  chat.press("C-d");
  await chat.sees(/Not sent: \/note LATER[\s\S]*EXIT 0/);
  expect(present(world.repo, "a.txt")).toEqual([]);

  world.settings({});
  const again = openTerminal(world, ["chat"]);
  await again.sees("Say what you want");
  again.press("Up");
  await again.sees(/─\n \/note LATER/);
  again.press("C-c");
  await again.send("!echo $$ $PPID > ../pids; echo STARTED; exec sleep 600", /│ STARTED/);
  const [command, screen] = world.read("../pids").trim().split(" ").map(Number);
  process.kill(screen, "SIGKILL");
  await expect.poll(() => findProcess(command)).toBeUndefined();
});

test("the composer stays usable: a paste is a chip, a message steers, and Ctrl+C cancels, then leaves", async () => {
  const chat = await chatting(["--yolo"]);
  await chat.sees("FULL ACCESS");
  const held = latch();
  const items = [{ id: "1", title: "Look around", status: "in_progress" }];
  chat.model.script(tool("task_list", { items }), () => held.opened.then(() => shell("true")), hang());
  chat.tmux("set-buffer", "first line\n\tsecond line\n");
  chat.tmux("paste-buffer", "-p");
  await chat.sees("[pasted #1, 2 lines]");
  expect(await chat.json("list")).toEqual([]);
  await chat.send(" go", /◐ Look around\n. Thinking +\d+s · step 1 · 1250 tokens/);
  expect(chat.model.requests[0].text).toContain("first line\n\tsecond line");
  await chat.send("use tabs", "❯ use tabs");
  held.open();
  await expect.poll(() => chat.model.requests.at(-1).text).toContain("use tabs");
  chat.press("C-c");
  await chat.sees("Interrupted.");
  chat.press("C-c", "C-c");
  await chat.sees("baton chat 1");

  const again = openTerminal(chat, ["chat", 1]);
  await again.sees("Interrupted.");
  again.press("Up");
  await again.sees(/─\n use tabs/);
  await chat.json("note", 1, "From elsewhere");
  await again.sees("noted: From elsewhere");
});

test("every slash command does its job", async () => {
  const files = {
    ...FILES,
    ".baton/rules.md": "Be kind",
    ".baton/skills/hi.mjs": 'export const commands = [{ cmd: "/greet", handler: (who) => "Hello " + who }];',
  };
  const chat = await chatting([], { columns: 120, rows: 100 }, files);
  await chat.json("trust", "--yes");
  const { model } = chat;
  async function each(...steps) {
    for (const [line, wanted] of steps) {
      const echo = `❯ ${line}\n`;
      const before = chat.all().split(echo).length;
      await chat.send(line);
      await expect.poll(() => chat.all().split(echo)[before] ?? "", { message: line }).toMatch(wanted);
    }
  }
  await each(["/help", "/remember FACT"], ["/providers", /anthropic +ready/], ["/model", "anthropic:claude-opus-5-5"]);
  chat.press("Down", "Enter");
  await chat.sees("The next run uses anthropic:claude-opus-5-5");
  await each(
    ["/effort low", "low effort"],
    ["/agent nonesuch", "no agent"],
    ["/fallback local,anthropic", "local:qwen3-coder:30b, then anthropic:claude"],
    ["/budget anthropic 5", "of $5.00"],
    ["/auto semi-auto", "Mode active"],
    ["/autoconfirm", "Mode ask"],
    ["/mode active", "Mode active"],
    ["/allow web_fetch", "Saved"],
    ["/deny web_search", "Saved"],
    ["/permissions", /deny +tool +web_search/],
    ["/remember db=5433", "as db"],
    ["/memory", "5433"],
    ["/forget db", "Forgotten"],
    ["/context", "Be kind"],
    ["/hooks", "No hooks"],
    ["/mcp", "No MCP"],
    ["/mcp connect", "no MCP server"],
    ["/greet you", "Hello you"],
    ["/skills disable hi", /hi +off/],
    ["/skills enable hi", /hi +on/],
    ["/undoo", "Did you mean /undo?"],
    ["/branch work", "new branch work"],
  );
  model.script(
    tool("task_list", { items: [{ id: "1", title: "Write it", status: "done" }] }),
    write("a.txt", "a\n"),
    say("Wrote it."),
    say("Add a"),
  );
  await chat.send("Write a", "1 file");
  expect(model.requests[0]).toMatchObject({ model: "claude-opus-5-5", effort: "low" });
  await each(
    ["/tokens", /About \d+ of \d+ tokens.*tools \d+/],
    ["/tasks", "[done] Write it"],
    ["/tasks clear", "empty"],
    ["/costs", "By run"],
    ["/diff", "1 + a"],
    ["/undo", "Undid"],
    ["/history", "undone"],
    ["/redo", "Redid"],
    ["/commit", /Add a[\s\S]*❯ 1\. /],
  );
  chat.press("Enter");
  await chat.sees("Committed");
  expect(git(chat.repo, "log", "-1", "--format=%s")).toBe("Add a");

  model.script(say('{"findings": []}'), say("## Goal\nA plan"), say("Built."), ...Array(2).fill(say("Nothing.")));
  await each(
    ["/review builtin", "nothing blocks"],
    ["/save first", 'Saved as "first"'],
    ["/clear", "new conversation"],
    ["/plan Add b", "Approve?"],
    ["/spec status", "unapproved"],
    ["/plan approve", /Built[\s\S]*1 step/],
  );
  await each(["/load first", "Task 1 is ready"], ["/resume", "Task 2 is ready"], ["/plans", "(approved) Add b"]);
  chat.press("C-c");
  await each(["/sessions", "first"]);
  chat.press("C-c");
  await each(
    ["/race builtin,builtin Do nothing", "no winner"],
    ["/tasks", "has not reported a checklist"],
    ["/debate", "two agents"],
  );
});

test("a debate has a tagged file, a queued message, bubbles and raw streams", async () => {
  const world = await createWorld({ files: FILES });
  const held = latch();
  const answers = [
    "Use a queue: $O(1)$.",
    "A list is simpler.",
    "Agreed: measure first.",
    "Still a queue.",
    "Fine.",
    "Second recap.",
  ];
  world.model.script(() => held.opened.then(() => say(answers[0])), ...answers.slice(1).map(say));
  const debate = openTerminal(world, ["debate"], { columns: 100, rows: 40 });
  await debate.sees("two agents");
  await debate.send(":help", ":rounds N");
  await debate.send(":rounds 50", "at most 20");
  await debate.send(":first bogus", 'no agent "bogus"');
  await debate.send(":rounds 1", "gets 1 round");
  await debate.send(":first codex", "codex opens");
  debate.type("Queue or list? @my");
  await debate.sees("→ my notes.md");
  debate.press("Tab", "Enter");
  await debate.sees(/❯ Queue or list[\s\S]*codex is speaking, round 1/);
  await debate.send("Never mind this", "Queued: Never mind this");
  await debate.send(":drop", "Dropped.");
  await debate.send("And at scale?", "Queued: And at scale?");
  expect(debate.all()).not.toContain("❯ And at scale?");
  held.open();
  await debate.sees(/Second recap[\s\S]*Ask a follow-up/);
  expect(world.model.requests[0].text).toContain("NOTES");
  expect(debate.all()).toMatch(
    /╭─ codex · round 1 of 1 ─+╮\n│ Use a queue: \$O\(1\)\$\. +│[\s\S]*╭─ claude-code[\s\S]*╭─ Recap[\s\S]*❯ And at scale/,
  );
  debate.keep("debate");
  for (const [columns, rows] of [
    [80, 24],
    [200, 50],
  ]) {
    debate.tmux("resize-window", "-x", columns, "-y", rows);
    await debate.sees(new RegExp(`╰─{${columns - 2}}╯\n\n── 6 steps[\\s\\S]*task 1`));
    await debate.matches(`debate-${columns}`, [[/\$\d+\.\d+/g, "$N"]]);
  }
  await debate.send(":last", /Second recap[\s\S]*Second recap/);
  await debate.send(":attach", /claude-code +│ codex\nA list is simpler\. +│ Use a queue/);

  world.model.script(hang());
  await debate.send("Third?", "codex is speaking");
  await debate.send("Fourth?", "Queued: Fourth?");
  debate.press("C-c");
  await debate.sees(/Unfinished: Third\?\n +Queued: Fourth\?/);
  await debate.send(":quit", /The transcript is in[\s\S]*EXIT 0/);
  expect(world.read("tasks/1/debate.md", world.env.BATON_HOME)).toContain("## Recap\n\nSecond recap.");
});

test("wide characters, escape codes, NO_COLOR and resizing garble nothing", async () => {
  const chat = await chatting([], { columns: 40, rows: 12, env: { NO_COLOR: "1" } });
  chat.model.script(say(`\x1b[2J\x1b]0;title\x07\x1b[31m${"日本語🎉".repeat(20)}\n\nTHE END`));
  await chat.send("こんにちは", /THE END[\s\S]*── 1 step/);
  expect(chat.tmux("capture-pane", "-p", "-e")).not.toContain("[31m");
  for (const [columns, rows] of [
    [10, 3],
    [100, 30],
  ])
    chat.tmux("resize-window", "-x", columns, "-y", rows);
  await chat.sees(/こんにちは[\s\S]*THE END[\s\S]*─{100}\n.*\n─{100}\n ask/);
  expect(chat.screen().match(/THE END/g)).toHaveLength(1);
});

test("piped input is a chat line by line, and a closed pipe is no crash", async () => {
  const world = await createWorld();
  world.model.script(say("One."), say("Two."), say("Three."));
  writeFiles(world.repo, { ".baton/config.json": '{"checks": ["false"]}' });
  await world.json("trust", "--yes");
  const chat = (input) => world.start(["chat", "--agent", "builtin"], { input });
  expect(await chat("Hi\r\n\r\nAgain\n/status\n")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/One\.[\s\S]*Two\.[\s\S]*Task 1 is ready/),
  });
  const closed = await world.start(["-c", 'echo Hi | "$0" chat --agent builtin | true', CLI], { program: "sh" });
  expect(closed).toMatchObject({ code: 0, stderr: "" });
  expect((await world.baton("tui")).code).toBe(2);
});

test("a race that is started in a chat keeps the chat's mode and effort", async () => {
  const world = await createWorld({ agents: [] });
  world.model.always(say("Nothing."));
  await world.start(["chat"], { input: "/mode ask\n/effort low\n/race builtin,builtin Look\n" });
  expect(await world.open()).toMatchObject({ mode: "ask", effort: "low", race: { candidates: [{}, {}] } });
});

test("a setting is saved through a link, with the file's comments", async () => {
  const world = await createWorld({ agents: [] });
  writeFiles(world.env.BATON_HOME, { "dotfiles/baton.json": "// Mine\n{}" });
  symlinkSync("dotfiles/baton.json", join(world.env.BATON_HOME, "config.json"));
  await world.start(["chat"], { input: "/budget anthropic 5\n" });
  expect(world.read("dotfiles/baton.json", world.env.BATON_HOME)).toMatch(/Mine[\s\S]*"anthropic": 5/);
});
