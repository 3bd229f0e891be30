import { setTimeout as delay } from "node:timers/promises";
import type { Task } from "../domain/task.js";
import type { Worktree } from "../domain/workspace.js";
import { findProcess, isAlive, type ProcessId } from "../system/process-table.js";
import { hasLanded } from "../workspace/landing.js";
import type { Baton } from "./installation.js";
import type { Journal } from "./journal.js";

const MOVER_PATIENCE_MS = 3000;

/** Records what became of an accept that had started to move the branch. Git is the witness. */
export async function settleLanding(journal: Journal, reasonIfNot: string): Promise<void> {
  const { landing, workspace } = journal.task();
  if (!landing || workspace.kind !== "worktree") return;
  const { commit, forced } = landing;
  journal.append(
    (await hasLanded(workspace.repository, landing))
      ? { type: "task.ended", ending: { how: "accepted", commit, forced } }
      : { type: "accept.abandoned", reason: reasonIfNot },
  );
}

/** The git that moves a branch outlives a killed accept. Ending it could leave the checkout half changed, so it is waited for. */
export function noteMover({ store }: Baton, { repository }: Worktree, pid: number): void {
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
