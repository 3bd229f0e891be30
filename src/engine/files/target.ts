import type { TaskEvent } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import { findBranch, renamedTo, retarget } from "../../workspace/target.js";
import type { Journal } from "../worker/step-context.js";

/** A task follows its target branch through `git branch -m`. */
export async function followRename(
  journal: Pick<Journal, "task" | "append">,
  since = journal.task().createdAt,
): Promise<void> {
  const { workspace } = journal.task();
  if (workspace.kind !== "worktree" || !workspace.target) return;
  const target = await renamedTo(workspace.repository, workspace.target, since);
  if (!target) return;
  journal.append(
    { type: "workspace.changed", change: { target } },
    { type: "trace.notice", text: `The branch ${workspace.target} is now called ${target}.` },
  );
}

/** Makes another branch the task's target, and warns of that until it lands. Returns the warning, if it was another. */
export async function changeTarget(journal: Journal, name: string): Promise<string | undefined> {
  const { id, workspace } = journal.task();
  if (workspace.kind !== "worktree") return undefined;
  const change = await retarget(workspace, name);
  journal.append({ type: "workspace.changed", change });
  if (change.target === workspace.target) return undefined;
  const former = workspace.target && (await findBranch(workspace.repository, workspace.target));
  const wayBack = former
    ? ` To land it on ${workspace.target} after all: baton accept ${id} --onto ${workspace.target}`
    : "";
  const text = `Task ${id} now lands on ${change.target}.${wayBack}`;
  journal.append({ type: "task.warned", topic: "detached", text });
  return text;
}

/** Records the branch that a task has landed on, which ends any doubt about where it would. */
export function landedOn({ workspace, warnings }: Task, target: string): TaskEvent[] {
  const isSame = workspace.kind === "worktree" && workspace.target === target;
  const change = isSame ? { target } : { target, upstream: undefined };
  const changed: TaskEvent = { type: "workspace.changed", change };
  return warnings.detached ? [changed, { type: "task.warned", topic: "detached", text: null }] : [changed];
}
