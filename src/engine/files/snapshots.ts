import { existsSync } from "node:fs";
import { TaskRefusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { RunFailure } from "../../core/failure.js";
import { baseline, type Snapshot, type Task } from "../../core/task.js";
import type { Check, GitWorkspace, Worktree } from "../../core/workspace.js";
import { availableBranch, isTakenOver, unusedBranch } from "../../workspace/branches.js";
import { changedFiles } from "../../workspace/changes.js";
import { checkEdits } from "../../workspace/check-edits.js";
import { checkpointParents, restoreCheckpoint, takeCheckpoint } from "../../workspace/checkpoint.js";
import { checkOutMerge, clearSettledNotes } from "../../workspace/conflicts.js";
import { currentTree, type Files, readFiles } from "../../workspace/files.js";
import { MissingFolder } from "../../workspace/git.js";
import { commonAncestor, type Merged } from "../../workspace/merge.js";
import { mergeBase } from "../../workspace/target.js";
import { describeUnfinished, restorableTree } from "../../workspace/unfinished.js";
import { ensureWorktree, isOrphaned, refuseIfMoved, worktreeExists } from "../../workspace/worktree.js";
import type { Journal } from "../worker/step-context.js";
import { commitWarnings } from "./commit-warnings.js";

export function gitWorkspaceOf({ id, workspace }: Task): GitWorkspace {
  if (workspace.kind !== "folder") return workspace;
  throw new TaskRefusal(id, `ran in ${workspace.path}, which is no git repository, so it has no checkpoints.`);
}

/** A worktree's change is measured from the last commit that it shares with its target. */
export async function takeSnapshot(
  workspace: GitWorkspace,
  name: string,
  files?: Files | Promise<Files>,
): Promise<Snapshot> {
  if (workspace.kind !== "worktree") return takeCheckpoint(workspace, name, files);
  const parents = checkpointParents(workspace, name);
  const [checkpoint, base, unfinished] = await Promise.all([
    takeCheckpoint(workspace, name, files, parents),
    parents.then(([head]) => (head === workspace.base ? head : mergeBase(workspace))),
    describeUnfinished(workspace),
  ]);
  return { ...checkpoint, base, unfinished };
}

/** The commit that a checkpoint's change is measured from. Those of the first release record none, or an outdated one. */
export async function baseOf(worktree: Worktree, { commit, base }: Snapshot): Promise<string> {
  const common = await commonAncestor(worktree.repository, `${commit}^`, worktree.base);
  return mergeBase({ ...worktree, base: base ?? common ?? worktree.base }, `${commit}^`);
}

/** Returns the checkpoint of the files as they then are. */
export async function restoreSnapshot(workspace: GitWorkspace, from: Snapshot, to: Snapshot): Promise<Snapshot> {
  const snapshot = workspace.kind === "worktree" ? { ...to, base: await baseOf(workspace, to) } : to;
  await restoreCheckpoint(workspace, from, snapshot);
  return workspace.kind === "worktree" ? asRestored(workspace, snapshot) : snapshot;
}

/** One from the middle of a merge or rebase comes back with a note among its files. */
async function asRestored(worktree: Worktree, snapshot: Snapshot): Promise<Snapshot> {
  if (!snapshot.unfinished) return snapshot;
  return takeSnapshot({ ...worktree, base: snapshot.base ?? worktree.base }, "restored");
}

export const snapshotBeforeRewind = (task: Task): Promise<Snapshot> =>
  takeSnapshot(gitWorkspaceOf(task), `before-rewind-${task.rewoundFrom.length + 1}`);

/** Gives the task the files of a checkpoint, and keeps those that were there under a ref. The caller records the event. */
export async function rewindFiles(task: Task, checkpoint: Snapshot, checks?: Check[]): Promise<TaskEvent> {
  const undo = await snapshotBeforeRewind(task);
  await restoreCheckpoint(gitWorkspaceOf(task), undo, checkpoint);
  const checkEdits = await checkEditsIn(task, checkpoint, checks);
  return { type: "workspace.rewound", checkpoint, undo, checkEdits, failure: null };
}

/** Gives the task's worktree the result of a merge with `branch`, on a new base. The caller records the events. */
export async function mergeIntoWorkspace(
  task: Task,
  from: Snapshot,
  merged: Merged,
  onto: { base: string; branch: string },
): Promise<TaskEvent[]> {
  const worktree = task.workspace as Worktree;
  const conflicts = await checkOutMerge(worktree, from, merged, onto);
  const checkpoint = await takeSnapshot({ ...worktree, base: onto.base }, `merged-${merged.tree.slice(0, 12)}`);
  return [
    { type: "workspace.merged", checkpoint, conflicts },
    { type: "workspace.kept", checkpoint, checkEdits: await checkEditsIn(task, checkpoint) },
  ];
}

export const hasFiles = ({ workspace }: Pick<Task, "workspace">): boolean =>
  workspace.kind === "worktree" ? worktreeExists(workspace) : existsSync(workspace.path);

/** Makes the task's worktree, or makes it again from the last checkpoint if someone deleted it. */
export async function ensureFiles(journal: Journal): Promise<void> {
  const { workspace, checkpoint } = journal.task();
  if (hasFiles({ workspace })) return;
  if (workspace.kind !== "worktree") throw new MissingFolder(workspace.path);
  refuseIfMoved(workspace);
  const worktree = { ...workspace, branch: await ownBranch(journal, workspace) };
  const wasDeleted = checkpoint && !isOrphaned(workspace) && journal.task().runs.some(({ before }) => before);
  if (checkpoint) {
    const base = await baseOf(worktree, checkpoint);
    await ensureWorktree({ ...worktree, base }, { tree: await restorableTree(worktree.repository, checkpoint) });
    if (base !== worktree.base || checkpoint.unfinished)
      journal.append({ type: "workspace.kept", checkpoint: await asRestored(worktree, { ...checkpoint, base }) });
  } else await ensureWorktree(worktree);
  journal.append({ type: "workspace.created" });
  if (wasDeleted)
    journal.append({ type: "trace.notice", text: `The worktree was gone. It is rebuilt from ${checkpoint.ref}.` });
}

/** Making the worktree resets its branch, so one that a person has taken over is left to them. */
async function ownBranch(journal: Journal, worktree: Worktree): Promise<string | null> {
  const { repository, branch: planned, base } = worktree;
  if (!planned) return null;
  const [isTaken, available] = await Promise.all([
    isTakenOver(worktree, journal.task().checkpoint?.commit ?? base),
    availableBranch(repository, planned),
  ]);
  const branch = isTaken ? await unusedBranch(repository, planned) : available;
  if (branch !== planned) journal.append({ type: "workspace.changed", change: { branch } });
  const text = `The branch ${planned} has been used outside the task, so it is left as it is. Commits made there since the last checkpoint are not part of the change.`;
  if (isTaken) journal.append({ type: "task.warned", topic: "branch-taken", text });
  return branch;
}

/** Whatever else went wrong in a run whose files have gone, this is the cause. */
export function requireFiles(task: Task): void {
  if (hasFiles(task)) return;
  const { id, workspace } = task;
  if (workspace.kind === "worktree" && !existsSync(workspace.repository.root))
    throw new MissingFolder(workspace.repository.root);
  const cure =
    workspace.kind === "worktree" ? ` To rebuild it from its last checkpoint and carry on: baton rerun ${id}` : "";
  const message = `Its workspace, ${workspace.path}, was deleted while it worked.${cure}`;
  throw new RunFailure({ kind: "interrupted", message });
}

/** The two ends of the task's change: its live files while it is open, its last checkpoint after. */
export async function changeOf(task: Task): Promise<{ from: string; to: string } | undefined> {
  const workspace = gitWorkspaceOf(task);
  const from = baseline(task);
  if (!from || !task.checkpoint) return undefined;
  if (task.ending || !hasFiles(task)) return { from, to: task.checkpoint.tree };
  const [base, to] = await Promise.all([
    workspace.kind === "worktree" ? mergeBase(workspace) : from,
    currentTree(workspace),
  ]);
  return { from: base, to };
}

export function checkEditsIn(task: Task, { tree, base }: Snapshot, checks: Check[] = []): Promise<string[]> {
  const commands = [...task.checks, ...checks.map(({ command }) => command)];
  return checkEdits(gitWorkspaceOf(task).repository, base ?? baseline(task) ?? tree, tree, commands);
}

/** Keeps the files as a run left them, however it ended. What changed is git's word, not the agent's. */
export async function recordChanges(journal: Journal, number: number, checks?: Check[]): Promise<void> {
  const task = journal.task();
  const { workspace } = task;
  const before = task.runs[number - 1]?.before;
  if (!before || workspace.kind === "folder" || !hasFiles(task)) return;
  const after = await takeSnapshot(workspace, `run-${number}-after`, readTaskFiles(task));
  const [changed, edits, warnings] = await Promise.all([
    changedFiles(workspace.repository, before.tree, after.tree),
    checkEditsIn(task, after, checks),
    task.runs[number - 1]?.aside ? [] : commitWarnings(task, after),
  ]);
  journal.append({ type: "run.changed", run: number, after, changedFiles: changed, checkEdits: edits }, ...warnings);
}

/** The task's files, once the notes on conflicts that have been settled are cleared away. */
export async function readTaskFiles(task: Task): Promise<Files> {
  const workspace = gitWorkspaceOf(task);
  const files = await readFiles(workspace);
  const { conflicts, conflictTree } = task;
  if (workspace.kind !== "worktree" || !conflictTree) return files;
  return (await clearSettledNotes(workspace, conflicts, conflictTree, files.tree)) ? readFiles(workspace) : files;
}
