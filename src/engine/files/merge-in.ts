import type { TaskEvent } from "../../core/events.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { checkOutMerge } from "../../workspace/conflicts.js";
import type { Merged } from "../../workspace/merge.js";
import { checkEditsIn, takeSnapshot } from "./snapshots.js";

/** Gives the task's worktree the result of a merge with `branch`, on a new base. The caller records the events. */
export async function mergeIntoWorkspace(
  task: Task,
  from: Snapshot,
  merged: Merged,
  onto: { base: string; branch: string },
): Promise<TaskEvent[]> {
  const worktree = task.workspace as Worktree;
  const conflicts = await checkOutMerge(worktree, from, merged, onto);
  const checkpoint = await takeSnapshot({ ...worktree, base: onto.base }, `merged-${merged.tree.slice(0, 12)}`);
  return [
    { type: "workspace.merged", checkpoint, conflicts },
    { type: "workspace.kept", checkpoint, checkEdits: await checkEditsIn(task, checkpoint) },
  ];
}
