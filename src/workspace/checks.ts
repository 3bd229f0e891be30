import type { Environment } from "../core/agent.js";
import type { CheckResult } from "../core/workspace.js";
import type { Starter } from "../system/program.js";
import { runShell } from "../system/shell.js";

const OUTPUT_CHARS = 16_000;
const NOT_FOUND_CODE = 127;
/** A wrapper such as make or pnpm hides the shell's exit code, and prints only a few lines after its message. */
const LAST_LINES = 8;

/** How shells, `env`, make and the package managers say that a program is not there. */
const NOT_INSTALLED = [
  /command not found: (\S+)$/im,
  /^\S*sh: (?:(?:line )?\d+: )?(?:exec: )?(\S+): (?:command not found|not found|No such file or directory)$/m,
  /^\S*env: ['‘]?([^\s'’]+)['’]?: No such file or directory$/m,
  /^g?make(?:\[\d+\])?: ([^\s:]+): (?:No such file or directory|Command not found)$/m,
  /^\S*python[\d.]*: No module named ([\w.]+)$/m,
  /Command "(\S+)" not found/,
  /no such (?:sub)?command: `(\S+)`/,
  /Failed to spawn: `(\S+)`/,
  /npx canceled due to missing packages and no YES option: \["(\S+?)@/,
];

/** The program that a failed command lacked, if any. A script of the project's own is the task's to write. */
export function missingProgramIn(output: string, code: number | null): string | undefined {
  const lines = output.trimEnd().split(/\r?\n/);
  const text = (code === NOT_FOUND_CODE ? lines : lines.slice(-LAST_LINES)).join("\n");
  const program = NOT_INSTALLED.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  const isOwnScript = program?.includes("/") && !/^\/|node_modules\/|env\/bin\/|vendor\//.test(program);
  return isOwnScript ? undefined : program;
}

export interface CheckOptions {
  cwd: string;
  env: Environment;
  signal: AbortSignal;
  timeoutMs: number;
  input?: string;
  /** Given if the check is to be confined. */
  start?: Starter;
  track(pid: number): void;
}

/** People type `source .venv/bin/activate`, and the sh of Debian and Ubuntu knows that command only as a dot. */
const withSource = (command: string): string => (/\bsource\s/.test(command) ? `alias source=.\n${command}` : command);

export async function runCheck(command: string, options: CheckOptions): Promise<CheckResult> {
  const started = performance.now();
  const { output, exit } = await runShell(withSource(command), { ...options, outputChars: OUTPUT_CHARS });
  const durationMs = Math.round(performance.now() - started);
  if (exit === "timeout") {
    const reason = `It was ended after ${options.timeoutMs / 1000} s (timeouts.checkSeconds).`;
    return { command, passed: false, output: `${output}\n${reason}`, durationMs, timedOut: true };
  }
  const missingProgram = exit.code === 0 ? undefined : missingProgramIn(output, exit.code);
  return { command, passed: exit.code === 0, output, durationMs, ...(missingProgram && { missingProgram }) };
}
