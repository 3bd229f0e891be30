import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import which from "which";
import { shellLine } from "../../src/system/shell.js";
import { ROOT } from "./environment.js";
import { CLI } from "./world.js";

let serial = 0;

/** What differs from one run to the next, and what a snapshot has in its place. */
const VARYING = [
  [/\b\d{4}-\d\d-\d\d\b/g, "YYYY-MM-DD"],
  [/\b\d\d:\d\d(?::\d\d)?\b/g, (time) => "hh:mm:ss".slice(0, time.length)],
  [/\b(?:[0-9a-f]{40}|[0-9a-f]{10}|[0-9a-f]{7})\b/g, (hash) => "#".repeat(hash.length)],
  // The gap after a turn's totals is fixed, so it must not make up for the width of the time.
  [/(?<= · )\d[\dms ]* · \$.*/g, (totals) => totals.replace(/^[\dms ]+/, "Ns ")],
  [/\b(?:\d+m ?)?\d+(?:\.\d+)?(?:ms|[smhd])\b/g, "Ns"],
  [/(?<=(?:localhost|127\.0\.0\.1):)\d+/g, "PORT"],
  [/[\u2801-\u28ff]/g, "⠿"],
];

/** The gap beside a replaced value takes up the difference in width, so that columns and borders stay where they were. */
function replaceInLine(line, pattern, replacement) {
  let result = line;
  for (const { 0: value, index } of [...line.matchAll(pattern)].reverse()) {
    const text = typeof replacement === "string" ? replacement : replacement(value);
    const resize = (gap) => gap[0].repeat(Math.max(1, gap.length + value.length - text.length));
    const [before, after] = [result.slice(0, index), result.slice(index + value.length)];
    const isAlignedRight = / {2}$/.test(before) && /^ ?(?:│|$)/.test(after);
    result = isAlignedRight
      ? before.replace(/ +$/, resize) + text + after
      : before + text + after.replace(/ {2,}|─{2,}/, resize);
  }
  return result.trimEnd();
}

/** A capture without its times, ages, hashes, ports, spinners and scratch folder. None of them may be wrapped or cut short. */
function stableScreen(capture, folder, more = []) {
  const rules = [[new RegExp(folder.replace(/\W/g, "\\$&"), "g"), "/scratch"], ...more, ...VARYING];
  const stable = (line) => rules.reduce((text, [pattern, value]) => replaceInLine(text, pattern, value), line);
  return `${capture.split("\n").map(stable).join("\n").trimEnd()}\n`;
}

/** Runs `baton`, or another `program`, in a tmux of its own. With SCREENS set to a folder, `keep` saves captures there. */
export function openTerminal(world, args, { columns = 80, rows = 24, env = {}, program = CLI } = {}) {
  const [tmuxPath, socket] = [which.sync("tmux"), join(world.folder, `tmux-${++serial}`)];
  const tmux = (...words) =>
    execFileSync(tmuxPath, ["-u", "-f", "/dev/null", "-S", socket, ...words.map(String)], {
      cwd: world.repo,
      env: { ...world.env, LANG: "C.UTF-8", ...env },
      encoding: "utf8",
    });
  tmux(
    "new-session",
    "-d",
    "-x",
    columns,
    "-y",
    rows,
    "sh",
    "-c",
    `trap : INT; ${shellLine([program, ...args.map(String)])}; echo "EXIT $?"; read line; echo "READ $line"; sleep 600`,
  );
  onTestFinished(() => void tmux("kill-server"));

  const terminal = {
    tmux,
    screen: () => tmux("capture-pane", "-p"),
    all: () => tmux("capture-pane", "-p", "-S", "-"),
    press: (...keys) => void tmux("send-keys", ...keys),
    type: (text) => void tmux("send-keys", "-l", "--", text),
    sees: (wanted) => expect.poll(terminal.screen).toMatch(wanted),
    /** Sends a line, and waits for what it brings. */
    async send(text, wanted) {
      terminal.type(text);
      terminal.press("Enter");
      if (wanted) await terminal.sees(wanted);
    },
    /**
     * Waits until the screen is that of test/e2e/screens/NAME.txt. RECORD=1 writes the file, so wait first for the last
     * thing to appear. `more` holds further pairs of a global pattern and its replacement.
     */
    async matches(name, more = []) {
      const file = join(ROOT, "test/e2e/screens", `${name}.txt`);
      const capture = () => stableScreen(terminal.screen(), world.folder, more);
      if (process.env.RECORD) {
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, capture());
      }
      await expect.poll(capture).toBe(readFileSync(file, "utf8"));
      terminal.keep(name);
    },
    keep(name) {
      if (!process.env.SCREENS) return;
      mkdirSync(process.env.SCREENS, { recursive: true });
      writeFileSync(join(process.env.SCREENS, `${name}.ansi`), tmux("capture-pane", "-p", "-e"));
    },
  };
  return terminal;
}
