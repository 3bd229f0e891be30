import { providersFor } from "../../agents/builtin/model-choice.js";
import { findAgent, knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import type { Agent, Environment, UsageWindow } from "../../core/agent.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { changeWarning } from "../../core/lifecycle.js";
import type { Mode } from "../../core/mode.js";
import type { Participant } from "../../core/participant.js";
import { leadRun, modeFor, type Role, type Task } from "../../core/task.js";
import type { Workspace } from "../../core/workspace.js";
import { providerNamed } from "../../models/providers.js";
import type { App } from "../app.js";
import { RATE_LIMITS, type RateLimit, USAGE_WINDOWS } from "../storage.js";

export interface Route {
  agent: Agent;
  reason: string;
}

export function namedAgent(name: string, configuration: Configuration, env: Environment, model?: string | null): Agent {
  const agents = knownAgents(configuration);
  const agent = findAgent(agents, name);
  const lack = agent?.whyUnavailable(env, model ?? undefined);
  if (lack) throw new Refusal(`${agent?.displayName} cannot run. ${lack}`);
  if (agent) return agent;
  if (configuration.untrusted.some((item) => item.kind === "agent" && item.name === name)) {
    throw new Refusal(
      `The agent "${name}" comes from this project's settings, which are not trusted. Run: baton trust`,
    );
  }
  const choices = ["auto", ...agents.map(({ id }) => id)].join(", ");
  const lines = [`There is no agent "${name}". Choose one of: ${choices}.`, ...configuration.problems];
  throw new UsageError(lines.join("\n"));
}

function installedInOrder(configuration: Configuration, env: Environment): [Route, ...Route[]] {
  const agents = knownAgents(configuration);
  const preferred = configuration.settings.routing.prefer.flatMap((name) => findAgent(agents, name) ?? []);
  const [first, ...others] = [...new Set([...preferred, ...agents])]
    .filter((agent) => !agent.whyUnavailable(env))
    .map((agent) => ({
      agent,
      reason: `it is the first available agent in ${preferred.includes(agent) ? "routing.prefer" : "the default order"}`,
    }));
  if (first) return [first, ...others];
  const advice = agents.map((agent) => `\n  ${agent.displayName}: ${agent.whyUnavailable(env)}`);
  throw new Refusal(`No coding agent is installed.${advice.join("")}`);
}

/** Whether this is the built-in agent's `provider:model`. Bedrock's names hold a colon too. */
export const namesProvider = (model: string, configuration: Configuration, env: Environment): boolean =>
  model.includes(":") && providerNamed(model, providersFor(configuration, env)) !== undefined;

/** The full name of a model for this agent, or for the one that `auto` would try first. Throws if it has none such. */
export async function resolveModelFor(
  name: string,
  model: string,
  configuration: Configuration,
  env: Environment,
): Promise<string> {
  const agent =
    name === "auto" ? installedInOrder(configuration, env)[0].agent : findAgent(knownAgents(configuration), name);
  return (await agent?.resolveModel?.(model, env)) ?? model;
}

/** The chosen agent, or none for `auto`. It runs no program, so a missing agent is refused at once. */
export function confirmAgent(
  name: string,
  configuration: Configuration,
  env: Environment,
  model?: string | null,
): Agent | undefined {
  if (name.toLowerCase() !== "auto") return namedAgent(name, configuration, env, model);
  if (model && namesProvider(model, configuration, env)) return namedAgent("builtin", configuration, env, model);
  installedInOrder(configuration, env);
  return undefined;
}

/** What `routing.default` names, for a task that runs later. Whether that agent can run is found out then. */
export function defaultAgent(configuration: Configuration): string {
  const name = configuration.settings.routing.default;
  return name.toLowerCase() === "auto" ? "auto" : (findAgent(knownAgents(configuration), name)?.id ?? name);
}

/** An agent whose calls Baton cannot see may work only in a worktree, or with the person's full trust. */
export function mayWork(agent: Pick<Agent, "guard">, mode: Mode, workspace: Pick<Workspace, "kind">): boolean {
  return agent.guard !== "none" || mode === "full-access" || workspace.kind === "worktree";
}

export function refuseIfUnguarded(
  agent: Pick<Agent, "id" | "guard">,
  mode: Mode,
  workspace: Pick<Workspace, "kind">,
): void {
  if (mayWork(agent, mode, workspace)) return;
  throw new Refusal(
    `Baton cannot see what "${agent.id}" does (guard: none), so it cannot keep to ${mode} mode in your own folder. ` +
      "Give it a worktree with baton new, or use --mode full-access.",
  );
}

export function refuseIfNotPortable({ kind }: Workspace): void {
  if (kind !== "worktree")
    throw new Refusal("Only a task with a worktree can run on a node, so it needs a commit and cannot be in place.");
}

export function guardWarning(
  task: Task,
  { id, guard, processSandbox }: Pick<Agent, "id" | "guard" | "processSandbox">,
): TaskEvent[] {
  const isHeld = processSandbox && task.choices.mode !== "full-access";
  const hold = isHeld ? "and the sandbox holds it there where one works" : "but nothing holds it there";
  const place = task.workspace.kind === "worktree" ? ` It starts in a throwaway worktree, ${hold}.` : "";
  const text = guard === "none" ? `Modes and rules do not bind "${id}" (guard: none).${place}` : null;
  return changeWarning(task, "unguarded", text);
}

export async function route(app: App, task: Task, role: Role, configuration: Configuration): Promise<Route> {
  const chosen = await choose(app, task, configuration);
  refuseIfUnguarded(chosen.agent, modeFor(role, task), task.workspace);
  return chosen;
}

async function choose(app: App, task: Task, configuration: Configuration): Promise<Route> {
  const [{ env }, { agent: chosen, model }] = [app, task.choices];
  if (chosen !== "auto") {
    const agent = namedAgent(chosen, configuration, env, model);
    return { agent, reason: task.failover?.reason ?? "it was asked for" };
  }

  const installed = installedInOrder(configuration, env);
  const limited = installed.filter(({ agent }) => activeRateLimit(app, accountOf(app, agent, model)));
  const routes = installed.filter((it) => !limited.includes(it));
  const previous = routes.find(({ agent }) => agent.id === leadRun(task)?.agent);
  if (previous) return { agent: previous.agent, reason: "it did the previous run" };
  const aside = limited.length > 0 ? `; at a limit: ${limited.map(({ agent }) => agent.id).join(", ")}` : "";
  for (const { agent, reason } of routes) {
    if (installed.length === 1 || (await agent.detect(env)).available) return { agent, reason: reason + aside };
  }
  return { agent: (limited[0] ?? installed[0]).agent, reason: `no agent is ready, so the first is tried${aside}` };
}

/** From `agent`, `agent:model`, or the built-in agent's `provider:model`. Refuses one that cannot run. */
export function participantNamed(given: string, configuration: Configuration, env: Environment): Participant {
  const { agent, model } = parseParticipant(given, configuration);
  return { agent: namedAgent(agent, configuration, env, model).id, model };
}

export function parseParticipant(given: string, configuration: Configuration): Participant {
  const [, head = "", rest = null] = /^([^:]*)(?::(.+))?$/.exec(given.trim()) ?? [];
  // Gemini is both an agent and a provider. With a model it is the agent; builtin:gemini:… is the provider.
  const [name, model] = rest && !findAgent(knownAgents(configuration), head) ? ["builtin", given.trim()] : [head, rest];
  return { agent: findAgent(knownAgents(configuration), name)?.id ?? name, model };
}

// Accounts that are at a limit are passed over.

/** How long an account is passed over when its service did not say. */
const UNSTATED_MS = 15 * 60_000;

export const accountOf = ({ env }: App, agent: Agent, model?: string | null): string =>
  agent.billing(env, model ?? undefined).account;

export function activeRateLimit({ store }: App, account: string): RateLimit | undefined {
  const limit = store.collection(RATE_LIMITS).get(account);
  return limit && limit.until > Date.now() ? limit : undefined;
}

/** Remembers a limit, or with no failure that the account works again. */
export function recordRateLimit(app: App, account: string, failure?: Failure): void {
  if (failure?.kind === "quota")
    app.store.collection(RATE_LIMITS).set(account, {
      until: failure.resetsAt ?? Date.now() + UNSTATED_MS,
      stated: failure.resetsAt !== undefined,
    });
  else if (!failure && activeRateLimit(app, account)) app.store.collection(RATE_LIMITS).remove(account);
}

export function windowsOf({ store }: App, agent: string): UsageWindow[] {
  const windows = store.collection(USAGE_WINDOWS).get(agent) ?? [];
  return windows.filter(({ resetsAt }) => !resetsAt || resetsAt > Date.now());
}
