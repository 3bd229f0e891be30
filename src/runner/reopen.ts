import { subjectOf } from "../domain/commit-message.js";
import { Refusal } from "../domain/errors.js";
import { landedCommit } from "../domain/lifecycle.js";
import type { Task } from "../domain/task.js";
import { listFiles } from "../domain/wording.js";
import type { Worktree } from "../domain/workspace.js";
import { git } from "../workspace/git.js";
import { commitAsUser } from "../workspace/landing.js";
import { mergeTrees } from "../workspace/merge.js";
import { targetOf } from "../workspace/target.js";
import { callerEnvironment, keepEnvironment } from "./environment.js";
import { type Command, exclusively } from "./exclusive.js";
import { moveBranch } from "./landing.js";
import type { Shift } from "./shift.js";
import { ensureFiles } from "./snapshots.js";
import { followRename } from "./target.js";

/** Its environment was dropped when it ended, so it takes that of whoever brings it back. */
async function resume(command: Command, { journal }: Shift): Promise<void> {
  const task = journal.task();
  journal.keep(() => keepEnvironment(command, task, callerEnvironment(command, task.repo)));
  await ensureFiles(journal);
}

export function reopenTask(command: Command, id: number): Promise<void> {
  function require(task: Task): void {
    if (!task.ending) throw new Refusal(`Task ${id} is open already. See: baton open ${id}`);
    if (landedCommit(task))
      throw new Refusal(`Task ${id} has landed. To take it back with a new commit: baton revert ${id}`);
  }
  return exclusively(command, { task: id, purpose: "rewind", require }, async (shift) => {
    const { workspace, checkpoint } = shift.journal.task();
    // This fails if its repository or its checkpoint has gone, and the task then stays closed.
    if (workspace.kind === "worktree")
      await git(workspace.repository, ["rev-parse", "--verify", `${checkpoint?.tree ?? workspace.base}^{tree}`]);
    shift.journal.append({ type: "task.reopened" });
    await resume(command, shift);
  });
}

/** Returns the new commit, or null if the branch no longer had the change. */
export function revertTask(command: Command, id: number): Promise<string | null> {
  function require(task: Task): void {
    if (landedCommit(task) && task.workspace.kind === "worktree") return;
    if (!task.ending) throw new Refusal(`Task ${id} has not landed. To drop its change: baton close ${id}`);
    if (landedCommit(task))
      throw new Refusal(`Task ${id} was imported without its files. Run: git revert ${landedCommit(task)}`);
    throw new Refusal(`Task ${id} put no commit on your branch. To bring it back: baton reopen ${id}`);
  }
  const { workspace } = command.baton.store.tasks.get(id);
  const lease = workspace.kind === "worktree" ? workspace.repository.commonDir : undefined;
  return exclusively(command, { task: id, purpose: "accept", lease, require }, async (shift) => {
    await followRename(shift.journal);
    const commit = await takeBack(shift, shift.journal.task());
    await resume(command, shift);
    return commit;
  });
}

async function takeBack(shift: Shift, task: Task): Promise<string | null> {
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
    shift.journal.append({ type: "task.reopened" });
    return null;
  }
  const subject = subjectOf(await git(repository, ["log", "-1", "--no-show-signature", "--format=%B", landed]));
  const commit = await commitAsUser(repository, tree, tip, `Revert "${subject}"\n\nThis reverts commit ${landed}.`);
  shift.signal.throwIfAborted();
  await moveBranch(shift, worktree, { branch, from, commit, forced: false, reverts: true });
  return commit;
}
