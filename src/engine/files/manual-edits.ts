import { existsSync } from "node:fs";
import type { TaskEvent } from "../../core/events.js";
import { stateOf, type Task } from "../../core/task.js";
import { MissingFolder } from "../../workspace/git.js";
import { conflictFailure } from "../checks/failures.js";
import { explainError } from "../errors.js";
import type { CommandContext } from "../worker/task-lock.js";
import { commitWarnings } from "./commit-warnings.js";
import { checkEditsIn, hasFiles, readTaskFiles, takeSnapshot } from "./snapshots.js";

/**
 * Checkpoints a resting task's files if someone has edited them, so that what every surface says of it is true of them.
 * It takes no claim, since looking must keep nobody waiting.
 */
export async function detectManualEdits(
  { app, actor, warn }: CommandContext & { warn(text: string): void },
  id: number,
): Promise<void> {
  const { tasks, claims } = app.store;
  const task = tasks.get(id);
  const { workspace, checkpoint, updatedAt } = task;
  const isAtRest = ["ready", "failed", "in_review"].includes(stateOf(task)) && claims.isFree(id);
  if (!isAtRest || !checkpoint || workspace.kind === "folder") return;
  const isStillAtRest = (now?: Task): boolean => now?.updatedAt === updatedAt && claims.isFree(id);
  try {
    if (!existsSync(workspace.repository.root)) throw new MissingFolder(workspace.repository.root);
    if (!hasFiles(task)) return;
    const files = await readTaskFiles(task);
    const isEdited = files.tree !== checkpoint.tree;
    const snapshot = isEdited ? await takeSnapshot(workspace, `edited-${files.tree.slice(0, 12)}`, files) : checkpoint;
    const events: TaskEvent[] = await commitWarnings(task, snapshot);
    if (isEdited) {
      events.push({ type: "workspace.kept", checkpoint: snapshot, checkEdits: await checkEditsIn(task, snapshot) });
      const conflict = await conflictFailure(task, snapshot);
      if (conflict) events.push({ type: "task.failed", failure: conflict });
      else if (task.failure?.kind === "conflict") events.push({ type: "task.restored", state: { failure: null } });
    }
    if (events.length > 0) tasks.update(id, actor, (it) => (isStillAtRest(it) ? events : []));
  } catch (error) {
    // Another process may have landed it meanwhile, and removed the files.
    if (isStillAtRest(tasks.find(id))) warn(`Its files could not be looked at. ${explainError(app.home, error)}`);
  }
}
