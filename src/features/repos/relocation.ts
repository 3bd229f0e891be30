import { existsSync } from "node:fs";
import { join } from "node:path";
import { refuseIfRunning } from "../../core/lifecycle.js";
import { activeRun, TASK_STATES, type Task } from "../../core/task.js";
import type { GitWorkspace, Repository } from "../../core/workspace.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { moveRepositoryData } from "../../store/repository-move.js";
import { isInside } from "../../system/paths.js";
import { gitOutput } from "../../workspace/git.js";
import { relinkWorktree } from "../../workspace/worktree.js";

type InRepository = Task & { workspace: GitWorkspace };

/** Points the tasks of a repository that has moved at its new place, where their own refs show that it is the same. */
export async function adoptMovedTasks({ app, actor }: CommandContext, repository: Repository): Promise<number[]> {
  const { db, tasks, environments } = app.store;
  const refs = await gitOutput(repository, ["for-each-ref", "--format=%(refname)", "refs/baton/"]);
  const keys = new Set(refs.split("\n").map((ref) => ref.split("/")[2]));
  const isHere = ({ key }: GitWorkspace): boolean =>
    keys.has(key) || existsSync(join(repository.commonDir, "worktrees", key));
  // A copy of a repository has the refs too, so its tasks stay with the original.
  const lost = tasks
    .inStates(TASK_STATES)
    .filter(
      (task): task is InRepository => task.workspace.kind !== "folder" && !existsSync(task.workspace.repository.gitDir),
    );
  const oldRoots = new Set(lost.filter(({ workspace }) => isHere(workspace)).map(({ repo }) => repo));
  const moved = lost.filter(({ repo }) => oldRoots.has(repo)).sort((a, b) => a.id - b.id);
  moved.filter(activeRun).forEach(refuseIfRunning);

  for (const { workspace, repo } of moved)
    if (workspace.kind === "worktree") relinkWorktree({ ...workspace, repository }, repo);
  db.write(() => {
    for (const { id, repo } of moved) {
      tasks.append(id, actor, [{ type: "task.moved", repository }]);
      const env = environments.of(id);
      const follow = (value: string): string =>
        value
          .split(":")
          .map((it) => (isInside(it, repo) ? repository.root + it.slice(repo.length) : it))
          .join(":");
      if (env)
        environments.keep(
          id,
          Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value && follow(value)])),
        );
    }
    for (const root of oldRoots) moveRepositoryData(app.store, root, repository.root);
  });
  return moved.map(({ id }) => id);
}
