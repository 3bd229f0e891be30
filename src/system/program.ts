import { type ChildProcessWithoutNullStreams, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, isAbsolute } from "node:path";
import type { Readable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import which from "which";

const STDERR_TAIL_CHARS = 4000;
const DRAIN_MS = 500;

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface Program {
  readonly pid: number;
  readonly child: ChildProcessWithoutNullStreams;
  /** Settles once the process has exited and its output has had a moment to arrive. */
  readonly exited: Promise<Exit>;
  stderrTail(): string;
}

/** Starts a program, as `startProgram` does, but perhaps in a sandbox. */
export type Starter = (argv: string[], options: ProgramOptions) => Promise<Program>;

export interface ProgramOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Opens a channel for `child.send`. */
  ipc?: boolean;
}

/** Passes over relative entries of PATH, which in a workspace would find what an agent has put there. */
export function findProgram(name: string, path = process.env.PATH ?? ""): string | undefined {
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder));
  return which.sync(name, { path: folders.join(delimiter) || "/usr/bin", nothrow: true }) ?? undefined;
}

/** Starts a program without a shell, leading its own process group. Rejects if it cannot start. */
export async function startProgram(
  [command = "", ...args]: readonly string[],
  options: ProgramOptions,
): Promise<Program> {
  const { cwd, env, ipc } = options;
  const stdio: StdioOptions = ipc ? ["pipe", "pipe", "pipe", "ipc"] : "pipe";
  const child = spawn(command, args, { cwd, env, stdio, detached: true }) as ChildProcessWithoutNullStreams;
  await once(child, "spawn");
  // A write to a program that has just died fails; `exited` is what reports the death.
  child.stdin.on("error", () => undefined);
  return {
    pid: child.pid as number,
    child,
    exited: waitForExit(child),
    stderrTail: keepTail([child.stderr], STDERR_TAIL_CHARS),
  };
}

async function waitForExit(child: ChildProcessWithoutNullStreams): Promise<Exit> {
  const closed = new Promise((resolve) => child.once("close", resolve));
  const [code, signal] = await once(child, "exit");
  // A descendant can hold the pipes open for ever, so "close" alone may never come.
  await Promise.race([closed, delay(DRAIN_MS, undefined, { ref: false })]);
  return { code, signal };
}

/** Collects the end of what the streams print, in bounded memory. */
export function keepTail(streams: Readable[], maxChars: number, onOutput?: (tail: string) => void): () => string {
  let tail = "";
  for (const stream of streams) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      tail = (tail + text).slice(-maxChars);
      onOutput?.(tail);
    });
  }
  return () => tail;
}

export function describeExit({ code, signal }: Exit): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

/** Ends the program's group if this process dies first, however it dies. An agent left alone would go on with no gate. */
export function tieToThisProcess({ pid, exited }: Program): void {
  const lifeline = spawn("/bin/sh", ["-c", 'read _ || kill -s TERM -- "-$0"', String(pid)], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  lifeline.stdin.on("error", () => undefined);
  void exited.then(() => lifeline.stdin.end("\n"));
}
