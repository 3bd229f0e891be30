import { describeFiles } from "../../core/commit-message.js";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { changedFiles } from "../../workspace/changes.js";
import { isAncestor } from "../../workspace/git.js";
import { treeOf } from "../../workspace/merge.js";
import { pushCommit } from "../../workspace/remote.js";
import { type Acceptance, withCommit } from "../accept/commit.js";
import { runPrePush } from "../accept/git-hooks.js";
import { describeCommits, fetchBase, fetchSource, includeCommit, mergeWithBranch, publishableFiles } from "./branch.js";
import type { Remotes } from "./connection.js";
import { composeReport, replaceReport } from "./description.js";
import { changePublishing, changePullRequest } from "./flow.js";
import { atHead, type PullRequest } from "./state.js";

/** Someone has pushed commits that clash with the task's own changes. */
export class BranchConflict extends Refusal {}

/** The pull request has been merged or closed since it was last read. */
export class PullRequestEnded extends Refusal {}

const givenMessage = ({ editedMessage, proposedMessage }: Task): string | undefined => editedMessage ?? proposedMessage;

/** Adds one commit to the pull request's branch, on top of whatever others have pushed. Says whether there was one to add. */
export async function pushToPullRequest(
  acceptance: Acceptance,
  remotes: Remotes,
  worktree: Worktree,
  message: string | undefined,
): Promise<boolean> {
  const { app, journal } = acceptance.ctx;
  const { repository } = worktree;
  const files = acceptance.files as Snapshot;
  const pullRequest = journal.task().pullRequest as PullRequest;
  const { number, synced, source: location } = pullRequest;
  const forge = await remotes.forgeOf(pullRequest);
  const { state, base: target } = await forge.read(number);
  if (state === "merged" || state === "closed")
    throw new PullRequestEnded(`Its pull request has been ${state}, so nothing was pushed.`);

  const base = { ...pullRequest.base, branch: target.branch };
  const [tip, baseTip] = [await fetchSource(remotes, pullRequest), await fetchBase(remotes, base)];
  const own = await publishableFiles(journal.task(), files, base, baseTip);
  const merged = await mergeWithBranch(journal.task(), own, { tip, baseTip });
  if (merged.conflicts.length > 0) {
    journal.append(changePullRequest(atHead(tip)));
    const paths = listFiles(merged.conflicts.map(({ path }) => path));
    const commits = await describeCommits(worktree, synced.commit, tip);
    throw new BranchConflict(
      `${commits} on its branch conflict with it in ${paths}. To have that resolved: baton rerun ${journal.task().id}`,
    );
  }

  async function record(commit: string, tree: string, ...more: TaskEvent[]): Promise<void> {
    const included = await includeCommit(journal.task(), files, { ...merged, tree }, { ...location, commit });
    const isNew = commit !== journal.task().pullRequest?.head;
    journal.append(
      ...included.events,
      changePullRequest({ ...(isNew && atHead(commit)), synced: included.synced }),
      ...more,
    );
  }

  const merges = (await isAncestor(repository, merged.base, tip)) ? undefined : merged.base;
  const tipTree = await treeOf(repository, tip);
  const addsNothing = (tree: string): boolean => !merges && tree === tipTree;
  if (addsNothing(merged.tree)) {
    const hadArrived = journal.task().publishing?.pushing?.commit === tip;
    await record(tip, merged.tree, ...(hadArrived ? [{ type: "pr.pushed" as const, commit: tip }] : []));
    return hadArrived;
  }

  const fallback = merges
    ? `Merge branch '${base.branch}'`
    : describeFiles(await changedFiles(repository, tip, merged.tree));
  const planned = { tree: merged.tree, parent: tip, merges, branch: location.branch, targetMoved: false };
  const described = { ...acceptance, message: message ?? givenMessage(journal.task()) ?? fallback };
  await withCommit(described, worktree, planned, async ({ commit, tree, checks }, hooks) => {
    // A formatter in the pre-commit hook can take the whole change back.
    if (addsNothing(tree)) return record(tip, tree);
    const source = await remotes.sourceOf(pullRequest);
    const remote = location.project ? source.remote : location.remote;
    await runPrePush(hooks, { ...source, remote, url: source.remote, commit, parent: tip, present: tip });
    await forge.cancelAutoMerge(number);
    journal.append(changePublishing({ pushing: { commit, checkpoint: files.commit } }));
    await pushCommit(remotes, { ...source, remote }, commit, tip);
    await record(commit, tree, { type: "pr.pushed", commit }, { type: "accept.checked", tree, checks });

    const { body } = await forge.read(number);
    const updated = replaceReport(body, composeReport(app, journal.task(), checks));
    if (updated !== body) await forge.setDescription(number, updated);
  });
  return journal.task().pullRequest?.synced.commit !== tip;
}
