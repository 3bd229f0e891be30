import { type ChildProcess, spawn } from "node:child_process";
import { appendFileSync, closeSync, existsSync, mkdirSync, openSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import type { Agent, Environment } from "../core/agent.js";
import type { Actor } from "../core/events.js";
import { registerFlows } from "../core/flow.js";
import { Secrets } from "../core/secrets.js";
import type { Claim } from "../store/claims.js";
import { hasBeenUsed, requireDatabaseFile } from "../store/damage.js";
import { openStore, type Store } from "../store/store.js";
import { readTaskRecords } from "../store/task-records.js";
import { type HomePaths, homePaths } from "../system/paths.js";
import { ancestors, type ProcessId, sameProcess } from "../system/process-table.js";
import { withSourceLines } from "../system/source-lines.js";
import { collectionsOf, type Features, flowsOf } from "./feature.js";

/** One user's Baton: the home folder, the store in it, and the environment. */
export interface App {
  home: HomePaths;
  store: Store;
  features: Features;
  secrets: Secrets;
  /** This process's own. In a worker's step it is the task's. */
  env: Environment;
  /** For a hub that this process starts, or the worker of a task that has no environment. Never a task's own. */
  sharedEnv: Environment;
  /** Why the store could not be opened. Only the commands that examine or mend it run like this. */
  fault?: string;
  /** Replaces the worker program, and returns the process that will own the task's claim. The quick tests set it. */
  startWorker?(task: number, env: Environment, ...job: string[]): ProcessId;
  /** Agents that no settings file names, such as the quick tests' scripted ones. */
  extraAgents?: Agent[];
}

/** Set for everything that a run starts. */
export const TASK_VARIABLE = "BATON_TASK";

function withoutStore(env: Environment, features: Features): Omit<App, "store"> {
  registerFlows(flowsOf(features));
  const home = homePaths(env);
  const own = { ...env, BATON_HOME: home.root };
  return { home, features, secrets: new Secrets(env), env: own, sharedEnv: own };
}

export function openApp(env: Environment, features: Features): App {
  const app = withoutStore(env, features);
  const { home, secrets } = app;
  // The whole private folder may be gone, and with it the store's own signs of use.
  if (!hasBeenUsed(home.private) && home.allWorktrees.some((it) => existsSync(it) && readdirSync(it).length > 0))
    requireDatabaseFile(home.private);
  const store = openStore(home.private, secrets, collectionsOf(features));
  const reactions = Object.values(features).flatMap(({ onTaskChange }) => onTaskChange ?? []);
  store.tasks.onChange = (before, after) => {
    for (const react of reactions) react(store, before, after);
  };
  return { ...app, store };
}

/** Reads the whole database. If it cannot be used, the result has `fault`, and any use of its store throws. */
export function openAppForRepair(
  env: Environment,
  features: Features,
  explain: (home: HomePaths, error: unknown) => string,
): App {
  try {
    const app = openApp(env, features);
    app.store.db.requireSound();
    return app;
  } catch (error) {
    const app = withoutStore(env, features);
    const store = new Proxy({} as Store, {
      get() {
        throw error;
      },
    });
    return { ...app, store, fault: explain(app.home, error) };
  }
}

function recordedClaims(home: HomePaths): Pick<Claim, "task" | "owner" | "processes">[] {
  return [...readTaskRecords(home.private)].flatMap(([task, record]) =>
    record?.claim ? { task, owner: record.claim.owner, processes: [] } : [],
  );
}

/** Who is calling from this process. Anything that descends from a run is an agent, not the user. */
export function identifyCaller({ store, env, home, fault }: App, surface: string): Actor {
  const claims = fault ? recordedClaims(home) : store.claims.all();
  const parents = claims.length > 0 ? ancestors() : [];
  const claim = claims.find(({ owner, processes }) =>
    [owner, ...processes].some((id) => parents.some((parent) => sameProcess(parent, id))),
  );
  const task = claim?.task ?? env[TASK_VARIABLE];
  if (task) return { kind: "agent", name: `agent of task ${task}`, surface };
  return { kind: "local", name: env.USER ?? env.LOGNAME ?? "user", surface };
}

export function logFile(home: HomePaths, name = "baton"): string {
  mkdirSync(home.logs, { recursive: true, mode: 0o700 });
  return join(home.logs, `${name}.log`);
}

/** Starts a program that outlives this one and writes to a log. If the start fails, it has no pid. */
export function spawnInBackground(
  home: HomePaths,
  program: string,
  args: string[],
  { env, log }: { env: Environment; log?: string },
): ChildProcess {
  const output = openSync(logFile(home, log), "a");
  const child = spawn(program, args, { cwd: home.root, env, detached: true, stdio: ["ignore", output, output] });
  closeSync(output);
  child.on("error", () => undefined).unref();
  return child;
}

/** Keeps a stack trace off the screen. Returns the sentence that says where it went. */
export function logError(home: HomePaths, error: unknown): string {
  try {
    const file = logFile(home);
    const details = withSourceLines(inspect(error), import.meta.dirname);
    appendFileSync(file, `${new Date().toISOString()} [${process.pid}] ${new Secrets(process.env).redact(details)}\n`);
    return `The details are in ${file}`;
  } catch {
    return `The details could not be written to ${home.logs}`;
  }
}
