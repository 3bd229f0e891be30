import type { TaskEvent } from "../../core/events.js";
import { modeOf, type Run, type Task } from "../../core/task.js";
import type { GitWorkspace, Worktree } from "../../core/workspace.js";
import { realFolder } from "../../system/paths.js";
import { ProcessFamily } from "../../system/process-family.js";
import { planWorktree } from "../../workspace/branches.js";
import { tryGit } from "../../workspace/git.js";
import { describeKept, removeWorktree } from "../../workspace/removal.js";
import { deleteWorktree } from "../../workspace/worktree.js";
import type { App } from "../app.js";
import type { Journal, StepContext } from "../worker/step-context.js";

export function planRunWorktree({ home }: App, { repository, key }: GitWorkspace, run: number, base: string): Worktree {
  const folder = realFolder(home.worktrees);
  return planWorktree({ folder, title: "", repository, key: `${key}-run-${run}`, base, target: null });
}

/** Its checkpoints stay, and hold whatever it did. */
export async function removeRunWorktree(worktree: Worktree): Promise<void> {
  deleteWorktree(worktree);
  if (worktree.branch) await tryGit(worktree.repository, ["update-ref", "-d", `refs/heads/${worktree.branch}`]);
}

/** Unlike a reviewer's, a candidate's files are work, so what no checkpoint holds stays. */
export async function removeCandidate(journal: Journal, worktree: Worktree): Promise<void> {
  const { kept } = await removeWorktree(worktree);
  if (kept.length > 0) journal.append({ type: "trace.notice", text: describeKept(worktree.path, kept) });
}

/** The task as one run sees it: with that run's own worktree, if it has one. */
export function taskForRun(task: Task, number: number): Task {
  const { aside, before, after } = task.runs[number - 1] ?? {};
  if (!aside) return task;
  const choices = { ...task.choices, mode: modeOf(task, number) };
  const grants = task.grants.filter(({ run }) => run === number);
  const checkpoint = after ?? before ?? null;
  return { ...task, choices, grants, workspace: aside, checkpoint, setupDone: false, obstacle: null };
}

/** A journal through which the ordinary steps work on one run's own worktree and processes. */
export function journalForRun(journal: Journal, run: number): Journal {
  const concernsTask = (event: TaskEvent): boolean => !event.type.startsWith("workspace.");
  return {
    ...journal,
    processes: new ProcessFamily([], (members) => journal.processes.include(members)),
    task: () => taskForRun(journal.task(), run),
    append: (...events) => journal.append(...events.filter(concernsTask)),
  };
}

/** Ending this context leaves the task's other runs at work. */
export function contextForRun(ctx: StepContext, { number }: Pick<Run, "number">): StepContext {
  const own = new AbortController();
  const signal = AbortSignal.any([ctx.signal, own.signal]);
  return { ...ctx, journal: journalForRun(ctx.journal, number), signal, abort: (reason) => own.abort(reason) };
}
