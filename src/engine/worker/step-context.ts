import type { Configuration } from "../../config/load.js";
import type { Environment } from "../../core/agent.js";
import type { TaskEvent } from "../../core/events.js";
import { RunFailure } from "../../core/failure.js";
import { STOPPED } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import { type App, logError, TASK_VARIABLE } from "../app.js";
import { liveConfiguration } from "../configuration.js";
import { taskEnvironment } from "../environment/task-environment.js";
import type { Journal } from "./journal.js";

const PROCESS_SCAN_MS = 500;

/** One process's time in charge of a task. */
export interface StepContext {
  app: App;
  journal: Journal;
  /** The task's own, for agents, checks, hooks and setup. */
  env: Environment;
  /** The settings as they are now. While a file has a mistake, the last good ones. */
  configuration(): Configuration;
  /** Aborts when the work must end now, with the reason. */
  signal: AbortSignal;
  abort(reason: unknown): void;
}

/** How a step ends. It is applied to the task as it is by then. */
export type StepResult = (task: Task) => TaskEvent[];

/** Runs `work` so that a stop reaches it from any process, and nothing that it starts outlives it. */
export async function withStepContext<T>(
  app: App,
  journal: Journal,
  interrupt: AbortSignal,
  work: (ctx: StepContext) => Promise<T>,
): Promise<T> {
  const ending = new AbortController();
  const abort = (reason: unknown): void => ending.abort(reason);
  const signal = AbortSignal.any([ending.signal, interrupt]);
  journal.until((task) => task.stopping, signal).then(() => abort(new RunFailure(STOPPED)), abort);

  const processScan = setInterval(() => {
    try {
      journal.processes.refresh();
    } catch (error) {
      logError(app.home, error);
      abort(error);
    }
  }, PROCESS_SCAN_MS);

  try {
    const { id } = journal.task();
    const own = taskEnvironment(app, id);
    const env = { ...own, [TASK_VARIABLE]: String(id) };
    const configuration = liveConfiguration(app, journal.task, (text) =>
      journal.append({ type: "trace.notice", text }),
    );
    return await work({ app: { ...app, env: own }, journal, env, configuration, signal, abort });
  } finally {
    clearInterval(processScan);
    abort(new Error("The step is over"));
    await journal.processes.end();
  }
}
