import { describeFiles } from "../../core/commit-message.js";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import { type Ending, leadRun, type Snapshot, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { type Forge, ignoring, type RemoteComment } from "../../forges/forge.js";
import { paragraphs } from "../../text/format.js";
import { changedFiles } from "../../workspace/changes.js";
import { isAncestor } from "../../workspace/git.js";
import { treeOf } from "../../workspace/merge.js";
import { pushCommit } from "../../workspace/remote.js";
import { withAcceptance } from "../accept/accept.js";
import { type Acceptance, withCommit } from "../accept/commit.js";
import { runPrePush } from "../accept/git-hooks.js";
import type { AcceptOptions, Prepared } from "../accept/prepare.js";
import { type Comment, changeComment, withStatus } from "../comments/flow.js";
import { describeCommits, fetchBase, fetchSource, includeCommit, mergeWithBranch, publishableFiles } from "./branch.js";
import { type Remotes, rememberTokens, remotesFor } from "./connection.js";
import { composeReport, forPosting, markFor, replaceReport, signatureOf } from "./description.js";
import { type Pushed, pushNewBranch } from "./first-push.js";
import { changePublishing, changePullRequest, openPullRequestOf, setWarning } from "./flow.js";
import { atHead, type PullRequest } from "./state.js";
import { noticeReopening } from "./sync.js";

export const PUBLISHED: TaskEvent = changePublishing({ isDue: false, problem: null, failures: 0 });

/** Someone has pushed commits that clash with the task's own changes. */
export class BranchConflict extends Refusal {}

/** The pull request has been merged or closed since it was last read. */
export class PullRequestEnded extends Refusal {}

/** Adds one commit to the pull request's branch, on top of whatever others have pushed. Says whether there was one to add. */
async function pushToPullRequest(
  acceptance: Acceptance,
  remotes: Remotes,
  worktree: Worktree,
  message: string | undefined,
): Promise<boolean> {
  const { app, journal } = acceptance.ctx;
  const { repository } = worktree;
  const files = acceptance.files as Snapshot;
  const pullRequest = journal.task().pullRequest as PullRequest;
  const { number, source: location } = pullRequest;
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
    const commits = await describeCommits(worktree, pullRequest.synced.commit, tip);
    throw new BranchConflict(
      `${commits} on its branch conflict with it in ${paths}. To have that resolved: baton rerun ${journal.task().id}`,
    );
  }

  async function record(commit: string, tree: string, ...more: TaskEvent[]): Promise<void> {
    const { events, synced } = await includeCommit(journal.task(), files, { ...merged, tree }, { ...location, commit });
    const isNew = commit !== journal.task().pullRequest?.head;
    journal.append(...events, changePullRequest({ ...(isNew && atHead(commit)), synced }), ...more);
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
  const { editedMessage, proposedMessage } = journal.task();
  const described = { ...acceptance, message: message ?? editedMessage ?? proposedMessage ?? fallback };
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

/** A forge may refuse a reply in a thread, as it does while the user has an unfinished review there. */
async function postReply(forge: Forge, number: number, to: RemoteComment, text: string): Promise<void> {
  const linked = paragraphs(`In reply to ${to.url}`, text);
  const unlessRefused = ignoring(400, 404, 422);
  const isPosted = await forge.reply(number, to, to.place ? text : linked).then(() => true, unlessRefused);
  if (!isPosted) await forge.reply(number, {}, linked).catch(unlessRefused);
}

export const unanswered = (task: Task): Comment[] =>
  withStatus(task, "sent").filter(({ remote }) => remote && !remote.isAnswered);

/** Tells each reviewer what was done. A disagreement is left for the person to decide on. */
async function postReplies({ app, journal }: StepContext, remotes: Remotes): Promise<void> {
  const task = journal.task();
  const run = leadRun(task);
  const due = unanswered(task).filter(({ reply }) => reply?.kind !== "disagree");
  if (due.length === 0 || run?.outcome !== "succeeded") return;
  const pullRequest = task.pullRequest as PullRequest;
  const { number } = pullRequest;
  const forge = await remotes.forgeOf(pullRequest);
  const { comments: posted } = await forge.discussion(number);

  for (const comment of due) {
    const { id, reply } = comment;
    const remote = comment.remote as NonNullable<Comment["remote"]>;
    const mark = markFor(`${(task.workspace as Worktree).key} ${id} ${run.number} to ${remote.id}`);
    const text = paragraphs(
      forPosting(app, reply?.text ?? run.result ?? ""),
      reply?.kind !== "answer" && (remote.pushed ? `Pushed in ${remote.pushed}.` : "Nothing was changed."),
      signatureOf(run.agent),
      mark,
    );
    // It may have been deleted meanwhile.
    const to = posted.find((it) => it.id === remote.id);
    if (to && !posted.some((it) => it.text.includes(mark))) await postReply(forge, number, to, text);
    if (reply?.kind === "done" && remote.pushed && remote.thread)
      await forge.resolve?.(number, remote.thread).catch(ignoring(0, 400, 403, 404));
    journal.append(changeComment(comment, { remote: { ...remote, isAnswered: true } }));
  }
}

/** Pushes the change, and opens its pull request or brings that up to date. */
export async function publish(
  { acceptance, change }: Prepared,
  remotes: Remotes,
  { draft = false, message }: { draft?: boolean; message?: string },
): Promise<Pushed> {
  const { ctx, candidate } = acceptance;
  if (!change) throw new Refusal("It has no files yet.");
  ctx.journal.append(...(await noticeReopening(ctx.journal.task(), remotes)));
  if (!openPullRequestOf(ctx.journal.task())) return pushNewBranch(acceptance, remotes, change.worktree, draft);
  if (candidate) throw new Refusal("Its pull request has another candidate's change. Rewind to this one first.");
  const isNew = await pushToPullRequest(acceptance, remotes, change.worktree, message);
  await postReplies(ctx, remotes);
  const { synced, url } = ctx.journal.task().pullRequest as PullRequest;
  return { commit: synced.commit, url, isNew };
}

export function describeUnknownForge({ url }: Pushed): TaskEvent {
  const text = `It is pushed: ${url}\nBaton does not know this forge, so it can't follow a pull request there. To change that, add it to the setting "forges".`;
  return setWarning(text);
}

/** These options only count when a pull request is opened, and must not seem to have worked later. */
function refuseToAlter(task: Task, target: Worktree["target"] | undefined, draft: boolean | undefined): void {
  const { state, base, url } = openPullRequestOf(task) ?? {};
  if (base && target && target !== base.branch)
    throw new Refusal(`Its pull request is open against ${base.branch}. Change that there, and Baton follows: ${url}`);
  if (draft && state === "open") throw new Refusal(`Its pull request is no draft. Make it one there: ${url}`);
}

/** What `baton pr` and `accept --pr` do. */
export function openPullRequest(
  command: CommandContext,
  id: number,
  options: AcceptOptions & { draft?: boolean },
): Promise<Pushed> {
  return withAcceptance(command, id, { ...options, pr: true }, async (prepared) => {
    const { ctx, forced, noVerify } = prepared.acceptance;
    const { journal } = ctx;
    refuseToAlter(journal.task(), options.onto && prepared.change?.worktree.target, options.draft);
    rememberTokens(command, journal.task());
    const pushed = await publish(prepared, remotesFor({ ...command, signal: ctx.signal }, journal.task()), options);
    journal.append(PUBLISHED, changePublishing({ noVerify }));
    const ending: Ending = { how: "accepted", commit: pushed.commit, pullRequest: pushed.url, forced };
    if (!options.staysOpen) journal.append({ type: "task.ended", ending });
    else if (!openPullRequestOf(journal.task())) journal.append(describeUnknownForge(pushed));
    else journal.append({ type: "task.restored", state: { failure: null } });
    return pushed;
  });
}
