import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Agent, Host, Job, Outcome } from "../../src/core/agent.js";
import type { Operation } from "../../src/core/operation.js";
import { writeFiles } from "./files.js";

export { ask, hang, say, shell, write } from "./model/replies.js";

/** Reports what the run has cost. */
export const spend = (costUsd: number) => ({ type: "spend", costUsd });
/** Ends the run with a failure of this kind, such as `crashed` or `usage-limit`. */
export const failWith = (kind: string, details = {}) => ({
  type: "failure",
  failure: { kind, message: `The scripted agent failed: ${kind}`, ...details },
});
/** Waits until the person steers the run, and takes the message. */
export const listen = () => ({ type: "listen" });

// biome-ignore lint/suspicious/noExplicitAny: each type of step has its own fields
type Step = { type: string } & Record<string, any>;
type Entry = Step | Step[] | ((job: Job, host: Host) => Step | Step[] | Promise<Step | Step[]>);

export interface ScriptedAgent extends Agent {
  /** What each run was given. */
  jobs: Job[];
  /** What it was told: tools' output, refusals, answers and steering. */
  heard: string[];
  /** Faults of the script. The harness fails the test if there are any. */
  problems: string[];
  /** Replaces what is left of the script. `say`, `failWith` and `hang` end a run, and the next run goes on from there. */
  script(...entries: Entry[]): void;
  /** Serves every run past the end of the script. */
  always(entry: Entry): void;
}

/** An agent inside the test's process. Each of its calls passes the real gate, and its commands run as the gate says. */
export function scriptedAgent(id: string, overrides: Partial<Agent> = {}): ScriptedAgent {
  const [jobs, heard, problems, queue]: [Job[], string[], string[], Entry[]] = [[], [], [], []];
  let standing: Entry | undefined;
  let calls = 0;

  async function useTool(host: Host, operation: Operation, use: (command?: string) => Promise<string> | string) {
    const call = { id: `call-${++calls}`, tool: operation.type, operations: [operation], confinable: true };
    host.emit({ type: "tool.started", call });
    const verdict = await host.authorize(call, host.signal);
    const output = verdict.type === "allow" ? await use(verdict.command) : verdict.reason;
    host.emit({ type: "tool.finished", id: call.id, ok: verdict.type === "allow", output });
    heard.push(output);
  }

  async function take(step: Step, job: Job, host: Host): Promise<Outcome | undefined> {
    const cwd = job.cwd ?? job.workspace;
    const path = resolve(cwd, step.path ?? "");
    switch (step.type) {
      case "say":
        host.emit({ type: "message", text: step.text });
        return { type: "finished", text: step.text };
      case "failure":
        return { type: "failed", failure: step.failure };
      case "hang":
        if (!host.signal.aborted) await once(host.signal, "abort");
        return { type: "finished", text: "" };
      case "read":
        await useTool(host, { type: "read", path }, () => readFileSync(path, "utf8"));
        break;
      case "write":
        await useTool(host, { type: "write", path }, () => {
          writeFiles("/", { [path]: step.content });
          return "Written.";
        });
        break;
      case "shell":
        await useTool(host, { type: "command", command: step.command, cwd }, (line) =>
          runShell(line ?? step.command, cwd, job, host),
        );
        break;
      case "ask":
        heard.push(await host.ask({ text: step.question, options: step.options ?? [] }, host.signal));
        break;
      case "listen":
        for await (const steer of host.steering) {
          heard.push(steer.text);
          steer.delivered();
          break;
        }
        break;
      case "spend":
        host.emit({
          type: "usage",
          usage: { inputTokens: 10, cachedTokens: 0, outputTokens: 5, costUsd: step.costUsd },
        });
        break;
      default:
        problems.push(`${id} has no step "${step.type}"`);
    }
    return undefined;
  }

  async function run(job: Job, host: Host): Promise<Outcome> {
    jobs.push(job);
    host.emit({ type: "conversation", id: job.resume?.id ?? `${id}-${jobs.length}` });
    for (let entry = queue.shift() ?? standing; entry; entry = queue.shift() ?? standing) {
      for (const step of [typeof entry === "function" ? await entry(job, host) : entry].flat()) {
        const outcome = await take(step, job, host);
        if (outcome) return outcome;
        host.signal.throwIfAborted();
      }
    }
    problems.push(`The script of ${id} has ended`);
    return { type: "failed", failure: { kind: "crashed", message: "The script has ended" } };
  }

  return {
    id,
    displayName: id,
    kind: "native",
    guard: "full",
    can: { resume: true, steer: true, images: true, usage: true, sandbox: true },
    whyUnavailable: () => undefined,
    billing: () => ({ route: "a script", account: id }),
    detect: async () => ({ available: true, version: "1.0.0" }),
    run,
    ...overrides,
    jobs,
    heard,
    problems,
    script: (...entries) => void queue.splice(0, queue.length, ...entries),
    always(entry) {
      standing = entry;
    },
  };
}

function runShell(line: string, cwd: string, { env }: Job, host: Host): Promise<string> {
  return new Promise((finish) => {
    const child = execFile("sh", ["-c", line], { cwd, env, signal: host.signal }, (_, stdout, stderr) =>
      finish(stdout + stderr),
    );
    if (child.pid) host.track(child.pid);
  });
}
