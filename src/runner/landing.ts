import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../domain/errors.js";
import type { TaskEvent } from "../domain/events.js";
import type { Task } from "../domain/task.js";
import { listFiles } from "../domain/wording.js";
import type { Worktree } from "../domain/workspace.js";
import { findProcess, isAlive, type ProcessId } from "../system/process-table.js";
import { hasLanded, land } from "../workspace/landing.js";
import type { Baton } from "./installation.js";
import type { Journal } from "./journal.js";
import type { Shift } from "./shift.js";

const MOVER_PATIENCE_MS = 3000;

/** Records what became of an accept that had started to move the branch. Git is the witness. */
export async function settleLanding(journal: Journal, reasonIfNot: string): Promise<void> {
  const { landing, workspace } = journal.task();
  if (!landing || workspace.kind !== "worktree") return;
  const hasMoved = await hasLanded(workspace.repository, landing);
  journal.append(...(hasMoved ? landed(landing) : [{ type: "accept.abandoned" as const, reason: reasonIfNot }]));
}

function landed({ branch, commit, forced, reverts }: NonNullable<Task["landing"]>): TaskEvent[] {
  if (reverts) return [{ type: "task.reopened", revertedBy: commit }];
  return [
    { type: "workspace.changed", change: { target: branch } },
    { type: "task.ended", ending: { how: "accepted", commit, forced } },
  ];
}

/** Moves the branch in a way that the next command can settle, should this process die. */
export async function moveBranch(
  { baton, journal }: Shift,
  worktree: Worktree,
  { forced, reverts, ...landing }: NonNullable<Task["landing"]>,
  beforeRecording?: () => Promise<void>,
): Promise<void> {
  journal.append({ type: "accept.started", landing, forced, reverts });
  try {
    const behind = await land(worktree.repository, landing, (pid) => noteMover(baton, worktree, pid));
    const text = `Your checkout of ${listFiles(behind)} was left as it is. To bring it up to date: git submodule update`;
    if (behind.length > 0) journal.append({ type: "task.warned", topic: "submodules", text });
    await beforeRecording?.();
  } catch (error) {
    await settleLanding(journal, messageOf(error));
    if (await hasLanded(worktree.repository, landing)) return;
    throw error;
  }
  journal.append(...landed({ ...landing, forced, reverts }));
}

/** The git that moves a branch outlives a killed accept. Ending it could leave the checkout half changed, so it is waited for. */
function noteMover({ store }: Baton, { repository }: Worktree, pid: number): void {
  store.repoData.set(repository.root, "mover", findProcess(pid) ?? null);
}

/** Says whether that git has ended. While it has not, the task stays as it is, and a later look tries again. */
export async function untilMoved({ store }: Baton, { landing, workspace }: Task): Promise<boolean> {
  const mover =
    landing && workspace.kind === "worktree" && store.repoData.get<ProcessId>(workspace.repository.root, "mover");
  const patience = AbortSignal.timeout(MOVER_PATIENCE_MS);
  while (mover && isAlive(mover) && !patience.aborted) await delay(20);
  return !(mover && isAlive(mover));
}
