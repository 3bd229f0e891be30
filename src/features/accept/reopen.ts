import { subjectOf } from "../../core/commit-message.js";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import { landedCommit } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { callerEnvironment, saveEnvironment } from "../../engine/environment/task-environment.js";
import { ensureFiles } from "../../engine/files/snapshots.js";
import { followRename } from "../../engine/files/target.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import { commitAsUser } from "../../workspace/branch-update.js";
import { git } from "../../workspace/git.js";
import { mergeTrees } from "../../workspace/merge.js";
import { targetOf } from "../../workspace/target.js";
import { moveBranch } from "./branch-update.js";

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

/** Returns the new commit, or null if the branch no longer had the change. */
export function revertTask(command: CommandContext, id: number): Promise<string | null> {
  function require(task: Task): void {
    if (landedCommit(task) && task.workspace.kind === "worktree") return;
    if (!task.ending) throw new Refusal(`Task ${id} has not landed. To drop its change: baton close ${id}`);
    if (landedCommit(task))
      throw new Refusal(`Task ${id} was imported without its files. Run: git revert ${landedCommit(task)}`);
    throw new Refusal(`Task ${id} put no commit on your branch. To bring it back: baton reopen ${id}`);
  }
  const { workspace } = command.app.store.tasks.get(id);
  const lease = workspace.kind === "worktree" ? workspace.repository.commonDir : undefined;
  return withTaskLock(command, { task: id, purpose: "accept", lease, require }, async (ctx) => {
    await followRename(ctx.journal);
    const commit = await takeBack(ctx, ctx.journal.task());
    await resume(command, ctx);
    return commit;
  });
}

async function takeBack(ctx: StepContext, task: Task): Promise<string | null> {
  const [worktree, landed] = [task.workspace as Worktree, landedCommit(task) as string];
  const { repository } = worktree;
  const { branch, from, tip } = await targetOf({ ...worktree, upstream: undefined }).catch((error) => {
    throw error instanceof Refusal
      ? new Refusal(
          `The branch ${worktree.target} no longer exists. Where the change is now, run: git revert ${landed}`,
        )
      : error;
  });
  const { tree, conflicts } = await mergeTrees(repository, landed, tip, `${landed}^`);
  if (conflicts.length > 0) {
    const files = listFiles(conflicts.map(({ path }) => path));
    throw new Refusal(
      `Task ${task.id} can't be reverted: later commits on ${branch} changed ${files}. Nothing was changed. To resolve that yourself: git revert ${landed}`,
    );
  }
  if (tree === (await git(repository, ["rev-parse", `${tip}^{tree}`]))) {
    ctx.journal.append({ type: "task.reopened" });
    return null;
  }
  const subject = subjectOf(await git(repository, ["log", "-1", "--no-show-signature", "--format=%B", landed]));
  const commit = await commitAsUser(repository, tree, tip, `Revert "${subject}"\n\nThis reverts commit ${landed}.`);
  ctx.signal.throwIfAborted();
  await moveBranch(ctx, worktree, { branch, from, commit, forced: false, reverts: true });
  return commit;
}
