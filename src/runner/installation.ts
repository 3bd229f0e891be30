import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import type { Environment } from "../domain/agent.js";
import type { Actor } from "../domain/events.js";
import { Secrets } from "../domain/secrets.js";
import { openStore, type Store } from "../store/store.js";
import { type HomePaths, homePaths } from "../system/paths.js";
import { ancestors, sameProcess } from "../system/process-table.js";

/** One user's Baton: the home folder, the store in it, and the environment. */
export interface Baton {
  home: HomePaths;
  store: Store;
  secrets: Secrets;
  /** This process's own. In a worker's shift it is the task's. */
  env: Environment;
  /** For a hub that this process starts, or the worker of a task that has no environment. Never a task's own. */
  sharedEnv: Environment;
}

/** Set for everything that a run starts. */
export const TASK_VARIABLE = "BATON_TASK";

export function openBaton(env: Environment): Baton {
  const home = homePaths(env);
  const secrets = new Secrets(env);
  const own = { ...env, BATON_HOME: home.root };
  return { home, secrets, store: openStore(home.private, secrets), env: own, sharedEnv: own };
}

/** Who is calling from this process. Anything that descends from a run is an agent, not the user. */
export function identifyCaller({ store, env }: Baton, surface: string): Actor {
  const claims = store.claims.all();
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

/** Keeps a stack trace off the screen. Returns the sentence that says where it went. */
export function logFault(home: HomePaths, error: unknown): string {
  try {
    const file = logFile(home);
    appendFileSync(
      file,
      `${new Date().toISOString()} [${process.pid}] ${new Secrets(process.env).redact(inspect(error))}\n`,
    );
    return `The details are in ${file}`;
  } catch {
    return `The details could not be written to ${home.logs}`;
  }
}
