import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import type { Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { landedOn } from "../../engine/files/target.js";
import type { Journal, StepContext } from "../../engine/worker/step-context.js";
import { findProcess, isAlive } from "../../system/process-table.js";
import { hasLanded, land } from "../../workspace/branch-update.js";
import { settlePart } from "./part.js";
import { GIT_PROCESS } from "./storage.js";

const GIT_TIMEOUT_MS = 3000;

/** Records what became of an accept that had started to move the branch. Git is the witness. */
async function recoverBranchUpdate(journal: Journal, reasonIfNot: string): Promise<void> {
  const { landing, workspace } = journal.task();
  if (!landing || workspace.kind !== "worktree") return;
  const hasMoved = await hasLanded(workspace.repository, landing);
  if (hasMoved) journal.append(...(await landed(journal.task(), landing)));
  else journal.append({ type: "accept.abandoned", reason: reasonIfNot });
}

async function landed(task: Task, landing: NonNullable<Task["landing"]>): Promise<TaskEvent[]> {
  const { branch, commit, forced, reverts } = landing;
  const ofPart = await settlePart(task, landing);
  if (ofPart) return ofPart;
  if (reverts) return [{ type: "task.reopened", revertedBy: commit }];
  return [...landedOn(task, branch), { type: "task.ended", ending: { how: "accepted", commit, forced } }];
}

/** Moves the branch in a way that the next command can recover, should this process die. */
export async function moveBranch(
  { app, journal }: StepContext,
  worktree: Worktree,
  { forced, reverts, ...landing }: NonNullable<Task["landing"]>,
  beforeRecording?: () => Promise<void>,
): Promise<void> {
  journal.append({ type: "accept.started", landing, forced, reverts });
  try {
    const behind = await land(worktree.repository, landing, (pid) => recordGitProcess(app, worktree, pid));
    const text = `Your checkout of ${listFiles(behind)} was left as it is. To bring it up to date: git submodule update`;
    if (behind.length > 0) journal.append({ type: "task.warned", topic: "submodules", text });
    await beforeRecording?.();
  } catch (error) {
    await recoverBranchUpdate(journal, messageOf(error));
    if (await hasLanded(worktree.repository, landing)) return;
    throw error;
  }
  journal.append(...(await landed(journal.task(), { ...landing, forced, reverts })));
}

/** The git that moves a branch outlives a killed accept. Ending it could leave the checkout half changed, so it is waited for. */
function recordGitProcess({ store }: App, { repository }: Worktree, pid: number): void {
  store.collection(GIT_PROCESS).set(repository.root, findProcess(pid) ?? null);
}

/** Says whether that git has ended. While it has not, the task stays as it is, and a later look tries again. */
export async function waitForLeftovers({ store }: App, { landing, workspace }: Task): Promise<boolean> {
  const mover =
    landing && workspace.kind === "worktree" && store.collection(GIT_PROCESS).get(workspace.repository.root);
  const patience = AbortSignal.timeout(GIT_TIMEOUT_MS);
  while (mover && isAlive(mover) && !patience.aborted) await delay(20);
  return !(mover && isAlive(mover));
}

export const recover = (journal: Journal): Promise<void> =>
  recoverBranchUpdate(journal, "It was interrupted before the branch moved.");
