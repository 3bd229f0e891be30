import { type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";

interface Options {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Keeps stdout free for Baton's own result. */
  outputToStderr?: boolean;
  /** What it reads in place of the terminal. */
  input?: string;
}

/** Gives a program the terminal until it ends. Returns its exit code as a shell would report it. */
export async function runInForeground(
  [program = "", ...args]: string[],
  { cwd, env, outputToStderr, input }: Options,
): Promise<number> {
  const stdio: StdioOptions = [input === undefined ? 0 : "pipe", outputToStderr ? 2 : 1, 2];
  const child = spawn(program, args, { cwd, env: { ...env, PWD: cwd }, stdio });
  // It need not read to the end, as when a pager is closed early.
  child.stdin?.on("error", () => undefined).end(input);
  const passOn = (signal: NodeJS.Signals): void => void child.kill(signal);
  // A terminal sends Ctrl+C to the program itself.
  const onKey = process.stdin.isTTY ? (): void => undefined : passOn;
  const handlers = Object.entries({ SIGINT: onKey, SIGQUIT: onKey, SIGTERM: passOn, SIGHUP: passOn });
  for (const [signal, handler] of handlers) process.on(signal, handler);
  try {
    const [code, signal] = await once(child, "exit");
    return code ?? 128 + constants.signals[signal as NodeJS.Signals];
  } finally {
    for (const [signal, handler] of handlers) process.off(signal, handler);
  }
}
