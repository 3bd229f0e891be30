import type { Environment } from "../../core/agent.js";
import type { Actor } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import type { App } from "../app.js";
import { withRepositoryPaths } from "../files/task-location.js";
import { TOOLCHAIN } from "../storage.js";
import type { CommandContext } from "../worker/task-lock.js";
import {
  joinedPath,
  lastingVariables,
  toolchainVariables,
  withAgentVariables,
  withCurrentKeys,
  withLivePaths,
} from "./variables.js";

/** Every other surface is served by the hub, whose environment is not the caller's. A schedule brings its own. */
const hasOwnProcess = ({ surface }: Actor): boolean => ["cli", "acp", "mcp", "schedule"].includes(surface);

/** What a task runs with, if it has an environment of its own. From here on this process redacts its secrets. */
export function storedEnvironment({ home, store, secrets, env }: App, task: number): Environment | undefined {
  const kept = store.environments.of(task);
  if (!kept) return undefined;
  secrets.learn(kept);
  return { ...withLivePaths(kept, env), BATON_HOME: home.root, ...(env.BATON_NODE && { BATON_NODE: env.BATON_NODE }) };
}

export function loadTaskSecrets({ store, secrets }: App, task: number): void {
  secrets.learn(store.environments.of(task) ?? {});
}

export const taskEnvironment = (app: App, task: number): Environment => storedEnvironment(app, task) ?? app.env;

/** What a task gets from this caller. The hub borrows the tools that were last used in the repository from a terminal. */
export function callerEnvironment({ app, actor }: CommandContext, repo: string): Environment {
  const own = withRepositoryPaths(app, lastingVariables(app.env));
  if (hasOwnProcess(actor)) return own;
  const tools = app.store.collection(TOOLCHAIN).get(repo) ?? {};
  return { ...own, ...tools, ...joinedPath(tools, own) };
}

/** Call it in the transaction that makes or changes the task. */
export function saveEnvironment({ app, actor }: CommandContext, { id, repo }: Task, env: Environment): void {
  const { environments } = app.store;
  environments.keep(id, lastingVariables(env));
  if (actor.surface === "cli") app.store.collection(TOOLCHAIN).set(repo, toolchainVariables(env));
}

/** For an agent that the task has not used yet, whose key or program its creator may have lacked. */
export function environmentForNewAgent(command: CommandContext, task: Task): Environment {
  const [kept, current] = [storedEnvironment(command.app, task.id), callerEnvironment(command, task.repo)];
  if (!kept) return current;
  if (hasOwnProcess(command.actor)) return withAgentVariables(kept, current);
  // The hub's keys are not the person's latest word, so they only fill gaps.
  return { ...withAgentVariables(kept, current), ...kept, ...joinedPath(kept, current) };
}

export function environmentForRerun(
  command: CommandContext,
  task: Task,
  { refresh, newAgent }: { refresh: boolean; newAgent: boolean },
): Environment {
  const current = callerEnvironment(command, task.repo);
  const kept = refresh ? undefined : storedEnvironment(command.app, task.id);
  if (!kept) return current;
  const cause = task.failure?.kind;
  if (cause === "auth" && hasOwnProcess(command.actor)) return withCurrentKeys(kept, current);
  return newAgent || cause === "unavailable" ? environmentForNewAgent(command, task) : kept;
}

/** A queued task that has none, as from an earlier release, takes a command's: a worker will not lend it its own. */
export function fillMissingEnvironments(app: App): void {
  const { db, tasks, environments } = app.store;
  const lacking = (): number[] => tasks.queuedIds().filter((id) => !environments.has(id));
  if (lacking().length === 0) return;
  db.write(() => {
    for (const id of lacking()) environments.keep(id, lastingVariables(app.env));
  });
}
