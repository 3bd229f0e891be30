import { stripVTControlCharacters } from "node:util";
import { runInForeground } from "../../system/foreground.js";
import type { GlobalOptions } from "./session.js";

/** The shell's exit codes for a program that it cannot run or find. */
const NOT_STARTED = [126, 127];

function fitsScreen(text: string, { rows, columns }: NodeJS.WriteStream): boolean {
  const lines = stripVTControlCharacters(text).split("\n", rows + 1);
  const used = lines.reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / columns)), 0);
  return used <= rows;
}

/** Prints text, through the person's pager if they are at a terminal and it is longer than the screen. */
export async function printPaged(text: string, options: Pick<GlobalOptions, "pager" | "json">): Promise<void> {
  const { stdout, env } = process;
  const pager = env.BATON_PAGER ?? env.PAGER ?? "less";
  const isWanted = options.pager !== false && !options.json && pager.trim() !== "" && env.TERM !== "dumb";
  if (isWanted && stdout.isTTY && !fitsScreen(text, stdout)) {
    // The same defaults as git's: keep the colours, and leave the text on the screen.
    const code = await runInForeground(["/bin/sh", "-c", pager], {
      cwd: process.cwd(),
      env: { LESS: "FRX", LV: "-c", ...env },
      input: text,
    });
    if (!NOT_STARTED.includes(code)) return;
  }
  stdout.write(text);
}
