import type { Settings } from "../../config/settings.js";
import { type Failure, RunFailure } from "../../core/failure.js";
import { awakeStopwatch, TICK_MS } from "../../system/awake-time.js";
import type { StepContext } from "../worker/step-context.js";

export const RELEASED: Failure = {
  kind: "interrupted",
  message: "The agent's process was released while the task waited for you. Answering continues its conversation.",
};

export interface Watchdog {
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
