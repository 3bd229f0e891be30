import { existsSync } from "node:fs";
import { Refusal } from "../domain/errors.js";
import { RunFailure } from "../domain/failure.js";
import type { Task } from "../domain/task.js";
import { configurationFor } from "./configuration.js";
import { type Command, exclusively } from "./exclusive.js";
import { setUpWorktree } from "./prepare.js";
import { settlingDuring } from "./settle.js";
import type { Shift } from "./shift.js";
import { ensureFiles, hasFiles } from "./snapshots.js";

type Warn = (text: string) => void;

/** Another process took the task between the look and the claim. */
class Overtaken extends Error {}

function refuseIfEnded({ id, ending }: Task): void {
  if (ending)
    throw new Refusal(`Task ${id} was ${ending.how}, so it has no workspace. For its change: baton diff ${id}`);
}

const isPrepared = ({ workspace, runs }: Task): boolean =>
  existsSync(workspace.path) && (workspace.kind !== "worktree" || runs.some(({ before }) => before));

async function makeReady(shift: Shift, warn: Warn): Promise<void> {
  const task = shift.journal.task();
  const isNew = !hasFiles(task);
  await ensureFiles(shift.journal);
  if (!isNew) return;
  try {
    await setUpWorktree(shift, configurationFor(shift.baton, task).settings);
  } catch (error) {
    // The person may be coming in to find out why it fails.
    if (!(error instanceof RunFailure) || error.failure.kind !== "setup") throw error;
    warn(error.message);
  }
}

/** Returns once the task's files are there. It holds no claim by then, so a visit keeps nobody waiting. */
export async function readyForVisit(command: Command, id: number, warn: Warn): Promise<Task> {
  const { baton, signal } = command;
  const { db, tasks, claims } = baton.store;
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
    if ((look() ?? (await settlingDuring(baton, () => db.bell.until(look, signal)))) === "in use") break;
    try {
      await exclusively(command, { task: id, purpose: "attach", require }, (shift) => makeReady(shift, warn));
      break;
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
  }
  return tasks.get(id);
}
