import { plural } from "../../../core/format.js";
import { landedCommit } from "../../../core/lifecycle.js";
import type { TaskView } from "../../../core/view.js";

export interface Undo {
  task: TaskView;
  action: "revert" | "reopen";
  effect: string;
}

/** What would take back the task's latest accept, or its closing. */
export function findUndo(task: TaskView | undefined): Undo | undefined {
  if (!task) return undefined;
  const revert = (branch: string | null, commit: string, outcome: string): Undo => ({
    task,
    action: "revert",
    effect: `A new commit on ${branch} takes back ${commit.slice(0, 10)}, and ${outcome}.`,
  });
  const [commit, part] = [landedCommit(task), task.lastPart];
  if (commit) return revert(task.target, commit, "the task opens again");
  if (task.ending) return { task, action: "reopen", effect: "It opens again, with its files." };
  return part && revert(part.branch, part.commit, `the task gets ${plural(part.files.length, "file")} back`);
}
