import { subjectOf } from "../../core/commit-message.js";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import { landedCommit, refuseIfRunning } from "../../core/lifecycle.js";
import type { AcceptedPart, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { callerEnvironment, saveEnvironment } from "../../engine/environment/task-environment.js";
import { ensureFiles } from "../../engine/files/snapshots.js";
import { followRename } from "../../engine/files/target.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import { commitAsUser } from "../../workspace/branch-update.js";
import { git } from "../../workspace/git.js";
import { mergeTrees, treeOf } from "../../workspace/merge.js";
import { renamedTo, targetOf } from "../../workspace/target.js";
import { openPullRequestOf } from "../pull-requests/flow.js";
import { moveBranch } from "./branch-update.js";
import { baseWithout, recordNextBase, returnPart } from "./part.js";
import { snapshotOwnFiles } from "./prepare.js";

/** Its environment was dropped when it ended, so it takes that of whoever brings it back. */
async function resume(command: CommandContext, { journal }: StepContext): Promise<void> {
  const task = journal.task();
  journal.keep(() => saveEnvironment(command, task, callerEnvironment(command, task.repo)));
  await ensureFiles(journal);
}

export function reopenTask(command: CommandContext, id: number): Promise<void> {
  function require(task: Task): void {
    if (!task.ending) throw new Refusal(`Task ${id} is open already. See: baton open ${id}`);
    if (landedCommit(task))
      throw new Refusal(`Task ${id} has landed. To take it back with a new commit: baton revert ${id}`);
  }
  return withTaskLock(command, { task: id, purpose: "rewind", require }, async (ctx) => {
    const { workspace, checkpoint } = ctx.journal.task();
    // This fails if its repository or its checkpoint has gone, and the task then stays closed.
    if (workspace.kind === "worktree")
      await git(workspace.repository, ["rev-parse", "--verify", `${checkpoint?.tree ?? workspace.base}^{tree}`]);
    ctx.journal.append({ type: "task.reopened" });
    await resume(command, ctx);
  });
}

export interface Reverted {
  /** The new commit, or null if the branch no longer had the change. */
  revertedBy: string | null;
  /** Set if only a part had landed. */
  revertedPart?: { branch: string; files: string[] };
}

function requireRevertible(task: Task): void {
  const { id, ending, workspace, acceptedParts = [] } = task;
  const landed = landedCommit(task) ?? acceptedParts.at(-1)?.commit;
  if (!landed && !ending) throw new Refusal(`Task ${id} has not landed. To drop its change: baton close ${id}`);
  if (!landed) throw new Refusal(`Task ${id} put no commit on your branch. To bring it back: baton reopen ${id}`);
  if (workspace.kind !== "worktree")
    throw new Refusal(`Task ${id} was imported without its files. Run: git revert ${landed}`);
  if (landedCommit(task)) return;
  if (ending) throw new Refusal(`Only a part of task ${id} landed. To take that back, first: baton reopen ${id}`);
  if (openPullRequestOf(task))
    throw new Refusal(`Task ${id} has a pull request that builds on the part that landed. Nothing was changed.`);
  refuseIfRunning(task);
}

/** Takes back the task's latest accept, whether that was of all its files or of some. */
export function revertTask(command: CommandContext, id: number): Promise<Reverted> {
  const { workspace } = command.app.store.tasks.get(id);
  const lease = workspace.kind === "worktree" ? workspace.repository.commonDir : undefined;
  return withTaskLock(command, { task: id, purpose: "accept", lease, require: requireRevertible }, async (ctx) => {
    await followRename(ctx.journal);
    const task = ctx.journal.task();
    if (!task.ending) return revertPart(ctx, task.acceptedParts?.at(-1) as AcceptedPart);
    const worktree = task.workspace as Worktree;
    const update = await commitRevert(ctx, worktree, landedCommit(task) as string);
    if (update) await moveBranch(ctx, worktree, update);
    else ctx.journal.append({ type: "task.reopened" });
    await resume(command, ctx);
    return { revertedBy: update?.commit ?? null };
  });
}

async function revertPart(ctx: StepContext, part: AcceptedPart): Promise<Reverted> {
  const { journal } = ctx;
  await ensureFiles(journal);
  if ((await snapshotOwnFiles(ctx))?.unfinished)
    throw new Refusal("Its workspace is in the middle of a merge or rebase. Finish that first. Nothing was changed.");
  const { workspace, createdAt } = journal.task();
  const worktree = workspace as Worktree;
  const branch = (await renamedTo(worktree.repository, part.branch, createdAt)) ?? part.branch;
  const update = await commitRevert(ctx, { ...worktree, target: branch }, part.commit);
  const base = await baseWithout(worktree, part);
  if (update) {
    await recordNextBase(worktree, update.commit, base);
    await moveBranch(ctx, worktree, update);
  } else journal.append(...(await returnPart(journal.task(), base)));
  return { revertedBy: update?.commit ?? null, revertedPart: { branch, files: part.files } };
}

/** Makes the commit, and leaves the branch where it is. Null if the branch no longer has the change. */
async function commitRevert(ctx: StepContext, worktree: Worktree, landed: string): Promise<Task["landing"]> {
  const task = ctx.journal.task();
  const { repository, target } = worktree;
  const { branch, from, tip } = await targetOf({ ...worktree, upstream: undefined }).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(`The branch ${target} no longer exists. Where the change is now, run: git revert ${landed}`);
  });
  const { tree, conflicts } = await mergeTrees(repository, landed, tip, `${landed}^`);
  if (conflicts.length > 0) {
    const files = listFiles(conflicts.map(({ path }) => path));
    throw new Refusal(
      `Task ${task.id} can't be reverted: later commits on ${branch} changed ${files}. Nothing was changed. To resolve that yourself: git revert ${landed}`,
    );
  }
  if (tree === (await treeOf(repository, tip))) return null;
  const subject = subjectOf(await git(repository, ["log", "-1", "--no-show-signature", "--format=%B", landed]));
  const commit = await commitAsUser(repository, tree, [tip], `Revert "${subject}"\n\nThis reverts commit ${landed}.`);
  ctx.signal.throwIfAborted();
  return { branch, from, commit, forced: false, reverts: true };
}
