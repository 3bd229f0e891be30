import * as z from "zod/mini";
import { Refusal } from "../domain/errors.js";
import type { Task } from "../domain/task.js";
import { changeOf, gitWorkspaceOf } from "../runner/snapshots.js";
import { diffStat, diffText } from "../workspace/changes.js";
import { ANYONE, AT_THE_DESK, defineAction } from "./action.js";
import { runNumber, taskId } from "./fields.js";
import { noSuchRun } from "./looking.js";

async function endsOf(task: Task, number: number | undefined): ReturnType<typeof changeOf> {
  if (number === undefined) return changeOf(task);
  const run = task.runs[number - 1];
  if (!run) throw noSuchRun(task.id, number);
  if (task.collected && task.ending?.how === "accepted") {
    throw new Refusal(`gc has dropped the checkpoints of single runs. For the whole change: baton diff ${task.id}`);
  }
  const to = run.after?.tree ?? (run.outcome === null ? (await changeOf(task))?.to : undefined);
  return run.before && to ? { from: run.before.tree, to } : undefined;
}

export const diff = defineAction({
  summary: "Show a task's change",
  input: z.object({ task: taskId, run: z.optional(runNumber) }),
  callers: ANYONE,
  async run({ task: id, run }, { baton }) {
    const task = baton.store.tasks.get(id);
    const { repository } = gitWorkspaceOf(task);
    const ends = await endsOf(task, run);
    if (!ends) return { files: [], diff: "" };
    const [files, patch] = await Promise.all([
      diffStat(repository, ends.from, ends.to),
      diffText(repository, ends.from, ends.to),
    ]);
    return { files, diff: patch };
  },
});

export const patch = defineAction({
  ...diff,
  summary: "The change exactly, secrets included",
  callers: AT_THE_DESK,
  unredacted: true,
});
