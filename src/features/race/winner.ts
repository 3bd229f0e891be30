import { Refusal } from "../../core/errors.js";
import type { Run, Snapshot, Task } from "../../core/task.js";
import { ensureFiles, rewindFiles } from "../../engine/files/snapshots.js";
import type { Journal } from "../../engine/worker/step-context.js";

export function candidateOf(task: Task, number: number): Run & { after: Snapshot } {
  const run = task.runs[number - 1];
  if (task.race && run?.role === "candidate" && run.after) return { ...run, after: run.after };
  throw new Refusal(`Its run ${number} is no finished candidate. See: baton open ${task.id}`);
}

/** Makes a candidate's change the task's own. The files that were there stay under a ref. */
export async function adoptCandidate(journal: Journal, number: number): Promise<void> {
  const task = journal.task();
  const { after, seat = 0 } = candidateOf(task, number);
  if (!task.race || task.race.winner === number) return;
  await ensureFiles(journal);
  const rewound = await rewindFiles(task, after);
  journal.append(
    rewound,
    { type: "race.changed", race: { ...task.race, winner: number } },
    { type: "task.configured", choices: task.race.seats[seat] },
  );
}
