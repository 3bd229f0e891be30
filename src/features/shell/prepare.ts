import { existsSync } from "node:fs";
import { Refusal } from "../../core/errors.js";
import { RunFailure } from "../../core/failure.js";
import type { Task } from "../../core/task.js";
import { setUpWorktree } from "../../engine/files/setup.js";
import { ensureFiles, hasFiles } from "../../engine/files/snapshots.js";
import { withRecovery } from "../../engine/worker/recovery.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";

type Warn = (text: string) => void;

/** Another process took the task between the look and the claim. */
class Overtaken extends Error {}

function refuseIfEnded({ id, ending }: Task): void {
  if (ending)
    throw new Refusal(`Task ${id} was ${ending.how}, so it has no workspace. For its change: baton diff ${id}`);
}

const isPrepared = ({ workspace, runs }: Task): boolean =>
  existsSync(workspace.path) && (workspace.kind !== "worktree" || runs.some(({ before }) => before));

async function makeReady(ctx: StepContext, warn: Warn): Promise<void> {
  const task = ctx.journal.task();
  const isNew = !hasFiles(task);
  await ensureFiles(ctx.journal);
  if (!isNew) return;
  try {
    await setUpWorktree(ctx, ctx.configuration().settings);
  } catch (error) {
    // The person may be coming in to find out why it fails.
    if (!(error instanceof RunFailure) || error.failure.kind !== "setup") throw error;
    warn(error.message);
  }
}

/** Returns once the task's files are there. It holds no claim by then, so a visit keeps nobody waiting. */
export async function prepareForShell(command: CommandContext, id: number, warn: Warn): Promise<Task> {
  const { app, signal } = command;
  const { db, tasks, claims } = app.store;
  function look(): "free" | "in use" | undefined {
    const task = tasks.get(id);
    refuseIfEnded(task);
    if (claims.isFree(id)) return "free";
    return isPrepared(task) ? "in use" : undefined;
  }
  function require(task: Task): void {
    refuseIfEnded(task);
    if (!claims.isFree(id)) throw new Overtaken();
  }

  for (;;) {
    if ((look() ?? (await withRecovery(app, () => db.changes.until(look, signal)))) === "in use") break;
    try {
      await withTaskLock(command, { task: id, purpose: "attach", require }, (ctx) => makeReady(ctx, warn));
      break;
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
  }
  return tasks.get(id);
}
