import type { Environment } from "../domain/agent.js";
import type { Actor } from "../domain/events.js";
import type { Task } from "../domain/task.js";
import type { Command } from "./exclusive.js";
import type { Baton } from "./installation.js";
import { withRepositoryPaths } from "./task-location.js";
import {
  joinedPath,
  lastingVariables,
  toolchainVariables,
  withAgentVariables,
  withCurrentKeys,
  withLivePaths,
} from "./variables.js";

/** Every other surface is served by the hub, whose environment is not the caller's. */
const hasOwnProcess = ({ surface }: Actor): boolean => ["cli", "acp", "mcp"].includes(surface);

/** What a task runs with, if it has an environment of its own. From here on this process redacts its secrets. */
export function storedEnvironment({ home, store, secrets, env }: Baton, task: number): Environment | undefined {
  const kept = store.environments.of(task);
  if (!kept) return undefined;
  secrets.learn(kept);
  return { ...withLivePaths(kept, env), BATON_HOME: home.root, ...(env.BATON_NODE && { BATON_NODE: env.BATON_NODE }) };
}

export function learnSecretsOf({ store, secrets }: Baton, task: number): void {
  secrets.learn(store.environments.of(task) ?? {});
}

export const taskEnvironment = (baton: Baton, task: number): Environment => storedEnvironment(baton, task) ?? baton.env;

/** What a task gets from this caller. The hub borrows the tools that were last used in the repository from a terminal. */
export function callerEnvironment({ baton, actor }: Command, repo: string): Environment {
  const own = withRepositoryPaths(baton, lastingVariables(baton.env));
  if (hasOwnProcess(actor)) return own;
  const tools = baton.store.repoData.get<Environment>(repo, "toolchain") ?? {};
  return { ...own, ...tools, ...joinedPath(tools, own) };
}

/** Call it in the transaction that makes or changes the task. */
export function keepEnvironment({ baton, actor }: Command, { id, repo }: Task, env: Environment): void {
  const { environments, repoData } = baton.store;
  environments.keep(id, lastingVariables(env));
  if (actor.surface === "cli") repoData.set(repo, "toolchain", toolchainVariables(env));
}

/** For an agent that the task has not used yet, whose key or program its creator may have lacked. */
export function environmentForNewAgent(command: Command, task: Task): Environment {
  const [kept, current] = [storedEnvironment(command.baton, task.id), callerEnvironment(command, task.repo)];
  if (!kept) return current;
  if (hasOwnProcess(command.actor)) return withAgentVariables(kept, current);
  // The hub's keys are not the person's latest word, so they only fill gaps.
  return { ...withAgentVariables(kept, current), ...kept, ...joinedPath(kept, current) };
}

export function environmentForRerun(
  command: Command,
  task: Task,
  { refresh, newAgent }: { refresh: boolean; newAgent: boolean },
): Environment {
  const current = callerEnvironment(command, task.repo);
  const kept = refresh ? undefined : storedEnvironment(command.baton, task.id);
  if (!kept) return current;
  const cause = task.failure?.kind;
  if (cause === "auth" && hasOwnProcess(command.actor)) return withCurrentKeys(kept, current);
  return newAgent || cause === "unavailable" ? environmentForNewAgent(command, task) : kept;
}

/** A queued task that has none, as from an earlier release, takes a command's: a worker will not lend it its own. */
export function supplyQueuedTasks(baton: Baton): void {
  const { db, tasks, environments } = baton.store;
  const lacking = (): number[] => tasks.queuedIds().filter((id) => !environments.has(id));
  if (lacking().length === 0) return;
  db.write(() => {
    for (const id of lacking()) environments.keep(id, lastingVariables(baton.env));
  });
}
