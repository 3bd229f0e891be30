import { Refusal } from "../../core/errors.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { commitAsBaton, git, isAncestor } from "../../workspace/git.js";
import { targetOf } from "../../workspace/target.js";
import { fetchBase } from "../pull-requests/branch.js";
import { remotesFor } from "../pull-requests/connection.js";
import { openPullRequestOf } from "../pull-requests/flow.js";

/** A commit with another task's files: the head of its pull request if that has them, so that the two stack there. */
export async function commitOfResult(task: Task, { repository, key }: Worktree): Promise<string> {
  const { tree } = task.checkpoint as Snapshot;
  const { base } = task.workspace as Worktree;
  const pushed = openPullRequestOf(task)?.synced;
  const commit = pushed?.tree === tree ? pushed.commit : await commitAsBaton(repository, tree, [base], task.title);
  await git(repository, ["update-ref", `refs/baton/${key}/stacked-on`, commit]);
  return commit;
}

/** The task's target as these tasks left it. One that was merged on a forge may not be on the local branch yet. */
export async function branchAfter(ctx: StepContext, landed: Task[]): Promise<Pick<Worktree, "base" | "upstream">> {
  const task = ctx.journal.task();
  const worktree = task.workspace as Worktree;
  const { repository, target } = worktree;
  const local = await targetOf(worktree).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
  });
  const merged = landed.findLast(
    ({ pullRequest, workspace }) =>
      pullRequest?.state === "merged" &&
      workspace.kind === "worktree" &&
      workspace.repository.commonDir === repository.commonDir &&
      workspace.target === target,
  )?.pullRequest;
  const remoteTip = merged && (await fetchBase(remotesFor(ctx, task), merged.base));
  if (!merged || !remoteTip || (local && (await isAncestor(repository, remoteTip, local.tip))))
    return { base: local?.tip ?? worktree.base, upstream: worktree.upstream };
  // The user's own remote-tracking branch is theirs to move.
  const upstream = `refs/baton/${merged.base.remote}/${merged.base.branch}`;
  await git(repository, ["update-ref", upstream, remoteTip]);
  return { base: remoteTip, upstream };
}
