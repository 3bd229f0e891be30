import { utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.js";
import { ask, fail, say, shell, write } from "../support/model/replies.js";
import { openTerminal } from "../support/terminal.js";
import { createWorld } from "../support/world.js";

/** Waits for the footer, and then as long as the board takes a change to be seen. */
async function pressWhen(board, footer, key) {
  await board.sees(footer);
  await delay(700);
  board.press(key);
}

test.for([
  [80, 24, []],
  [160, 50, ["--light"]],
])("the board at %ix%i takes a task from new to accept", async ([columns, rows, options]) => {
  const world = await createWorld({ agents: [], settings: { mode: "ask" } });
  const { model } = world;
  const board = openTerminal(world, ["tui", ...options], { columns, rows });
  await board.sees("Press n to start one");
  model.script(
    say("Add a greeting file"),
    shell("git push"),
    write("a.txt", "hello\n"),
    ask("Which language?", ["English"]),
    say("Wrote it."),
    say("Checked again."),
  );
  board.press("n");
  board.type("greet");
  board.press("M-Enter");
  await board.sees("Edit the brief");
  board.type("\x1b[13;2u");
  await board.send("Keep it short", "Task 2 started");
  await board.sees("git push");
  await pressWhen(board, "Enter Allow  x Refuse", "x");
  await board.sees("Write: a.txt");
  expect(model.requests[1].text).toContain("Add a greeting file\nKeep it short");
  board.press("d");
  await board.sees("1 + hello");
  board.keep(`board-${columns}`);
  await pressWhen(board, "1 + hello", "Enter");
  await pressWhen(board, "Enter Answer and continue", "Enter");
  await board.send("English", "Enter Accept");
  board.press("t");
  await board.sees("answered: English");
  board.press("c");
  await board.send("No new files", "Noted.");
  await pressWhen(board, "x Send back", "x");
  await board.send("Check again", "Checked again.");
  await pressWhen(board, "Enter Accept", "Enter");
  await board.sees("is on main");
  expect(world.read("a.txt")).toBe("hello\n");
  board.press("q");
  await board.sees(/^EXIT 0/);
});

test("moving, filtering, searching, retrying, closing and a 50,000-line diff", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted(
    'node -p \'Array.from({ length: 5e4 }, (_, n) => "line " + n).join("\\n")\' > big.txt; echo Needle',
  );
  world.model.script(fail("auth"), ask("Colour?", []));
  await world.json("new", "Will fail", "--wait");
  await world.json("new", "Will ask", "--wait");
  const board = openTerminal(world, ["tui"]);
  const after = (keys, wanted) => board.press(...keys) ?? board.sees(wanted);
  await board.sees("▌3 Will ask");
  for (const [key, id] of [
    ["j", 2],
    ["G", 1],
    ["k", 2],
    ["g", 3],
  ])
    await after([key], `▌${id} `);
  await after(["G", "d"], "line 0");
  await after(["J", "J", "J"], /^(?![\s\S]*line 0\n)[\s\S]*line 20/);
  await after(["K", "K", "K"], "line 0");
  await after(["?"], "Its counterpart");
  await after(["?", "Tab", "Tab"], /\[failed 1\][\s\S]*▌2 Will fail/);
  await after(["p"], "guard: none");
  await after(["Down", "Enter"], "uses script");
  board.press("Tab", "Tab", "Tab", "Tab", "/");
  await board.send("needle", /\[all 1\][\s\S]*▌1 /);
  await after(["Escape"], "[all 3]");
  board.press("g");
  await pressWhen(board, "x Record an answer", "x");
  await board.send("Blue", "Enter Retry");
  await pressWhen(board, "x Close", "x");
  await board.sees("Task 3: Closed");
  await pressWhen(board, /▌2 Will fail[\s\S]*Enter Retry/, "Enter");
  await expect.poll(async () => (await world.open(2)).runs[1]).toMatchObject({ agent: "script", outcome: "succeeded" });
  board.tmux("resize-window", "-x", 40, "-y", 20);
  await board.sees(/─{40}\n[\s\S]*─{40}\nTask 2/);
});

test("a key never acts on a task that has only just moved under the selection", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo 1 > a.txt");
  await world.scripted("echo 2 > a.txt");
  // The board's clock moves only when this test moves it.
  const [clock, preload] = ["clock", "clock.cjs"].map((name) => join(world.folder, name));
  const setClock = (ms) => utimesSync(clock, new Date(ms), new Date(ms));
  writeFiles(world.folder, {
    clock: "",
    "clock.cjs": `performance.now = () => require("fs").statSync("${clock}").mtimeMs`,
  });
  setClock(0);
  const board = openTerminal(world, ["tui"], { env: { NODE_OPTIONS: `--require=${preload}` } });
  await board.sees("▌2 ");
  setClock(1000);
  await world.json("close", 2);
  await board.sees("▌1 ");
  board.press("Enter");
  await board.sees("has just changed");
  expect((await world.open(1)).state).toBe("ready");
  setClock(2000);
  board.press("Enter");
  await board.sees("Task 1: Accepted");
});

test("Enter accepts only the files that the diff showed", async () => {
  const world = await createWorld({ agents: [] });
  const { workspace } = await world.scripted("echo hello > a.txt");
  const board = openTerminal(world, ["tui"]);
  await board.sees("Enter Accept");
  board.press("d");
  await board.sees("1 + hello");
  writeFiles(workspace, { "late.txt": "unseen\n" });
  await pressWhen(board, "1 + hello", "Enter");
  await board.sees("(late.txt)");
  await pressWhen(board, "1 + unseen", "Enter");
  await board.sees("is on main");
  expect(world.read("late.txt")).toBe("unseen\n");
});
