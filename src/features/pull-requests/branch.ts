import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { mergeIntoWorkspace } from "../../engine/files/snapshots.js";
import { resetHead } from "../../workspace/checkpoint.js";
import { git, isAncestor } from "../../workspace/git.js";
import { commonAncestor, type Merged, mergeTrees, treeOf } from "../../workspace/merge.js";
import { fetchBranch } from "../../workspace/remote.js";
import type { Remotes } from "./connection.js";
import { changePublishing, openPullRequestOf } from "./flow.js";
import type { BranchLocation, PullRequest } from "./state.js";

// A task's files are always its pull request's branch, plus what is still to be pushed.

export async function fetchBase(remotes: Remotes, base: BranchLocation): Promise<string> {
  const tip = await fetchBranch(remotes, base);
  if (tip) return tip;
  throw new Refusal(`${base.remote} has no branch ${base.branch}. Push it first, or name another with --onto.`);
}

export async function fetchSource(
  remotes: Remotes,
  pullRequest: Pick<PullRequest, "source" | "project">,
): Promise<string> {
  const tip = await fetchBranch(remotes, await remotes.sourceOf(pullRequest));
  if (tip) return tip;
  throw new Refusal(`The pull request's branch, ${pullRequest.source.branch}, has been deleted.`);
}

export const pushFirst = ({ remote, branch }: BranchLocation): string =>
  `on commits that ${remote} does not have. Push ${branch} first, then try again.`;

/** A tree, and the commit of the base branch that it stands on. */
export interface OwnFiles {
  tree: string;
  base: string;
}

/** The task's files on a commit that the remote has, without any of the user's unpushed commits under them. */
export async function publishableFiles(
  task: Task,
  { tree, commit, base: measured }: Snapshot,
  target: BranchLocation,
  baseTip: string,
): Promise<OwnFiles> {
  const { repository, base: start } = task.workspace as Worktree;
  const [base, synced] = [measured ?? start, openPullRequestOf(task)?.synced.commit];
  const isOnBranch = synced && (await isAncestor(repository, base, synced));
  const published = isOnBranch ? base : ((await commonAncestor(repository, base, baseTip)) ?? baseTip);
  if (published === base) {
    // The agent may have merged the remote's branch, which is ahead of the user's. A checkpoint's first parent is HEAD.
    const reached = await commonAncestor(repository, `${commit}^`, baseTip);
    return { tree, base: reached && (await isAncestor(repository, base, reached)) ? reached : base };
  }
  const { tree: own, conflicts } = await mergeTrees(repository, base, published, tree);
  if (conflicts.length === 0) return { tree: own, base: published };
  throw new Refusal(`Its change to ${listFiles(conflicts.map(({ path }) => path))} builds ${pushFirst(target)}`);
}

/** These files with all that has reached the branch since Baton last had it, and the base that they then stand on. */
export async function mergeWithBranch(
  task: Task,
  files: OwnFiles,
  { tip, baseTip }: { tip: string; baseTip: string },
): Promise<Merged & { base: string }> {
  const { repository } = task.workspace as Worktree;
  const pushing = task.publishing?.pushing;
  const hadArrived = pushing && (await isAncestor(repository, pushing.commit, tip));
  const synced = (task.pullRequest as PullRequest).synced.commit;
  const since = hadArrived ? pushing.checkpoint : synced;
  const theirs = (await commonAncestor(repository, tip, baseTip)) ?? files.base;
  const holdsBase = (commit: string): Promise<boolean> => isAncestor(repository, files.base, commit);
  // A force-push can take a merge of the base off the branch. To claim it still would undo the base's commits.
  const wasDropped = (await holdsBase(synced)) && !(await holdsBase(tip));
  const base = !wasDropped && (await isAncestor(repository, theirs, files.base)) ? files.base : theirs;
  return { ...(await mergeTrees(repository, since, files.tree, tip)), base };
}

/** Gives the workspace files that include `commit` of the branch. The caller records the events, and `synced`. */
export async function includeCommit(
  task: Task,
  from: Snapshot,
  merged: Merged & { base: string },
  { commit, branch }: { commit: string; branch: string },
): Promise<{ events: TaskEvent[]; synced: PullRequest["synced"] }> {
  const worktree = task.workspace as Worktree;
  const { repository, key } = worktree;
  await git(repository, ["update-ref", `refs/baton/${key}/pull-request`, commit]);
  const isSame = merged.tree === from.tree && merged.base === worktree.base && merged.conflicts.length === 0;
  // The agent's own commits have been pushed as one, so its next ones start afresh.
  if (isSame) await resetHead(worktree, from.tree);
  const events = isSame ? [] : await mergeIntoWorkspace(task, from, merged, { base: merged.base, branch });
  return {
    events: [...events, changePublishing({ pushing: null })],
    synced: { commit, tree: await treeOf(repository, commit) },
  };
}

/** Names who wrote the commits after `from`. */
export async function describeCommits({ repository }: Worktree, from: string, to: string): Promise<string> {
  const args = ["log", "--first-parent", "--no-show-signature", "--format=%an", `${from}..${to}`];
  const names = await git(repository, args);
  return names ? `Commits by ${listFiles([...new Set(names.split("\n"))], 5)}` : "Changes";
}
