import { afterAwakeTime } from "./awake-time.js";
import { ProcessFamily } from "./process-family.js";
import { type Exit, keepTail, type ProgramOptions, type Starter, startProgram } from "./program.js";

export interface ShellOptions extends ProgramOptions {
  signal: AbortSignal;
  timeoutMs: number;
  outputChars: number;
  track(pid: number): void;
  input?: string;
  start?: Starter;
  onOutput?(tail: string): void;
}

export interface ShellResult {
  /** The end of stdout and stderr together. */
  output: string;
  exit: Exit | "timeout";
}

/** A line that any POSIX shell turns back into exactly these arguments. */
export function shellLine(argv: string[]): string {
  return argv.map((word) => (/^[\w./:+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** Runs a command line, then ends whatever it left running. Rejects if `signal` aborts. */
export async function runShell(command: string | string[], options: ShellOptions): Promise<ShellResult> {
  const { signal, start = startProgram } = options;
  signal.throwIfAborted();
  const argv = Array.isArray(command) ? command : ["/bin/sh", "-c", command];
  const { pid, child, exited } = await start(argv, options);
  options.track(pid);
  const family = new ProcessFamily();
  family.add(pid);
  const output = keepTail([child.stdout, child.stderr], options.outputChars, options.onOutput);
  child.stdin.end(options.input);

  let cutShort = (): void => undefined;
  const cut = new Promise<"timeout">((resolve) => {
    cutShort = () => resolve("timeout");
  });
  const cancelTimeout = afterAwakeTime(signal.aborted ? 0 : options.timeoutMs, cutShort);
  signal.addEventListener("abort", cutShort);
  const exit = await Promise.race([exited, cut]);
  cancelTimeout();
  signal.removeEventListener("abort", cutShort);
  await family.end();
  signal.throwIfAborted();
  return { output: output(), exit };
}
