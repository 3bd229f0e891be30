// What happens when an agent's service fails: the run waits it out, or the task goes to another agent.

import { setTimeout as delay } from "node:timers/promises";
import { findAgent, findDefinition, knownAgents } from "../../agents/registry.js";
import { RETRY_BUDGET_MS } from "../../agents/service-errors.js";
import type { Configuration } from "../../config/load.js";
import type { TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { endRun, queue } from "../../core/lifecycle.js";
import { activeRun, isPrimaryRun, runAt, type Step, type Task } from "../../core/task.js";
import type { App } from "../app.js";
import type { StepContext } from "../worker/step-context.js";
import { accountOf, activeRateLimit, mayWork } from "./routing.js";

/** A service that keeps moving its reset time must not hold a task for ever. */
const MAX_WAITS = 3;
const FIRST_WAIT_MS = 5000;
const LONGEST_WAIT_MS = 60_000;

type Choice = { agent: string; model: string | null };

const triedSoFar = (task: Task): Choice[] => [
  ...(task.failover?.tried ?? []),
  { agent: activeRun(task)?.agent ?? task.choices.agent, model: task.choices.model ?? null },
];

/** The agents that could work on the task: those that have, then the other accounts of each, then the settings' list. */
function optionsFor(app: App, task: Task, tried: Choice[], configuration: Configuration) {
  const { routing, accounts } = configuration.settings;
  const programOf = (name: string) => findDefinition(accounts[name]?.agent ?? name);
  const withAccounts = (name: string): string[] => {
    const program = programOf(name);
    return [name, ...Object.keys(accounts).filter((id) => program && programOf(id) === program)];
  };
  const names = [...new Set([...tried.map(({ agent }) => agent), ...routing.failover].flatMap(withAccounts))];
  const agents = knownAgents(configuration);
  const untried = names
    .flatMap((name) => findAgent(agents, name) ?? [])
    .filter(({ id }) => !tried.some(({ agent }) => agent === id));
  return [...tried, ...untried.map(({ id }) => ({ agent: id, model: null }))].flatMap((choices) => {
    const agent = findAgent(agents, choices.agent);
    const isUnavailable = !task.choices.node && agent?.whyUnavailable(app.env, choices.model ?? undefined);
    if (!agent || isUnavailable || !mayWork(agent, task.choices.mode, task.workspace)) return [];
    const account = accountOf(app, agent, choices.model);
    return { choices, account, isUntried: untried.includes(agent), limit: activeRateLimit(app, account) };
  });
}

function hasAgentToTakeOver(app: App, task: Task, configuration: Configuration): boolean {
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

/** How long one run rides out faults of its model service that may pass. Time asleep does not count. */
export class Patience {
  readonly #limitMs: number;
  #usedMs = 0;
  #waits = 0;

  constructor(
    readonly ctx: StepContext,
    readonly run: number,
    readonly configuration: Configuration,
  ) {
    this.#limitMs = configuration.settings.timeouts.outageSeconds * 1000;
  }

  get agentRetryMs(): number {
    return Math.min(RETRY_BUDGET_MS, this.#limitMs / 10);
  }

  /** The service has answered, so the next fault is a new one. */
  reset(): void {
    [this.#usedMs, this.#waits] = [0, 0];
  }

  /** Returns false, at once, if the run should fail instead. */
  async waitOut(failure: Failure): Promise<boolean> {
    const { ctx, run, configuration } = this;
    const task = ctx.journal.task();
    const isPrimary = isPrimaryRun(runAt(task, run)) && !task.assignment;
    // With that setting, the task waits for a stated time without holding a slot.
    const waitsInQueue = isPrimary && failure.resetsAt && configuration.settings.routing.waitForReset;
    if (!failure.transient || waitsInQueue) return false;
    if (isPrimary && hasAgentToTakeOver(ctx.app, task, configuration)) return false;

    this.#usedMs += this.agentRetryMs;
    const left = this.#limitMs - this.#usedMs;
    const backOff = Math.min(Math.min(FIRST_WAIT_MS, this.#limitMs / 10) * 2 ** this.#waits++, LONGEST_WAIT_MS, left);
    const wait = Math.max(backOff, (failure.resetsAt ?? 0) - Date.now());
    if (left <= 0 || wait > left) return false;

    const text = `${failure.message.replace(/ Try again .*/, "")} The run waits ${Math.ceil(wait / 1000)} s and goes on.`;
    ctx.journal.append({ type: "run.waiting", run, until: Date.now() + wait }, { type: "trace.notice", run, text });
    await delay(wait, undefined, { signal: ctx.signal }).catch(() => ctx.signal.throwIfAborted());
    ctx.journal.append({ type: "run.waiting", run, until: null });
    this.#usedMs += wait;
    return true;
  }

  /** The failure to record, once no wait is left. */
  explain(failure: Failure): Failure {
    if (!failure.transient || this.#waits === 0 || this.#usedMs < this.#limitMs) return failure;
    const message = `${failure.message} It was tried for ${this.#limitMs / 1000} s (timeouts.outageSeconds).`;
    return { ...failure, message };
  }
}
