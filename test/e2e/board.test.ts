import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, writeFiles } from "../support/files.js";
import { useForges } from "../support/forges/index.js";
import { ask, fail, say, shell, write } from "../support/model/replies.js";
import { freePort } from "../support/ports.js";
import { openTerminal } from "../support/terminal.js";
import { createWorld, present } from "../support/world.js";

const hostOn = useForges();

/** The footer offers a key only once it would work, so `after` needs no pause. */
function openBoard(world, options = {}, ...flags) {
  const board = openTerminal(world, ["tui", ...flags], options);
  return Object.assign(board, {
    after: (keys, wanted) => board.press(...keys) ?? board.sees(wanted),
    async confirm(label, wanted) {
      await board.sees(`\n y ${label}`);
      await board.after(["y"], wanted);
    },
  });
}

const RETRY = `export async function retry(send, attempts = 3) {
  for (let attempt = 1; ; attempt++) {
    const response = await send();
    if (response.ok) return response;
    if (attempt === attempts) throw new Error("Gave up");
  }
}
`;
const RESULT = `## Summary

Requests are now **retried** on \`503\`:

- waits double each time
- other errors fail at once

## Commit message
Retry requests on 503`;
const QUESTION =
  "The **cache** can go in either.\n\n## Needs human decision\nREQUIRED: yes\nQUESTION: Redis or SQLite?";

test("the screens at 80×24 and 200×50: results are rendered, tasks have ages, and idle chats stay out of the list", {
  timeout: 300_000,
}, async () => {
  const world = await createWorld({ agents: [], files: { "src/retry.js": RETRY, "old.txt": "Unused\n" } });
  const changed = RETRY.replace(
    "    if (attempt ===",
    '    if (response.status !== 503) throw new Error("The server answered " + response.status + ", which no retry would mend");\n    await sleep(2 ** attempt * 100);\n    if (attempt ===',
  ).replace("attempts = 3", "attempts = 5");
  writeFiles(world.folder, { changed, RESULT, QUESTION, "upkeep.md": "- [ ] Update the links\n- [ ] Fix the typos\n" });
  world.scriptAgent("echo Nothing needed changing.");
  await world.json("batch", join(world.folder, "upkeep.md"), "--agent", "script");
  await Promise.all([world.wait(1), world.wait(2)]);
  world.scriptAgent(
    `cp ../changed src/retry.js; rm old.txt; echo "# Retries" > NOTES.md; cat ../RESULT`.replaceAll("..", world.folder),
  );
  await world.json("new", "Retry when the server is busy", "--agent", "script", "--check", "true", "--wait");
  await world.json("comment", 3, "src/retry.js:6", "Cap the wait at a second");
  world.scriptAgent(`cat ${world.folder}/QUESTION`);
  await world.json("new", "Add a cache", "--agent", "script", "--wait");
  world.model.script(say("Hello."));
  await world.start(["chat"], { input: "Just chatting\n" });

  for (const [columns, rows] of [
    [80, 24],
    [200, 50],
  ]) {
    const board = openBoard(world, { columns, rows });
    const shows = async (keys, last, name) => {
      await (keys.length > 0 ? board.after(keys, last) : board.sees(last));
      await board.matches(`board-${name}-${columns}`);
    };
    await shows([], /No changes[\s\S]*Enter Answer/, "question");
    expect(board.screen()).toMatch(/4 Add a cache +\d+[sm] /);
    expect(board.screen()).not.toMatch(/\*\*|REQUIRED|Needs human|Just chatting/);
    await shows(["j"], "M src/retry.js", "result");
    await shows(["l", "G"], "Cap the wait", "files");
    await shows(["l", "."], /▌ 5 \+/, "diff");
    await shows(["a"], "y Accept", "accept");
    await board.after(["Escape"], "c comment");
    await shows(["h", "h", "?"], "Runs go on", "keys");
    await board.after(["q", "BTab"], /\[idle 1\][\s\S]*▌5 Just chatting/);
    await board.after(["q"], /^EXIT 0/);
  }
});

test("a task that works shows what it is doing, and the files that it has changed", async () => {
  const world = await createWorld({ agents: [] });
  world.model.script(
    [say("I will **start** here."), write("a.txt", "hello\n")],
    shell("seq=40; echo step $((seq + 2)); sleep 600"),
  );
  const board = openBoard(world, {}, "--light");
  await board.sees("Press n to start one");
  // All at once, before there is a box to type in.
  board.type("nAdd a greeting\r");
  await board.sees(/Task 1: activity[\s\S]*I will start here[\s\S]*a\.txt[\s\S]*step 42[\s\S]*● Run/);
  await board.sees(/A a\.txt +\+1[\s\S]*x Stop/);
  board.keep("board-activity");
  await board.after(["x"], /failed[\s\S]*Enter Retry/);
});

test("a task goes from new to accept, through its requests", async () => {
  const world = await createWorld({ agents: [], settings: { mode: "ask" } });
  const { model } = world;
  const board = openBoard(world);
  await board.sees("Press n to start one");
  const long = `hello\n${"more\n".repeat(15)}the end\n`;
  model.script(
    say("Add a greeting file"),
    shell("git push"),
    write("a.txt", long),
    ask("Which language?", ["English", "French"]),
    say("Wrote it."),
  );
  board.type("ngreet");
  await board.after(["M-Enter"], "Edit the brief");
  board.type("\x1b[13;2u");
  await board.send("Keep it short", /git push[\s\S]*Enter Allow {2}x Refuse/);
  // What is not on screen can't be allowed.
  await board.after(["x"], /1 \+ hello[\s\S]*Enter Read on/);
  expect(model.requests[1].text).toContain("Add a greeting file\nKeep it short");
  await board.after(["Enter"], /the end[\s\S]*Enter Allow/);
  await board.after(["Enter"], "Enter Answer and continue");
  await board.after(["Enter", "2", "Enter"], /Wrote it[\s\S]*Enter Accept/);
  expect(world.toolResults().at(-1)).toContain("French");
  await board.after(["t"], "Task 2: activity");
  board.press("c");
  await board.send("No new files", "Noted.");
  board.press("Enter");
  await board.confirm("Accept", "is on main");
  expect(world.read("a.txt")).toBe(long);
});

test("keys typed ahead go to the picker, which opens before the agents have been asked whether they are ready", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo 1 > a.txt");
  const released = join(world.folder, "released");
  world.program("codex", `until test -e ${released}; do sleep 0.1; done; echo codex-cli 999.0.0`);
  const board = openBoard(world);
  await board.sees("Enter Accept");
  await board.after(["p", "Down", "Enter"], "The next run of task 1 uses codex");
  expect(await world.open()).toMatchObject({ state: "ready" });
  await board.after(["p"], "▌claude-code");
  writeFiles(world.folder, { released: "" });
  await board.sees(/claude-code +not ready[\s\S]*script +ready +guard: none/);
  board.keep("board-picker");
  await board.send("scr", "uses script");
});

test("accept is never a stray key away, and lands only the files that it showed", async () => {
  const world = await createWorld({ agents: [] });
  const { workspace } = await world.scripted("echo hello > a.txt");
  const board = openBoard(world);
  await board.sees("Enter Accept");
  await board.after(["Enter", "Enter", "y"], /That key came before[\s\S]*y Accept/);
  await board.after(["Escape"], "Enter Accept");
  await board.after(["d"], "1 + hello");
  await board.after(["d"], "Enter Accept");
  writeFiles(workspace, { "late.txt": "unseen\n" });
  await board.after(["a"], /changed since you looked[\s\S]*A late\.txt/);
  writeFiles(workspace, { "later.txt": "unseen\n" });
  await board.confirm("Accept", /can't be accepted[\s\S]*later\.txt/);
  expect(present(world.repo, "a.txt")).toEqual([]);

  await board.after(["a"], /A later\.txt[\s\S]*e edit the message/);
  board.press("e");
  await board.send(" well", /Message[\s\S]*files well[\s\S]*e edit the message/);
  await board.confirm("Accept", "Press u to revert it");
  expect(git(world.repo, "show", "--name-only", "--format=%s")).toBe(
    "Change the files well\n\na.txt\nlate.txt\nlater.txt",
  );

  board.press("u");
  await board.confirm("Revert", /▌1 [\s\S]*Task 1 is open again/);
  expect(present(world.repo, "a.txt")).toEqual([]);
  board.press("X");
  await board.confirm("Close", /No open tasks[\s\S]*Task 1 is closed/);
  board.press("u");
  await board.confirm("Reopen", /A later\.txt[\s\S]*Task 1 is open again/);
});

test("a review: comments on lines, only what changed since, viewed files, and a file left out", async () => {
  const world = await createWorld({ agents: [], files: { "a.txt": "one\ntwo\n", "from.txt": "moved\n" } });
  await world.scripted("printf 'one\\n2\\n' > a.txt; echo debug > log.txt; mv from.txt to.txt");
  const board = openBoard(world);
  await board.sees("Enter Accept");
  // All at once, before the diff has been read.
  board.type("dcKeep this\r");
  await board.sees(/2 - two.*\n.*c1 .*not sent yet.*\n.*Keep this/);
  await board.after(["G"], /▌ 2 \+ 2/);
  board.type("cNever mind\r");
  await board.sees("┃ Never mind");
  await board.after(["j", "Space"], /c2 .*dismissed[\s\S]*x Send 1 comment/);
  await board.after(["s"], "no earlier review");
  await board.after(["v"], "1 + debug");
  expect(await world.json("comments", 1)).toMatchObject([
    { place: { path: "a.txt", line: 2, side: "old" }, code: "two" },
    { place: { path: "a.txt", line: 2, side: "new" }, status: "dismissed" },
  ]);

  world.scriptAgent(`cp "$1" ${world.folder}/brief; echo new > b.txt; echo "c1 disagree: it is a number now"`);
  await board.after(["x", "Enter"], /file 3 of 4[\s\S]*a Accept/);
  expect(world.read("brief", world.folder)).toContain("> two\nKeep this");
  await board.after(["h", "s"], /Files since run 1.*\n.*A b\.txt.*\n│ {30}│/);
  await board.after(["s", "g"], /M a\.txt +●1 ✓/);
  await board.sees("The agent (disagree)");
  await board.after(["j", "j", "Space"], /log\.txt +left out/);
  await board.after(["a"], /Left out: 1 file.*\n.*A log\.txt/);
  await board.confirm("Accept", "It keeps the rest");
  expect(git(world.repo, "log", "-1", "--format=%s")).toBe("Change the files");
  expect(git(world.repo, "ls-files")).toBe("a.txt\nb.txt\nto.txt");
  await board.sees("file 1 of 1");
});

test("a shell and the editor get the terminal, and the board comes back with their edits; the preview opens", async () => {
  const port = await freePort();
  const server = `require("node:http").createServer((_, it) => it.end("served")).listen(${port})`;
  const world = await createWorld({ agents: [], files: { "server.js": server }, settings: { dev: "node server.js" } });
  await world.scripted("echo hello > a.txt");
  const env = {
    SHELL: "/bin/sh",
    EDITOR: world.program("editor", 'echo edited >> "$1"; echo "Editing $(basename "$1")"; sleep 600'),
    BROWSER: world.program("browser", `printf %s "$1" > ${world.folder}/url`),
  };
  const board = openBoard(world, { env });
  await board.sees("A a.txt");
  await board.after(["!"], "A shell in the folder of task 1");
  expect(board.screen()).not.toContain("Tasks");
  await board.send("echo mine > b.txt; cat a.txt", /hello\n/);
  board.tmux("resize-window", "-x", 100, "-y", 30);
  await board.send("exit", /^ Baton.*\n╭.{98}╮\n[\s\S]*A b\.txt/);
  await board.after(["d", "e"], "Editing a.txt");
  // It ends the editor, and not the board.
  await board.after(["C-c"], "2 + edited");

  await board.after(["o"], "The preview is at");
  await expect.poll(() => present(world.folder, "url").length && world.read("url", world.folder)).toMatch(/^http/);
  expect(await (await fetch(world.read("url", world.folder))).text()).toBe("served");
  await board.after(["O"], "is stopped");
  expect((await world.open()).ports).toEqual([]);
  await board.after(["q"], "EXIT 0");
  await board.send("typed", /typed\nREAD typed/);
});

test("a pull request is opened from accept, shows its state, and is pushed or merged only once that is confirmed", async () => {
  const world = await createWorld({ agents: [] });
  const forge = await hostOn("github", world);
  const { workspace } = await world.scripted("echo hello > a.txt");
  const board = openBoard(world);
  await board.sees("Enter Accept");
  await board.after(["a"], "p open a pull request");
  await board.after(["p"], /in review #1 open[\s\S]*Task 1: http[\s\S]*Enter Merge/);
  writeFiles(workspace, { "a.txt": "hello again\n" });
  await expect.poll(async () => (await world.open()).pullRequest.unpushed).toBe(true);
  await board.sees("Enter Push");
  await board.after(["Enter"], /Task 1: Push\?[\s\S]*has unpushed changes/);
  await board.confirm("Push", /Task 1: pushed[\s\S]*Enter Merge/);
  await board.after(["Enter"], "Task 1: Merge?");
  await board.confirm("Merge", "Task 1: Merged");
  expect(forge.show("main", "a.txt")).toBe("hello again");
});

test("moving, filtering, searching, retrying, a 50,000-line diff and a narrow window", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted(
    'node -p \'Array.from({ length: 5e4 }, (_, n) => "line " + n).join("\\n")\' > big.txt; echo Needle',
  );
  world.model.script(fail("auth"), ask("Colour?", []), say("It works now."));
  await world.json("new", "Will fail", "--wait");
  await world.json("new", "Will ask", "--wait");
  const board = openBoard(world);
  await board.sees("▌3 Will ask");
  for (const [key, id] of [
    ["j", 2],
    ["G", 1],
    ["k", 2],
    ["g", 3],
  ])
    await board.after([key], `▌${id} `);
  await board.after(["G", "d"], "line 0");
  await board.after(["J", "J", "J"], /^(?![\s\S]*line 0 )[\s\S]*line 25/);
  await board.after(["G"], "▌50000 + line 49999");
  await board.after(["Tab", "Tab"], /\[failed 1\][\s\S]*▌2 Will fail/);
  board.press("/");
  await board.send("needle", /\[all 1\][\s\S]*▌1 /);
  await board.after(["Escape"], "[all 3]");
  // What was typed outlives Esc.
  await board.after(["g", "x", "B", "l"], /Your answer.*\n.*\n Bl/);
  await board.after(["Escape"], "x Record an answer");
  board.press("x");
  await board.send("ue", /Task 3: answered/);
  expect((await world.baton("log", 3)).stdout).toContain("Blue");
  await board.after(["j"], /▌2 Will fail[\s\S]*Enter Retry/);
  await board.after(["Enter"], /It works now[\s\S]*Enter Accept/);
  board.tmux("resize-window", "-x", 40, "-y", 20);
  await board.sees(/▌2 Will fail[\s\S]*\n╭─ Task 2 ─{29}╮/);
});

test("a key never acts on a task that has only just moved under the selection", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted("exit 1");
  await world.scripted("exit 1");
  // The board's clock moves only when this test moves it.
  const [clock, preload] = ["clock", "clock.cjs"].map((name) => join(world.folder, name));
  const setClock = (ms) => utimesSync(clock, new Date(ms), new Date(ms));
  writeFiles(world.folder, {
    clock: "",
    "clock.cjs": `performance.now = () => require("fs").statSync("${clock}").mtimeMs`,
  });
  setClock(0);
  const board = openBoard(world, { env: { NODE_OPTIONS: `--require=${preload}` } });
  await board.sees("▌2 ");
  setClock(1000);
  await world.json("close", 2);
  await board.sees("▌1 ");
  await board.after(["Enter"], "has just changed");
  expect((await world.open(1)).runs).toHaveLength(1);
  setClock(2000);
  await board.after(["Enter"], "Task 1: it runs again");
});
