// The whole board on real actions, with no terminal. Its clock moves only when a test moves it.

import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod/mini";
import { defineAction, PEOPLE } from "../../src/engine/actions/action.js";
import { MISPRESS_MS } from "../../src/presenters/next-actions.js";
import { Board } from "../../src/surfaces/terminal/board/board.js";
import { Screen } from "../../src/surfaces/terminal/screen.js";
import { unpainted } from "../../src/text/format.js";
import { createApp } from "../support/app.js";
import { git } from "../support/files.js";
import { ask, say, shell } from "../support/model/replies.js";
import * as scripted from "../support/scripted-agent.js";

const [ENTER, ESCAPE, DOWN, PAGE_DOWN] = ["\r", "\x1b", "\x1b[B", "\x1b[6~"];

function drive(board: Board, clock: { now: number }) {
  const screen = (rows = 24, columns = 100) => board.render(columns, rows).join("\n");
  const sees = (wanted, rows = 24) => expect.poll(() => screen(rows), { timeout: 60_000 }).toMatch(wanted);
  function press(...keys: string[]) {
    for (const key of keys) board.press(key);
  }
  function wait(ms = MISPRESS_MS) {
    clock.now += ms;
  }
  async function confirm(question, outcome) {
    await sees(question);
    wait();
    press("y");
    await sees(outcome);
  }
  return { screen, sees, press, wait, confirm };
}

async function onBoard({ callAction }, use: (board: ReturnType<typeof drive>) => Promise<void>) {
  const clock = { now: 0 };
  vi.spyOn(performance, "now").mockImplementation(() => clock.now);
  vi.spyOn(Screen.prototype, "show").mockImplementation((_, session) => session());
  onTestFinished(() => void vi.restoreAllMocks());
  async function run(_, context) {
    const leaving = new AbortController();
    const board = new Board({ ...context, signal: leaving.signal }, unpainted);
    const running = board.run();
    try {
      await use(drive(board, clock));
    } finally {
      leaving.abort();
      await running;
    }
    return {};
  }
  const nothing = z.object({});
  await callAction(defineAction({ name: "board", summary: "", input: nothing, output: nothing, access: PEOPLE, run }));
}

test("a part keeps its edited message through Esc, is not accepted by a held key, and is undone with u", async () => {
  const app = await createApp();
  await app.shellTask("echo 1 > '[a] *.txt'; echo 2 > 'a b.txt'");
  await onBoard(app, async ({ sees, screen, press, wait, confirm }) => {
    await sees("Enter Accept");
    press(..."lG ae, in part", ENTER);
    await sees(/Message.*\n.*files, in part/);
    press(ESCAPE, "a");
    await sees(/Message.*\n.*files, in part/);
    for (let repeat = 0; repeat < 20; repeat++) {
      press("y");
      wait(100);
      expect(screen()).toContain("That key came before");
    }
    await confirm("Left out: 1 file", "Press u to revert that");
    expect(git(app.repo, "show", "--name-only", "--format=%s")).toBe("Change the files, in part\n\n[a] *.txt");
    press("u");
    await confirm("the task gets 1 file back", "has 1 file back in its change");
    expect(git(app.repo, "ls-files")).toBe("README.md");
    await sees("of 2");
  });
});

test("a file that is left out does not land with the file that its folder replaces", async () => {
  const app = await createApp({ files: { docs: "old\n" } });
  await app.shellTask("rm docs; mkdir docs; echo new > docs/draft.md");
  await onBoard(app, async ({ sees, press }) => {
    await sees("Enter Accept");
    press(..."lG a");
    await sees("docs/draft.md and docs replace each other");
  });
});

test("a request is allowed only when no line was skipped, and not by a held key or straight after a move", async () => {
  const app = await createApp({ settings: { mode: "ask" } });
  const lines = Array.from({ length: 30 }, (_, line) => `touch file-${line}.txt`);
  app.model.script(shell("touch short"), shell(lines.join("\n")), say("Done."));
  await app.callAndWait("new", { request: "Short", agent: "builtin" });
  await app.callAndWait("new", { request: "Long", agent: "builtin" });
  await onBoard(app, async ({ sees, screen, press, wait }) => {
    await sees("Tasks");
    const [toLong, toShort] = screen().includes("▌2 Long") ? "gG" : "Gg";
    press(toLong);
    wait();
    press(toShort);
    expect(screen()).toContain("touch short");
    for (let repeat = 0; repeat < 20; repeat++) {
      press(ENTER);
      wait(100);
      expect(screen()).toContain("has just changed");
    }

    press(toLong);
    let shown = screen(8);
    press(...Array(5).fill(PAGE_DOWN));
    expect(screen(8)).toContain("Enter Read on");
    for (let page = 0; page < 20 && screen(8).includes("Enter Read on"); page++) {
      press(ENTER);
      shown += screen(8);
    }
    expect(lines.filter((line) => !shown.includes(line))).toEqual([]);
    wait();
    expect(screen(8)).toContain("Enter Allow");
  });
});

test("the option that Enter would send is in view in a small window, and numbers pick several", async () => {
  const app = await createApp();
  app.model.script(ask("Which?", ["Red", "Green", "Blue", "Black", "White"]), say("Done."));
  await app.callAndWait("new", { request: "Paint", agent: "builtin" });
  await onBoard(app, async ({ sees, screen, press }) => {
    await sees("Enter Answer");
    press(ENTER, DOWN);
    expect(screen(8)).toContain("▌1 Red");
    press(DOWN, DOWN, DOWN, DOWN);
    expect(screen(8)).toContain("▌5 White");
    press(..."1, 3, 3,", ENTER);
    await sees("Task 1: answered");
  });
  await app.wait();
  expect(app.model.requests.at(-1).text).toMatch(/Red, Blue(?!,)/);
});

test("a draft outlives a new comment; a paste is no command; z and tiny windows fit, with no escape codes", async () => {
  const app = await createApp();
  await app.shellTask(
    String.raw`printf '\0\1' > "$(printf 'b\033[2J\nc')"; echo 1 > a.txt; printf 'Hi\033]0;x\007\033[2J'`,
  );
  await onBoard(app, async ({ sees, screen, press }) => {
    await sees("binary");
    press(..."xMake it so", ESCAPE);
    await app.call("comment", { task: 1, place: "a.txt:1", text: "Why?" });
    await sees("Send 1 comment");
    press("x");
    expect(screen()).toContain("Make it so");
    press(ESCAPE, "\x1b[200~Xy\ray\r\x1b[201~");
    expect(screen()).toContain("Enter Accept");
    press("z");
    expect(screen()).not.toContain("Tasks");
    for (const key of ["z", "l", "G", "l", "z", "?", "q", "X"]) {
      press(key);
      for (const [rows, columns] of [
        [6, 12],
        [11, 30],
        [24, 80],
      ]) {
        const lines = screen(rows, columns).replaceAll("\x1b[0m", "").split("\n");
        expect(lines).toHaveLength(rows);
        expect(lines.filter((line) => /\p{Cc}/u.test(line) || line.length > columns)).toEqual([]);
      }
    }
  });
});

test("the ready subtasks are named and confirmed, and not queued while a file of one is left out", async () => {
  const app = await createApp();
  app.agent.script(scripted.say("## Goal\nOne file\n\n## Subtasks\n1. Add z\n"));
  await app.callAndWait("new", { request: "Add it", split: true });
  app.agent.script(scripted.write("z.txt", "z"), scripted.say("Added."));
  await app.callAndWait("approve-spec", { task: 1 });
  await onBoard(app, async ({ sees, press, confirm }) => {
    await sees(/▌2 [\s\S]*A z\.txt/);
    press(..."l hj", ENTER);
    await sees("You have left files out of task 2");
    press(..."kl hj", ENTER);
    await confirm(/Accept the ready subtasks\?[\s\S]*│ 2 Add z/, /landing queue|No open tasks/);
  });
  await expect.poll(async () => (await app.open(2)).state, { timeout: 60_000 }).toBe("done");
  expect(app.read("z.txt")).toBe("z");
});
