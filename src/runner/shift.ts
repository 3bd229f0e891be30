import type { Environment } from "../domain/agent.js";
import type { TaskEvent } from "../domain/events.js";
import { RunFailure } from "../domain/failure.js";
import { STOPPED } from "../domain/lifecycle.js";
import type { Task } from "../domain/task.js";
import { taskEnvironment } from "./environment.js";
import { type Baton, logFault, TASK_VARIABLE } from "./installation.js";
import type { Journal } from "./journal.js";

const CENSUS_EVERY_MS = 500;

/** One process's time in charge of a task. */
export interface Shift {
  baton: Baton;
  journal: Journal;
  /** The task's own, for agents, checks, hooks and setup. */
  env: Environment;
  /** Aborts when the work must end now, with the reason. */
  signal: AbortSignal;
  abort(reason: unknown): void;
}

/** How a step ends. It is applied to the task as it is by then. */
export type Conclusion = (task: Task) => TaskEvent[];

/** Runs `work` so that a stop reaches it from any process, and nothing that it starts outlives it. */
export async function duringShift<T>(
  baton: Baton,
  journal: Journal,
  interrupt: AbortSignal,
  work: (shift: Shift) => Promise<T>,
): Promise<T> {
  const ending = new AbortController();
  const abort = (reason: unknown): void => ending.abort(reason);
  const signal = AbortSignal.any([ending.signal, interrupt]);
  journal.until((task) => task.stopping, signal).then(() => abort(new RunFailure(STOPPED)), abort);

  const census = setInterval(() => {
    try {
      journal.processes.refresh();
    } catch (error) {
      logFault(baton.home, error);
      abort(error);
    }
  }, CENSUS_EVERY_MS);

  try {
    const { id } = journal.task();
    const own = taskEnvironment(baton, id);
    const env = { ...own, [TASK_VARIABLE]: String(id) };
    return await work({ baton: { ...baton, env: own }, journal, env, signal, abort });
  } finally {
    clearInterval(census);
    abort(new Error("The shift is over"));
    await journal.processes.end();
  }
}
