import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { Refusal } from "../../core/errors.js";
import { requireAtRest } from "../../core/lifecycle.js";
import { type Run, runAt, type Snapshot, type Task } from "../../core/task.js";
import { baseOf, ensureFiles, gitWorkspaceOf, takeSnapshot } from "../../engine/files/snapshots.js";
import type { Journal } from "../../engine/worker/journal.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import type { Contents, Edit } from "../../store/edits.js";
import { applyChange } from "../../workspace/changes.js";
import { resetHead } from "../../workspace/checkpoint.js";
import { checkoutOf } from "../../workspace/git.js";

export type Direction = "undo" | "redo";

export function filesOf({ path, run }: Edit, task: Task): string[] {
  return path ? [relative(task.workspace.path, path)] : runAt(task, run).changedFiles;
}

function swapFile(path: string, { before, after }: Contents, direction: Direction): boolean {
  const [expected, wanted] = direction === "undo" ? [after, before] : [before, after];
  const present = existsSync(path) ? readFileSync(path) : null;
  if (present && expected ? !present.equals(expected) : present !== expected) return false;
  mkdirSync(dirname(path), { recursive: true });
  if (wanted) writeFileSync(path, wanted);
  else rmSync(path);
  return true;
}

async function swapRun(journal: Journal, { before, after }: Run, direction: Direction): Promise<boolean> {
  const [from, to] = (direction === "undo" ? [after, before] : [before, after]) as [Snapshot, Snapshot];
  const workspace = gitWorkspaceOf(journal.task());
  if (!(await applyChange(checkoutOf(workspace), from.tree, to.tree))) return false;
  if (workspace.kind !== "worktree") return true;
  const base = await baseOf(workspace, to);
  if (base === (await baseOf(workspace, from))) return true;
  // The run merged the target in. Measured from that merge, the older files would look like a revert of the user's commits.
  await resetHead({ ...workspace, base }, (await takeSnapshot(workspace, "swapped")).tree);
  journal.append({ type: "workspace.kept", checkpoint: await takeSnapshot({ ...workspace, base }, "swapped") });
  return true;
}

/** Takes one step back or forward in the task's edits, and returns the files that changed. */
export function stepThroughEdits(command: CommandContext, id: number, direction: Direction): Promise<string[]> {
  return withTaskLock(command, { task: id, purpose: "rewind", require: requireAtRest }, async ({ app, journal }) => {
    const { edits } = app.store;
    const task = journal.task();
    const edit =
      direction === "undo"
        ? edits.list(id).findLast(({ undone }) => !undone)
        : edits.list(id).find(({ undone }) => undone);
    if (!edit) throw new Refusal(`There is nothing to ${direction}.`);
    await ensureFiles(journal);
    const files = filesOf(edit, task);
    const isDone = edit.path
      ? swapFile(edit.path, edits.contents(edit), direction)
      : await swapRun(journal, runAt(task, edit.run), direction);
    if (!isDone)
      throw new Refusal(`To ${direction} would overwrite a later edit of ${files.join(", ")}. Nothing was changed.`);
    journal.keep(() => edits.toggle(edit));
    journal.append({
      type: "fact.recorded",
      text: `The person ${direction === "undo" ? "undid" : "redid"} an edit of ${files.join(", ")}.`,
    });
    return files;
  });
}
