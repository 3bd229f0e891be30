import { activeRun, type Task } from "../../core/task.js";
import type { App } from "../../engine/app.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { SHOWN_TREES } from "./storage.js";

/** It changes when the person has the files changed, by sending the task back, rewinding or undoing. */
function versionOf({ store }: App, { id, runs, rewoundFrom }: Task): string {
  const undone = store.edits.list(id).filter((edit) => edit.undone).length;
  return [runs.filter(({ role }) => role === "work").length, rewoundFrom.length, undone].join();
}

export function recordShown({ app, actor }: CommandContext, task: Task, tree: string): void {
  // Whoever looks at a change that is still being made knows that it will go on changing.
  if (actor.kind === "agent" || task.ending || task.next || activeRun(task)) return;
  const shown = { tree, version: versionOf(app, task) };
  if (lastShownTree(app, task) !== tree) app.store.collection(SHOWN_TREES).set(task.id, shown);
}

export function lastShownTree(app: App, task: Task): string | undefined {
  const shown = app.store.collection(SHOWN_TREES).get(task.id);
  return shown?.version === versionOf(app, task) ? shown.tree : undefined;
}

/** For when the person goes in to edit the files themselves. */
export function forgetShown({ store }: App, task: Pick<Task, "id">): void {
  store.collection(SHOWN_TREES).remove(task.id);
}
