import { existsSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { refuseIfRunning } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import { logError } from "../../engine/app.js";
import { takeSnapshot } from "../../engine/files/snapshots.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { stopTask } from "../../engine/worker/stop.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import { taskFolder } from "../../system/paths.js";
import { dropCheckpoints } from "../../workspace/checkpoint.js";
import { describeKept, removeWorktree } from "../../workspace/removal.js";
import { deleteScratchCheckouts } from "../../workspace/scratch-checkout.js";
import { stopPreview } from "../preview/process.js";

export async function closeTask(command: CommandContext, id: number): Promise<void> {
  await stopTask(command, id);
  await withTaskLock(command, { task: id, purpose: "clean-up", require: refuseIfRunning }, async (ctx) => {
    ctx.journal.update((task) => (task.ending ? [] : [{ type: "task.ended", ending: { how: "closed" } }]));
    await cleanUpWorkspace(ctx);
  });
}

/** Removes a finished task's worktree once a ref holds its files. What no ref can hold stays, and the task names it. */
export async function cleanUpWorkspace({ app, journal }: StepContext): Promise<void> {
  const { id, workspace, worktreeRemoved, warnings } = journal.task();
  await stopPreview(app, id);
  // The first release kept the temporary folder among the task's files.
  for (const folder of [join(app.home.sandboxes, String(id)), join(taskFolder(app.home, id), "tmp")])
    await rm(folder, { recursive: true, force: true }).catch((error) => logError(app.home, error));
  if (workspace.kind !== "folder") deleteScratchCheckouts(workspace, app.home.worktrees);
  if (workspace.kind !== "worktree" || (worktreeRemoved && !warnings["left-behind"])) return;
  const warn = (text: string | null): TaskEvent => ({ type: "task.warned", topic: "left-behind", text });
  try {
    const { kept } = await removeWorktree(workspace, async (files) => {
      const checkpoint = await takeSnapshot(workspace, "final", files);
      journal.append({ type: "workspace.kept", checkpoint });
    });
    const text = kept.length > 0 ? describeKept(workspace.path, kept) : null;
    journal.append({ type: "workspace.removed" }, warn(text), { type: "task.warned", topic: "left-out", text: null });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    journal.append(warn(`Its worktree was left in place. ${error.message}`));
  }
}

async function deleteKeptFiles(ctx: StepContext): Promise<void> {
  const { workspace, worktreeRemoved, runs } = ctx.journal.task();
  if (workspace.kind !== "worktree" || !worktreeRemoved) return;
  for (const { path } of [workspace, ...runs.flatMap(({ aside }) => aside ?? [])])
    await rm(path, { recursive: true, force: true });
  await cleanUpWorkspace(ctx);
}

/** Checkpoints that can go: only those from along the way, and only of work that was accepted. */
function refsToKeep(task: Task): string[] {
  const snapshots = [task.checkpoint, task.runs.find((run) => run.before)?.before, ...task.rewoundFrom];
  return snapshots.flatMap((snapshot) => snapshot?.ref.split("/").at(-1) ?? []);
}

export interface Collection {
  collected: number[];
  kept: { task: number; reason: string }[];
}

/** With `force`, the files that were kept for want of a checkpoint go too. */
export async function collectGarbage(command: CommandContext, { force = false } = {}): Promise<Collection> {
  const { store, home } = command.app;
  const collection: Collection = { collected: [], kept: [] };
  for (const { id } of store.tasks.inStates(["done"]).filter((task) => force || !task.collected)) {
    await withTaskLock(command, { task: id, purpose: "clean-up", require: refuseIfRunning }, async (ctx) => {
      // It may have been reopened meanwhile.
      if (!ctx.journal.task().ending) return;
      await cleanUpWorkspace(ctx);
      if (force) await deleteKeptFiles(ctx);
      const task = ctx.journal.task();
      const { workspace, ending, warnings } = task;
      const reason = warnings["left-behind"];
      if (reason) return void collection.kept.push({ task: id, reason });
      if (task.collected) return;
      if (workspace.kind !== "folder" && ending?.how === "accepted" && existsSync(workspace.repository.gitDir)) {
        await dropCheckpoints(workspace, refsToKeep(task));
        for (const { aside } of task.runs) if (aside) await dropCheckpoints(aside, []);
      }
      rmSync(join(taskFolder(home, id), "history.md"), { force: true });
      ctx.journal.append({ type: "workspace.collected" });
      collection.collected.push(id);
    });
  }
  return collection;
}
