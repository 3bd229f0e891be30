import { setTimeout as delay } from "node:timers/promises";
import { RETRY_BUDGET_MS } from "../../agents/service-errors.js";
import type { Configuration } from "../../config/load.js";
import type { Failure } from "../../core/failure.js";
import { isPrimaryRun, runAt } from "../../core/task.js";
import type { StepContext } from "../worker/step-context.js";
import { hasAgentToTakeOver } from "./failover.js";

const FIRST_WAIT_MS = 5000;
const LONGEST_WAIT_MS = 60_000;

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
    return {
      ...failure,
      message: `${failure.message} It was tried for ${this.#limitMs / 1000} s (timeouts.outageSeconds).`,
    };
  }
}
