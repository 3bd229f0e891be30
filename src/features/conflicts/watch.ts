import { join } from "node:path";
import { BATON } from "../../core/events.js";
import { flowOf } from "../../core/flow.js";
import { stateOf, type Task } from "../../core/task.js";
import type { Store } from "../../store/store.js";
import { statOf } from "../../system/paths.js";
import { COMPARED, WATCHED_BRANCHES, type WatchedBranch } from "./storage.js";

// Every command runs this file, so it starts no git unless a branch or a ready task has changed.

/** Names the change of a task that waits to be accepted. */
export function readyChange(task: Task): string | undefined {
  const { workspace, checkpoint } = task;
  const isReady =
    workspace.kind === "worktree" && workspace.target && stateOf(task) === "ready" && !flowOf(task)?.answersOnly;
  return isReady && checkpoint ? `${workspace.target} ${workspace.base} ${checkpoint.tree}` : undefined;
}

/** Git replaces one of these files whenever the branch moves. */
export function stampOf({ commonDir, target, version }: WatchedBranch): string {
  const files = [`refs/heads/${target}`, "packed-refs", "reftable/tables.list"];
  const stats = files.map((it) => statOf(join(commonDir, it)));
  return [version, ...stats.map((it) => `${it?.ino}:${it?.mtimeMs}`)].join(" ");
}

export function setConflicts({ tasks }: Store, id: number, change: (others: number[]) => number[]): void {
  tasks.update(id, BATON, ({ clashes }) => {
    const [before, after] = [clashes?.tasks ?? [], [...new Set(change(clashes?.tasks ?? []))].sort((a, b) => a - b)];
    return before.join() === after.join() ? [] : [{ type: "conflicts.found", change: { tasks: after } }];
  });
}

export function noteReadyChange(store: Store, before: Task, after: Task): void {
  const [was, is] = [readyChange(before), readyChange(after)];
  if (was === is) return;
  const { id, repo, workspace, clashes } = after;
  if (was) store.collection(COMPARED).remove(id);
  for (const other of clashes?.tasks ?? []) setConflicts(store, other, (ids) => ids.filter((it) => it !== id));
  if (clashes?.tasks.length || clashes?.branch.length)
    store.tasks.append(id, BATON, [{ type: "conflicts.found", change: { tasks: [], branch: [] } }]);
  if (workspace.kind !== "worktree" || !workspace.target) return;
  const [branches, key] = [store.collection(WATCHED_BRANCHES), `${workspace.target} ${repo}`];
  const version = (branches.get(key)?.version ?? 0) + 1;
  branches.set(key, { repo, commonDir: workspace.repository.commonDir, target: workspace.target, version });
}
