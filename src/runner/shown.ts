import type { Task } from "../domain/task.js";
import type { Command } from "./exclusive.js";
import type { Baton } from "./installation.js";

// The command line and slash commands cannot carry a tree from `diff` to `accept`, so it is remembered for them.

interface Shown {
  tree: string;
  version: string;
}

const keyOf = ({ id }: Pick<Task, "id">): string => `task ${id} shown`;

/** It changes when the person has the files changed, by sending the task back, rewinding or undoing. */
function versionOf({ store }: Baton, { id, runs, rewoundFrom }: Task): string {
  const undone = store.edits.list(id).filter((edit) => edit.undone).length;
  return [runs.filter(({ role }) => role === "work").length, rewoundFrom.length, undone].join();
}

export function recordShown({ baton, actor }: Command, task: Task, tree: string): void {
  if (actor.kind === "agent" || task.ending) return;
  const shown: Shown = { tree, version: versionOf(baton, task) };
  if (lastShownTree(baton, task) !== tree) baton.store.repoData.set(keyOf(task), "shown", shown);
}

export function lastShownTree(baton: Baton, task: Task): string | undefined {
  const shown = baton.store.repoData.get<Shown>(keyOf(task), "shown");
  return shown?.version === versionOf(baton, task) ? shown.tree : undefined;
}

/** For when the person goes in to edit the files themselves. */
export function forgetShown({ store }: Baton, task: Pick<Task, "id">): void {
  store.repoData.remove(keyOf(task), "shown");
}
