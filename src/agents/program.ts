// An agent's program: finding it, starting it and talking to it.

import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import which from "which";
import { type Availability, type Environment, type Host, type Job, startFolder } from "../core/agent.js";
import { messageOf } from "../core/errors.js";
import { type Failure, RunFailure } from "../core/failure.js";
import { MAX_LINE_BYTES, readLines } from "../system/lines.js";
import { describeExit, type Program, type Starter, startProgram, tieToThisProcess } from "../system/program.js";

/** On a busy machine Gemini CLI takes over 15 s just to print its version. */
const PROBE_TIMEOUT_MS = 60_000;

interface AgentProgram {
  name: string;
  installAdvice: string;
}

export function whyNoProgram({ name, installAdvice }: AgentProgram, env: Environment): string | undefined {
  // A relative path is resolved in the workspace, which may not exist yet.
  const isRelative = name.includes("/") && !name.startsWith("/");
  return isRelative || which.sync(name, { path: env.PATH, nothrow: true })
    ? undefined
    : `Not installed. ${installAdvice}`;
}

export function availability(version: string | null, advice: string | undefined): Availability {
  return advice ? { available: false, version, advice } : { available: true, version };
}

interface Probe {
  found: boolean;
  ok: boolean;
  output: string;
}

/** Runs a quick query such as `--version`, away from any project's own settings. */
export function probe([command = "", ...args]: string[], env: Environment): Promise<Probe> {
  const options = { env, cwd: "/", timeout: PROBE_TIMEOUT_MS, killSignal: "SIGKILL" } as const;
  return new Promise((resolve) => {
    const child = execFile(command, args, options, (error, stdout, stderr) =>
      resolve({ found: error?.code !== "ENOENT", ok: !error, output: `${stdout}\n${stderr}`.trim() }),
    );
    child.stdin?.end();
  });
}

/** Finds an agent's version. `signInAdvice` resolves with what to do if nobody is signed in. */
export async function detectProgram(
  { name, installAdvice }: AgentProgram,
  env: Environment,
  signInAdvice: () => Promise<string | undefined>,
): Promise<Availability> {
  const { found, ok, output } = await probe([name, "--version"], env);
  if (!found) return availability(null, `Not installed. ${installAdvice}`);
  if (!ok) return availability(null, `${name} --version failed: ${output.split("\n")[0] || "it printed nothing"}`);
  const version = /\d+\.\d+\.\d+\S*/.exec(output)?.[0] ?? null;
  return availability(version, await signInAdvice());
}

declare module "../core/agent.js" {
  interface Host {
    /** Set if the agent's own process is to run in the sandbox. */
    readonly start?: Starter;
  }
}

const NOISE_CHARS = 200;
const NOISE_LINES = 3;
const GOODBYE_MS = 1500;

export async function launch(name: string, [command = "", ...args]: string[], job: Job, host: Host): Promise<Program> {
  // A manifest names a program of the project by its path from the root.
  const argv = [command.includes("/") ? resolve(job.workspace, command) : command, ...args];
  const program = await (host.start ?? startProgram)(argv, { cwd: startFolder(job), env: job.env }).catch((error) => {
    const advice = error.code === "E2BIG" ? " The prompt is too long for an argument: use {promptFile}." : "";
    const message = `${name} could not be started: ${messageOf(error)}.${advice}`;
    throw new RunFailure({ kind: "unavailable", message });
  });
  host.track(program.pid);
  tieToThisProcess(program);
  // A descendant can hold the pipe open after the agent has gone, and a reader would wait for ever.
  void program.exited.then(() => program.child.stdout.push(null));
  return program;
}

export function linesOf(program: Program, host: Host): AsyncGenerator<string> {
  return readLines(program.child.stdout, (bytes) => {
    const [size, limit] = [bytes, MAX_LINE_BYTES].map((it) => Math.round(it / 2 ** 20));
    host.emit({ type: "notice", text: `A line of ${size} MB from the agent was dropped: the limit is ${limit} MB.` });
  });
}

export async function crashOf(name: string, program: Program): Promise<Failure> {
  const ending = `${name} ${describeExit(await program.exited)} before it had finished.`;
  return { kind: "crashed", message: `${ending}\n${program.stderrTail().trim()}`.trim() };
}

/** A program that speaks in JSON objects, one to a line. */
export interface Channel<Message> {
  readonly program: Program;
  readonly messages: AsyncIterable<Message>;
  send(message: object): void;
  /** Closes its input and gives it a moment to save its conversation. */
  close(): Promise<void>;
}

export function openChannel<Message>(program: Program, host: Host): Channel<Message> {
  let noise = 0;

  function parse(line: string): Message | undefined {
    try {
      if (line.startsWith("{")) return JSON.parse(line);
    } catch {
      // Reported below, like any other line that is no message.
    }
    if (line.trim() && ++noise <= NOISE_LINES) {
      host.emit({ type: "notice", text: `The agent printed something unexpected: ${line.slice(0, NOISE_CHARS)}` });
    }
    return undefined;
  }

  async function* read(): AsyncGenerator<Message> {
    for await (const line of linesOf(program, host)) {
      const message = parse(line);
      if (message) yield message;
    }
  }

  return {
    program,
    messages: read(),
    send: (message) => void program.child.stdin.write(`${JSON.stringify(message)}\n`),
    async close() {
      program.child.stdin.end();
      await Promise.race([program.exited, delay(GOODBYE_MS, undefined, { ref: false })]);
    },
  };
}
