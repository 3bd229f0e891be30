import { megabytes } from "../../core/diff.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles, summarizePaths } from "../../core/format.js";
import { changeWarning } from "../../core/lifecycle.js";
import { baseline, type Snapshot, type Task } from "../../core/task.js";
import { largeFiles } from "../../workspace/changes.js";
import { findDamage } from "../../workspace/damage.js";
import { unaccountedFiles } from "../../workspace/inventory.js";

const NAMED = 10;

export function describeLeftOut(paths: string[]): string {
  return `The commit will not have ${listFiles(summarizePaths(paths), NAMED)}: it leaves out ignored files, credentials and nested repositories' history.`;
}

/** Raises or clears what a person should know before these files land. */
export async function commitWarnings(task: Task, snapshot: Snapshot): Promise<TaskEvent[]> {
  const { workspace } = task;
  const base = snapshot.base ?? baseline(task);
  if (workspace.kind === "folder" || !base) return [];
  const isWorktree = workspace.kind === "worktree";
  const [leftOut, large, damage] = await Promise.all([
    isWorktree ? unaccountedFiles(workspace, snapshot.tree) : [],
    isWorktree ? largeFiles(workspace.repository, base, snapshot.tree) : [],
    findDamage(workspace.repository, base, snapshot.tree),
  ]);
  const damaged = damage.map(({ path, what }) => `${path} (${what})`);
  const sizes = large.map(({ path, bytes }) => `${path} (${megabytes(bytes)})`);
  const ofDamage = `These files may have been damaged: ${listFiles(damaged, NAMED)}`;
  const ofSizes = `It adds very large files, which would stay in the history for good: ${listFiles(sizes, NAMED)}`;
  return [
    ...changeWarning(task, "damage", damaged.length > 0 ? ofDamage : null),
    ...changeWarning(task, "left-out", leftOut.length > 0 ? describeLeftOut(leftOut) : null),
    ...changeWarning(task, "large-files", sizes.length > 0 ? ofSizes : null),
  ];
}
