import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import which from "which";
import { BATON as SYSTEM } from "../src/core/events.js";
import { openStore } from "../src/store/store.js";
import { ProcessFamily } from "../src/system/process-family.js";
import { shellLine } from "../src/system/shell.js";
import { pinnedProgram } from "../test/support/environment.js";
import { CREATED } from "../test/support/tasks.js";
import { piCommand } from "./builtin.js";
import { BARE_NODE, BATON, median, medians, withSite } from "./measure.js";

/** Starts a program on a pseudo-terminal, which util-linux's script provides. */
function onTerminal({ env, repo }, argv, more = {}) {
  const line = `${which.sync("stty")} rows 30 cols 100 -echo; exec ${shellLine(argv)}`;
  const child = spawn(which.sync("script"), ["-qfec", line, "/dev/null"], {
    cwd: repo,
    env: { ...env, TERM: "xterm-256color", ...more },
  });
  const family = new ProcessFamily();
  family.add(child.pid);
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    output += text;
  });
  async function until(pattern) {
    while (!pattern.test(output)) {
      await once(child.stdout, "data", { signal: AbortSignal.timeout(60_000) }).catch(async () => {
        await family.end();
        throw new Error(`${shellLine(argv)} never showed ${pattern}. It wrote: ${JSON.stringify(output.slice(-600))}`);
      });
    }
    output = "";
  }
  return { family, until, type: (text) => child.stdin.write(text) };
}

/** Until a typed letter shows. It is typed again and again, since some programs drop early input. */
const startOf = (site, argv, more) => async () => {
  const [started, terminal] = [performance.now(), onTerminal(site, argv, more)];
  const typing = setInterval(() => terminal.type("ж"), 40);
  await terminal.until(/ж/).finally(() => clearInterval(typing));
  const ms = performance.now() - started;
  await terminal.family.end();
  return ms;
};

export function fillOpenTasks(home, tasks, events = 0) {
  const store = openStore(join(home, "private"));
  store.db.write(() => {
    for (let index = 0; index < tasks; index++) store.tasks.create(() => CREATED, SYSTEM);
    store.tasks.append(
      1,
      SYSTEM,
      Array(events).fill({ type: "trace.message", run: 1, text: "A line of the transcript" }),
    );
  });
  store.db.close();
}

async function keypress(site, args, keys, tasks, events) {
  const more = { BATON_HOME: join(site.folder, `${args[0]}-${tasks}-${events}`) };
  fillOpenTasks(more.BATON_HOME, tasks, events);
  const terminal = onTerminal(site, [...BATON, ...args], more);
  await terminal.until(/Baton/);
  await delay(1500);
  await terminal.until(/(?:)/);
  let presses = 0;
  const [ms] = await medians(201, async () => {
    const started = performance.now();
    terminal.type(keys[presses++ % 2]);
    await terminal.until(/\?2026l/);
    return performance.now() - started;
  });
  const ticks = () =>
    readFileSync(`/proc/${terminal.family.refresh().at(-1).pid}/stat`, "utf8")
      .split(" ")
      .slice(13, 15)
      .reduce((sum, it) => sum + Number(it), 0);
  await delay(1000);
  const before = ticks();
  await delay(5000);
  console.error(
    `${args[0]}, idle for 5 s: ${(ticks() - before) / Number(execFileSync("getconf", ["CLK_TCK"]))} s of CPU`,
  );
  await terminal.family.end();
  return ms * 1000;
}

const SETTLE_MS = 200;
const FRAME_END = "[^]*\\?2026l";

/** Times a key that moves, the one for accept and the one for the agent picker, each until it has been drawn. */
async function openBoard(site, home) {
  const terminal = onTerminal(site, [...BATON, "tui"], { BATON_HOME: home });
  await terminal.until(/Baton/);
  await delay(1500);
  async function press(key, shown) {
    await terminal.until(/(?:)/);
    const started = performance.now();
    terminal.type(key);
    await terminal.until(new RegExp(shown + FRAME_END));
    const time = (performance.now() - started) * 1000;
    // What it goes on to fill in must not count against the next key.
    await delay(SETTLE_MS);
    return time;
  }
  const open = (key, shown) => () => press(key, shown).finally(() => press("\x03", "Tasks"));
  let presses = 0;
  const move = () => press("jk"[presses++ % 2], "of 100");
  return { family: terminal.family, keys: [move, open("a", "Accept task"), open("p", "next agent[^]*codex")] };
}

async function opening(site) {
  const home = join(site.folder, "opening");
  fillOpenTasks(home, 100);
  const firsts = [];
  for (let round = 0; round < 5; round++) {
    const { family, keys } = await openBoard(site, home);
    const times = [];
    for (const key of keys) times.push(await key());
    firsts.push(times);
    await family.end();
  }
  const { family, keys } = await openBoard(site, home);
  const usual = await medians(41, ...keys);
  await family.end();
  const first = keys.map((_, index) => median(firsts.map((times) => times[index])));
  const row = (name, times, index, against) => ({ name, value: times[index], against, base: times[0] });
  return [
    row("The board's agent picker opens, with their names", usual, 2, "a key"),
    row("The same, the first time", first, 2, "the first key"),
    row("The board's accept opens", usual, 1, "a key"),
    row("The same, the first time", first, 1, "the first key"),
  ].map((it) => ({ ...it, target: 2, unit: "µs" }));
}

export const terminal = () =>
  withSite(undefined, async (site) => {
    const [pi, piEnv] = piCommand(site);
    const geminiEnv = { GEMINI_API_KEY: "dummy", GEMINI_CLI_TRUST_WORKSPACE: "true" };
    const [node, chat, ...peers] = await medians(
      5,
      () => site.time(BARE_NODE),
      startOf(site, [...BATON, "chat"]),
      startOf(site, pi, piEnv),
      startOf(site, [pinnedProgram("gemini")], geminiEnv),
    );
    const repaint = async (name, args, keys, small, large) => ({
      ...{ name, against: "100", target: 2, unit: "µs" },
      base: await keypress(site, args, keys, ...small),
      value: await keypress(site, args, keys, ...large),
    });
    return [
      { name: "The chat accepts typing", value: chat, against: "node -e 0", base: node, target: 7 },
      ...["pi", "Gemini CLI"].map((against, index) => ({
        name: "The same",
        value: chat,
        against,
        base: peers[index],
        target: 1,
      })),
      await repaint("A key on the board, with 10,000 tasks", ["tui"], "jk", [100], [10_000]),
      ...(await opening(site)),
      await repaint("A key in a chat of 10,000 lines", ["chat", "1"], "a\x7f", [1, 100], [1, 10_000]),
    ];
  });
