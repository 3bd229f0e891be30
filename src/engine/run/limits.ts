// What a run may use up: money and time.

import type { Settings } from "../../config/settings.js";
import { type Failure, RunFailure } from "../../core/failure.js";
import { overBudget } from "../../core/lifecycle.js";
import { listPriceOf } from "../../core/reducer.js";
import type { Task } from "../../core/task.js";
import { awakeStopwatch, TICK_MS } from "../../system/awake-time.js";
import type { App } from "../app.js";
import type { StepContext } from "../worker/step-context.js";

/** Whether the task has used up its own budget, or the one that it shares with its parent's other children. */
export function budgetFailure({ store: { tasks } }: App, task: Task): Failure | undefined {
  const parent = task.parent === undefined ? undefined : tasks.find(task.parent);
  if (parent?.choices.budget === undefined) return overBudget(task);
  const runs = [parent, ...(parent.children ?? []).flatMap((id) => tasks.find(id) ?? [])].flatMap((it) => it.runs);
  if (!overBudget({ choices: parent.choices, runs })) return overBudget(task);
  const used = `$${listPriceOf(runs).toFixed(4)} of their $${parent.choices.budget} budget`;
  return {
    kind: "budget",
    message: `Task ${parent.id} and its subtasks have used ${used}. To go on: baton rerun ${parent.id} --budget USD`,
  };
}

export const RELEASED: Failure = {
  kind: "interrupted",
  message: "The agent's process was released while the task waited for you. Answering continues its conversation.",
};

interface Watchdog {
  /** The agent has shown a sign of life. */
  feed(): void;
  stop(): void;
}

/** Enforces the timeouts in time awake. Waiting for a person or a slot does not count as work. */
export function startWatchdog({ journal, abort }: StepContext, run: number, timeouts: Settings["timeouts"]): Watchdog {
  let [working, idle, waiting] = [0, 0, 0];
  const lap = awakeStopwatch();

  function overdue(): Failure | undefined {
    const seconds = lap() / 1000;
    const { requests, hasSlot } = journal.task();
    const isWaiting = requests.some((request) => request.run === run);
    waiting = isWaiting ? waiting + seconds : 0;
    if (hasSlot && !isWaiting) [working, idle] = [working + seconds, idle + seconds];

    if (waiting > timeouts.releaseSeconds) return RELEASED;
    if (working > timeouts.runSeconds) {
      return { kind: "timeout", message: `The run took over ${timeouts.runSeconds} s (timeouts.runSeconds).` };
    }
    if (idle > timeouts.idleSeconds) {
      return { kind: "timeout", message: `The agent was silent for ${timeouts.idleSeconds} s (timeouts.idleSeconds).` };
    }
    return undefined;
  }

  const timer = setInterval(() => {
    try {
      const failure = overdue();
      if (failure) abort(new RunFailure(failure));
    } catch (error) {
      abort(error);
    }
  }, TICK_MS);

  return {
    feed: () => {
      idle = 0;
    },
    stop: () => clearInterval(timer),
  };
}
