import { refuseIfRunning } from "../../core/lifecycle.js";
import { activeRun, TASK_STATES, type Task } from "../../core/task.js";
import type { GitWorkspace, Repository } from "../../core/workspace.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { copyRepositoryData, moveRepositoryData, moveTaskRows } from "../../store/repository-data.js";
import type { Store } from "../../store/store.js";
import { isInside } from "../../system/paths.js";
import { isStanding, sameCheckoutIn, taskKeysIn } from "../../workspace/checkouts.js";
import { relinkWorktree } from "../../workspace/worktree.js";

type InRepository = Task & { workspace: GitWorkspace };

interface Move {
  from: Repository;
  to: Repository;
  tasks: InRepository[];
  /** False if the checkout is gone, and another of the same repository takes its tasks. */
  isSameCheckout: boolean;
  /** Whether another repository now stands in the old place. */
  isReplaced: boolean;
}

/** What becomes of the tasks that were started in one checkout. `keys` are those of the tasks that `here` holds. */
async function planMove(started: InRepository[], here: Repository, keys: Set<string>): Promise<Move | undefined> {
  const from = (started[0] as InRepository).workspace.repository;
  const isSameRepository = from.commonDir === here.commonDir;
  if (!isSameRepository && !started.some(({ workspace }) => keys.has(workspace.key))) return undefined;
  const isReplaced = await isStanding(from);
  if (isSameRepository && isReplaced) return undefined;

  let lost = started;
  if (!isSameRepository) {
    // A copy of a repository has the refs too, so its tasks stay with the original.
    const stillThere = await taskKeysIn(from);
    lost = started.filter(({ workspace }) => !stillThere.has(workspace.key));
    const newest = lost.findLast(({ workspace }) => keys.has(workspace.key));
    if (!newest) return undefined;
    // A task that has no refs yet goes with the others, unless it may have been started in the replacement.
    if (isReplaced) lost = lost.filter(({ id }) => id <= newest.id);
  }
  const same = await sameCheckoutIn(here, from);
  // A task that ran in place must never take another checkout's files for its own.
  const tasks = same ? lost : lost.filter(({ workspace }) => workspace.kind === "worktree");
  return { from, to: same ?? here, tasks, isSameCheckout: same !== undefined, isReplaced };
}

/** Mends the tasks of this repository whose checkout is no longer where it was. */
export async function adoptMovedTasks({ app, actor }: CommandContext, repository: Repository): Promise<number[]> {
  const { store } = app;
  const all = store.tasks
    .inStates(TASK_STATES)
    .filter((task): task is InRepository => task.workspace.kind !== "folder")
    .sort((a, b) => a.id - b.id);
  const byCheckout = new Map<string, InRepository[]>();
  for (const task of all) {
    const { root, gitDir } = task.workspace.repository;
    const key = `${root}\0${gitDir}`;
    const group = byCheckout.get(key) ?? [];
    group.push(task);
    byCheckout.set(key, group);
  }
  const keys = await taskKeysIn(repository);
  const moves: Move[] = [];
  for (const started of byCheckout.values()) {
    const move = await planMove(started, repository, keys);
    if (move) moves.push(move);
  }
  const moved = moves.flatMap(({ tasks }) => tasks);
  moved.filter(activeRun).forEach(refuseIfRunning);

  for (const { from, to, tasks } of moves.filter(({ from, to }) => from.commonDir !== to.commonDir))
    for (const { workspace } of tasks)
      if (workspace.kind === "worktree") relinkWorktree({ ...workspace, repository: to }, from.root);
  store.db.write(() => {
    for (const { from, to, tasks, isSameCheckout, isReplaced } of moves) {
      for (const { id } of tasks) {
        store.tasks.append(id, actor, [{ type: "task.moved", repository: to }]);
        moveTaskRows(store, id, to.root);
        moveEnvironment(store, id, from.root, to.root);
      }
      if (isSameCheckout) (isReplaced ? copyRepositoryData : moveRepositoryData)(store, from.root, to.root);
    }
  });
  return moved.map(({ id }) => id).sort((a, b) => a - b);
}

function moveEnvironment({ environments }: Store, id: number, from: string, to: string): void {
  const env = environments.of(id);
  if (!env) return;
  const follow = (value: string): string =>
    value
      .split(":")
      .map((it) => (isInside(it, from) ? to + it.slice(from.length) : it))
      .join(":");
  environments.keep(id, Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value && follow(value)])));
}
