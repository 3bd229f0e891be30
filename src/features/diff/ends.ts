import { Refusal, UsageError } from "../../core/errors.js";
import type { Run, Task } from "../../core/task.js";
import type { Ends } from "../../core/workspace.js";
import { changeOf } from "../../engine/files/snapshots.js";
import { noSuchRun } from "../tasks/actions/queries.js";

function runOf(task: Task, number: number): Run {
  const run = task.runs[number - 1];
  if (!run) throw noSuchRun(task.id, number);
  if (task.collected && task.ending?.how === "accepted") {
    throw new Refusal(`gc has dropped the checkpoints of single runs. For the whole change: baton diff ${task.id}`);
  }
  return run;
}

async function endsOfRun(task: Task, number: number): Promise<Ends | undefined> {
  const run = runOf(task, number);
  const to = run.after?.tree ?? (run.outcome === null ? (await changeOf(task))?.to : undefined);
  return run.before && to ? { from: run.before.tree, to } : undefined;
}

async function endsSince(task: Task, number: number): Promise<Ends | undefined> {
  if (number === 0) return changeOf(task);
  if (runOf(task, number).outcome === null)
    throw new Refusal(`Run ${number} has not ended. To see its change so far: baton diff ${task.id} --run ${number}`);
  // A run that only talks has no checkpoint of its own.
  const from = task.runs.slice(0, number).findLast(({ after }) => after)?.after?.tree;
  const whole = await changeOf(task);
  return whole && { from: from ?? whole.from, to: whole.to };
}

/** The trees between which a task changed: in one run, since one, or in all. */
export function endsOf(task: Task, { run, since }: { run?: number; since?: number }): Promise<Ends | undefined> {
  if (run !== undefined && since !== undefined) throw new UsageError("Give either --run or --since, not both.");
  return run === undefined ? endsSince(task, since ?? 0) : endsOfRun(task, run);
}
