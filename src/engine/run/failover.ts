import { findAgent, findDefinition, knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import type { TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { endRun, queue } from "../../core/lifecycle.js";
import { activeRun, type Step, type Task } from "../../core/task.js";
import type { App } from "../app.js";
import { accountOf, activeRateLimit } from "./rate-limits.js";
import { mayWork } from "./routing.js";

/** A service that keeps moving its reset time must not hold a task for ever. */
const MAX_WAITS = 3;

type Choice = { agent: string; model: string | null };

const triedSoFar = (task: Task): Choice[] => [
  ...(task.failover?.tried ?? []),
  { agent: activeRun(task)?.agent ?? task.choices.agent, model: task.choices.model ?? null },
];

/** The agents that could work on the task: those that have, then the other accounts of each, then the settings' list. */
function optionsFor(app: App, task: Task, tried: Choice[], configuration: Configuration) {
  const { routing, accounts } = configuration.settings;
  const withAccounts = (name: string): string[] => {
    const program = findDefinition(accounts[name]?.agent ?? name);
    return [
      name,
      ...Object.keys(accounts).filter((id) => program && findDefinition(accounts[id]?.agent ?? id) === program),
    ];
  };
  const names = [...new Set([...tried.map(({ agent }) => agent), ...routing.failover].flatMap(withAccounts))];
  const agents = knownAgents(configuration);
  const untried = names
    .flatMap((name) => findAgent(agents, name) ?? [])
    .filter(({ id }) => !tried.some(({ agent }) => agent === id));
  return [...tried, ...untried.map(({ id }) => ({ agent: id, model: null }))].flatMap((choices) => {
    const agent = findAgent(agents, choices.agent);
    if (
      !agent ||
      (!task.choices.node && agent.whyUnavailable(app.env, choices.model ?? undefined)) ||
      !mayWork(agent, task.choices.mode, task.workspace)
    )
      return [];
    const account = accountOf(app, agent, choices.model);
    return { choices, account, isUntried: untried.includes(agent), limit: activeRateLimit(app, account) };
  });
}

export function hasAgentToTakeOver(app: App, task: Task, configuration: Configuration): boolean {
  const tried = triedSoFar(task);
  const accountOfTried = tried.flatMap(({ agent: id, model }) => {
    const agent = findAgent(knownAgents(configuration), id);
    return agent ? accountOf(app, agent, model) : [];
  });
  return optionsFor(app, task, tried, configuration).some(
    ({ isUntried, limit, account }) => isUntried && !limit && !accountOfTried.includes(account),
  );
}

/** Hands the task to the next agent, or has it wait for a limit to lift. Undefined if it simply fails. */
export function failOver(
  app: App,
  task: Task,
  step: Step,
  failure: Failure,
  configuration: Configuration,
): TaskEvent[] | undefined {
  const { waitForReset } = configuration.settings.routing;
  if (!["quota", "auth", "unavailable"].includes(failure.kind)) return undefined;
  const run = activeRun(task);
  const from = run?.agent ?? task.choices.agent;
  const tried = triedSoFar(task);
  const waits = task.failover?.waits ?? 0;
  const options = optionsFor(app, task, tried, configuration);
  const ended = run ? endRun(task, run, failure) : [];
  const cause = `${from} could not go on (${failure.kind})`;

  // One that handed over in an outage had not waited yet, so it gets another turn if its successor is of no use.
  const hadOutage = ({ agent }: Choice): boolean =>
    agent !== from &&
    tried.filter((it) => it.agent === agent).length === 1 &&
    task.runs.findLast((it) => it.agent === agent)?.failure?.transient === true;
  const next =
    options.find(({ isUntried, limit }) => isUntried && !limit) ??
    options.find(({ choices, limit }) => !failure.transient && !limit && hadOutage(choices));
  if (next) {
    const failover = { tried, waits, reason: `${cause}, so ${next.choices.agent} takes over` };
    return [
      ...ended,
      { type: "task.failedOver", failover },
      { type: "task.configured", choices: next.choices },
      queue({ role: step.role }),
    ];
  }
  const [soonest] = options
    .filter(({ limit }) => limit?.stated)
    .sort((a, b) => (a.limit?.until ?? 0) - (b.limit?.until ?? 0));
  if (!waitForReset || !soonest?.limit || waits === MAX_WAITS) return undefined;
  const notBefore = soonest.limit.until;
  const reason = `${cause}, so the task waits until ${new Date(notBefore).toISOString().slice(0, 19)}Z for ${soonest.choices.agent}`;
  return [
    ...ended,
    { type: "task.failedOver", failover: { tried: [], waits: waits + 1, reason } },
    { type: "task.configured", choices: soonest.choices },
    queue({ role: step.role, notBefore }),
    { type: "slot.released" },
  ];
}
