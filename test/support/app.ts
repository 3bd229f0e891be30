// The harness of the quick tests: the real actions, store, git and worker code, all in the test's own process.

import { spawn } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, inject, onTestFinished } from "vitest";
import type { Agent, Environment } from "../../src/core/agent.js";
import { RunFailure } from "../../src/core/failure.js";
import { STOPPED } from "../../src/core/lifecycle.js";
import type { Action, ActionContext } from "../../src/engine/actions/action.js";
import { perform } from "../../src/engine/actions/perform.js";
import { type App, openApp } from "../../src/engine/app.js";
import { work } from "../../src/engine/worker/worker.js";
import type { ChatState } from "../../src/features/chat/storage.js";
import * as features from "../../src/features/index.js";
import { type ActionName, loadAction } from "../../src/features/registry.js";
import { say } from "../../src/surfaces/slash/interpreter.js";
import { renderReply } from "../../src/surfaces/text/reply.js";
import { ProcessFamily } from "../../src/system/process-family.js";
import { findProcess, thisProcess } from "../../src/system/process-table.js";
import { unpainted } from "../../src/text/format.js";
import { agentEnvironment, ROOT } from "./environment.js";
import { addScriptAgent, createRepository, writeFiles, writeProgram } from "./files.js";
import { startModel } from "./model/server.js";
import { scratchFolder } from "./scratch.js";
import { type ScriptedAgent, scriptedAgent } from "./scripted-agent.js";

const CALLERS = {
  local: { kind: "local", name: "tester", surface: "cli" },
  remote: { kind: "remote", name: "phone", surface: "phone" },
  mcp: { kind: "agent", name: "assistant", surface: "mcp" },
  run: { kind: "agent", name: "agent of task 1", surface: "cli" },
} as const;

interface CallOptions extends Partial<Omit<ActionContext, "actor">> {
  as?: keyof typeof CALLERS;
  /** Added to the caller's environment. */
  env?: Environment;
}

interface AppOptions {
  files?: Record<string, string>;
  settings?: object;
  /** Starting one for each run would be a fifth of the quick tests' time, so there a test has to ask for it. */
  sandbox?: boolean;
}

/** Git is started with this process's environment, so for one test that is the scratch one too. */
function replaceProcessEnvironment(env: Environment): void {
  const original = process.env;
  process.env = { ...env };
  onTestFinished(() => {
    process.env = original;
  });
}

/** A repository, a home, a scripted agent, and a scripted model for the built-in agent. No agent program is on PATH. */
export async function createApp({ files, settings, sandbox = inject("sandbox") ?? true }: AppOptions = {}) {
  const folder = scratchFolder();
  const model = await startModel();
  const env = agentEnvironment(folder, model.url, []);
  if (!sandbox) rmSync(join(env.PATH, "bwrap"), { force: true });
  const repo = createRepository(join(folder, "repo"), files);
  replaceProcessEnvironment(env);

  const agents: ScriptedAgent[] = [];
  const warnings: string[] = [];
  const running = new Set<Promise<unknown>>();
  const faults: unknown[] = [];
  const ending = new AbortController();

  /** Each command and worker opens the store for itself, as its own process would. */
  function withApp<T>(variables: Environment, use: (app: App) => Promise<T>): Promise<T> {
    const result = nextTurn().then(async () => {
      const app = { ...openApp(variables, features), startWorker, extraAgents: agents };
      try {
        return await use(app);
      } finally {
        app.store.db.close();
      }
    });
    const over = result.catch(() => undefined).then(() => running.delete(over));
    running.add(over);
    return result;
  }

  /** A preview is stopped by ending its process, so it needs one of its own. */
  function startFromSource(task: number, variables: Environment, job: string) {
    const args = ["--import", "tsx", "src/surfaces/worker/main.ts", String(task), job];
    const worker = findProcess(spawn(process.execPath, args, { cwd: ROOT, env: variables, stdio: "ignore" }).pid);
    onTestFinished(() => new ProcessFamily([worker]).end());
    return worker;
  }

  function startWorker(task: number, variables: Environment, job?: string) {
    if (job) return startFromSource(task, variables, job);
    withApp(variables, async (app) => {
      const claim = app.store.claims.of(task);
      if (claim && !ending.signal.aborted) await work(app, claim, ending.signal);
    }).catch((error) => faults.push(error));
    return thisProcess();
  }

  /** Returns the result as JSON has it, which is what every surface gets. */
  async function callAction(
    action: Action,
    input: object = {},
    { as = "local", env: added, ...rest }: CallOptions = {},
  ) {
    const warn = (text: string): void => void warnings.push(text);
    const result = await withApp({ ...env, ...added }, (app) =>
      perform(action, input, { app, actor: CALLERS[as], signal: ending.signal, cwd: repo, warn, ...rest }),
    );
    const json = JSON.parse(JSON.stringify(result));
    // Parsing drops the fields that the schema does not name.
    expect(action.output.parse(json), `the output schema of ${action.name}`).toEqual(json);
    return json;
  }

  const call = async (name: ActionName, input?: object, options?: CallOptions) =>
    callAction(await loadAction(name), input, options);

  const place: ChatState = { cwd: repo, choices: {} };
  /** Types a line into a chat, and returns the reply as text. */
  async function type(line: string, extras = {}) {
    const warn = (text: string): void => void warnings.push(text);
    const reply = await withApp(env, (app) =>
      say({ app, actor: CALLERS.local, signal: ending.signal, cwd: repo, warn }, place, line, extras),
    );
    return renderReply(reply, unpainted);
  }

  const wait = (task = 1) => call("wait", { task });
  const callAndWait: typeof call = async (...args) => wait((await call(...args)).id);

  function addAgent(id: string, overrides?: Partial<Agent>): ScriptedAgent {
    const agent = scriptedAgent(id, overrides);
    agents.push(agent);
    return agent;
  }

  onTestFinished(async () => {
    ending.abort(new RunFailure(STOPPED));
    while (running.size > 0) await Promise.all(running);
    model.close();
    expect([...faults, ...model.problems, ...agents.flatMap(({ problems }) => problems)]).toEqual([]);
  });

  const app = {
    folder,
    repo,
    env,
    model,
    /** The agent that a task gets unless it names another. */
    agent: addAgent("alpha"),
    addAgent,
    warnings,
    call,
    callAction,
    /** Runs what the hub would, until the test ends. */
    inBackground: (service: (app: App, signal: AbortSignal) => Promise<unknown>) =>
      void withApp(env, (it) => service(it, ending.signal)).catch((it) => ending.signal.aborted || faults.push(it)),
    type,
    /** For an action that returns a task: that task, once it is neither queued nor working. */
    callAndWait,
    /** The message with which the action is refused. The test fails if it is not. */
    refusal: (...args: Parameters<typeof call>): Promise<string> =>
      call(...args).then(
        () => expect.unreachable(`${args[0]} was not refused`),
        (error) => error.message,
      ),
    wait,
    open: (task = 1) => call("open", { task }),
    read: (path: string, root = repo) => readFileSync(join(root, path), "utf8"),
    settings: (value: object) => writeFiles(env.BATON_HOME, { "config.json": JSON.stringify(value) }),
    program: (name: string, script: string) => writeProgram(join(env.PATH, name), script),
    /** Defines a command agent whose work is a shell script, which no gate sees. The brief is in the file `$1`. */
    shellAgent: (script: string, id = "script") => addScriptAgent(env, id, script),
    /** Runs one task on such an agent, until it is at rest. */
    shellTask(script: string, input: object = {}, options?: CallOptions) {
      app.shellAgent(script);
      return callAndWait("new", { request: "Change the files", agent: "script", ...input }, options);
    },
  };
  if (settings) app.settings(settings);
  return app;
}
