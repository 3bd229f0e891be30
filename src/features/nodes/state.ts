import { BATON, type StateEvent, type TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { continuation, failWork, queue } from "../../core/lifecycle.js";
import { apply } from "../../core/reducer.js";
import { isPrimaryRun, type Run, type Task } from "../../core/task.js";

// A run on a node. Home starts and ends it; in between it is away, and no process at home waits for it.

/** Takes the run back. Once all are back, a worker at home is to conclude the step. */
export function returnRun(task: Task, number: number, failure: Failure | null): TaskEvent[] {
  const run = task.runs[number - 1] as Run;
  const back: StateEvent = { type: "run.returned", run: number, failure };
  const wasCutOff = failure && ["interrupted", "crashed", "stopped"].includes(failure.kind);
  if (task.away.length > 1) return [back];
  if (wasCutOff && (isPrimaryRun(run) || task.stopping))
    return [back, ...failWork(apply(task, back, BATON, 0), failure)];
  return [back, queue(isPrimaryRun(run) ? { role: run.role } : continuation(task))];
}

/** The runs that are back from a node, and still to be concluded. */
export const returnedRuns = ({ runs, away }: Task): Run[] =>
  runs.filter(({ node, outcome, number }) => node && outcome === null && !away.includes(number));
