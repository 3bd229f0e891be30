import { existsSync } from "node:fs";
import { join, relative, sep } from "node:path";
import type { Environment } from "../../core/agent.js";
import type { Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { isInside, statOf } from "../../system/paths.js";
import type { App } from "../app.js";

// Every command asks where it is, `list` too, so this goes by the path alone and never runs git.

const TASK_IN_PATH = /\/worktrees\/(\d+)-/g;

export interface TaskLocation {
  task: number;
  worktree: Worktree;
  /** The same place in the repository that the task was started in, or the nearest one above it. */
  inRepository: string;
}

function worktreesNamedIn({ store }: App, text: string): { task: Task; worktree: Worktree }[] {
  return [...text.matchAll(TASK_IN_PATH)].flatMap(([, id]) => {
    const task = store.tasks.find(Number(id));
    if (task?.workspace.kind !== "worktree") return [];
    const worktrees = [...task.runs.flatMap(({ aside }) => aside ?? []), task.workspace];
    return worktrees.map((worktree) => ({ task, worktree }));
  });
}

/** The task whose worktree holds `folder`, if any. */
export function locateTask(app: App, folder: string): TaskLocation | undefined {
  const found = worktreesNamedIn(app, folder).find(({ worktree }) => isInside(folder, worktree.path));
  if (!found) return undefined;
  let inRepository = found.task.repo;
  for (const name of relative(found.worktree.path, folder).split(sep).filter(Boolean)) {
    const next = join(inRepository, name);
    // Git would take a submodule for a repository of its own.
    if (!statOf(next)?.isDirectory() || existsSync(join(next, ".git"))) break;
    inRepository = next;
  }
  return { task: found.task.id, worktree: found.worktree, inRepository };
}

export const outsideWorktrees = (app: App, folder: string): string => locateTask(app, folder)?.inRepository ?? folder;

/** In `baton shell`, PATH and the like lead into a worktree that will not last as long as a task started there. */
export function withRepositoryPaths(app: App, env: Environment): Environment {
  const restore = (value: string): string =>
    worktreesNamedIn(app, value).reduce((text, it) => text.replaceAll(it.worktree.path, () => it.task.repo), value);
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value && restore(value)]));
}
