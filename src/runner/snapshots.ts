import { existsSync } from "node:fs";
import { Refusal } from "../domain/errors.js";
import { baseline, type Snapshot, type Task } from "../domain/task.js";
import type { Check, GitWorkspace } from "../domain/workspace.js";
import { availableBranch } from "../workspace/branches.js";
import { changedFiles } from "../workspace/changes.js";
import { checkEdits } from "../workspace/check-edits.js";
import { takeCheckpoint } from "../workspace/checkpoint.js";
import { currentTree } from "../workspace/files.js";
import { ensureWorktree, worktreeExists } from "../workspace/worktree.js";
import type { Journal } from "./journal.js";

export function gitWorkspaceOf({ id, workspace }: Task): GitWorkspace {
  if (workspace.kind !== "folder") return workspace;
  throw new Refusal(`Task ${id} ran in ${workspace.path}, which is no git repository, so it has no checkpoints.`);
}

export async function takeSnapshot(workspace: GitWorkspace, name: string): Promise<Snapshot> {
  const checkpoint = await takeCheckpoint(workspace, name);
  return workspace.kind === "worktree" ? { ...checkpoint, base: workspace.base } : checkpoint;
}

/** Makes the task's worktree, or makes it again from the last checkpoint if someone deleted it. */
export async function ensureFiles(journal: Journal): Promise<void> {
  const { workspace, checkpoint } = journal.task();
  if (workspace.kind !== "worktree") {
    if (!existsSync(workspace.path)) throw new Refusal(`The folder ${workspace.path} no longer exists.`);
    return;
  }
  if (worktreeExists(workspace)) return;
  const branch = workspace.branch && (await availableBranch(workspace.repository, workspace.branch));
  if (branch !== workspace.branch) journal.append({ type: "workspace.changed", change: { branch } });
  await ensureWorktree({ ...workspace, branch }, checkpoint ?? undefined);
  journal.append({ type: "workspace.created" });
  if (checkpoint)
    journal.append({ type: "trace.notice", text: `The worktree was gone. It is rebuilt from ${checkpoint.ref}.` });
}

/** The two ends of the task's change: its live files while it is open, its last checkpoint after. */
export async function changeOf(task: Task): Promise<{ from: string; to: string } | undefined> {
  const workspace = gitWorkspaceOf(task);
  const from = baseline(task);
  if (!from || !task.checkpoint) return undefined;
  const isLive = !task.ending && existsSync(workspace.path);
  return { from, to: isLive ? await currentTree(workspace) : task.checkpoint.tree };
}

export function checkEditsIn(task: Task, tree: string, checks: Check[] = []): Promise<string[]> {
  const commands = [...task.checks, ...checks.map(({ command }) => command)];
  return checkEdits(gitWorkspaceOf(task).repository, baseline(task) ?? tree, tree, commands);
}

/** Keeps the files as a run left them, however it ended. What changed is git's word, not the agent's. */
export async function recordChanges(journal: Journal, number: number, checks?: Check[]): Promise<void> {
  const task = journal.task();
  const { workspace } = task;
  const before = task.runs[number - 1]?.before;
  if (!before || workspace.kind === "folder" || !existsSync(workspace.path)) return;
  const after = await takeSnapshot(workspace, `run-${number}-after`);
  const [files, edits] = await Promise.all([
    changedFiles(workspace.repository, before.tree, after.tree),
    checkEditsIn(task, after.tree, checks),
  ]);
  journal.append({ type: "run.changed", run: number, after, changedFiles: files, checkEdits: edits });
}
