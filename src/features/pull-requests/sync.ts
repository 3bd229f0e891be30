import { Refusal } from "../../core/errors.js";
import { BATON, type StateEvent, type TaskEvent } from "../../core/events.js";
import { queue, refuseIfRunning, withdraw } from "../../core/lifecycle.js";
import { type Ending, isIdle, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { stopTask } from "../../engine/worker/stop.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import { type Forge, ForgeError, type RemotePullRequest, returning } from "../../forges/forge.js";
import { git } from "../../workspace/git.js";
import { cleanUpWorkspace } from "../accept/cleanup.js";
import { type Memory, problemOf, type Remotes, remotesFor } from "./connection.js";
import { ask, changePublishing, changePullRequest, dueStep, hasNews, openPullRequestOf, setWarning } from "./flow.js";
import { type Observation, observe } from "./observe.js";
import { ciOf, isMergeable, type PullRequest, viewPullRequest } from "./state.js";

export const CI_START_MINUTES = 5;

const isSameValue = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** A quiet pull request must add nothing to the log. */
function changesTo(known: PullRequest, change: Partial<PullRequest>): TaskEvent[] {
  const changed = Object.entries(change).filter(
    ([field, value]) => !isSameValue(known[field as keyof PullRequest], value),
  );
  return changed.length > 0 ? [changePullRequest(Object.fromEntries(changed))] : [];
}

function record({ store }: App, task: Task, { change, baseFailures, comments }: Observation): TaskEvent[] {
  const known = task.pullRequest as PullRequest;
  const fresh = comments.filter(({ comment }) => !task.comments.some((it) => it.remote?.id === comment.remote?.id));
  const unverified = fresh.flatMap(({ comment, isUnverified }, at) =>
    isUnverified ? { ...comment, id: `c${task.comments.length + at + 1}` } : [],
  );
  const handled = [...known.handled, ...baseFailures];
  const events = [
    ...changesTo(known, { ...change, handled, baseFailures: [...known.baseFailures, ...baseFailures] }),
    ...fresh.map(({ comment }): StateEvent => ({ type: "comment.added", comment })),
  ];
  if (unverified.length === 0 || !isIdle(task)) return events;
  const question = {
    about: "access" as const,
    comments: unverified.map(({ id }) => id),
    details: unverified.map(({ author, text }) => `${author}: ${text}`).join("\n\n"),
  };
  const summary = "The forge would not say whether the author of a comment has write access";
  return [...events, ask(task, store.tasks.newRequestId(), summary, question)];
}

/** Questions that have been settled on the forge, as by a colleague's fix. */
function withdrawSettled(task: Task): TaskEvent[] {
  const isSettled = (about: string): boolean =>
    about === "unchanged"
      ? ciOf(task.pullRequest as PullRequest) === "passed" && !task.obstacle
      : (about === "rounds" || about === "budget") && !hasNews(task) && !task.failure;
  return task.requests.filter((it) => it.kind === "pull-request" && isSettled(it.about)).map(withdraw);
}

function startWhatFollows({ store }: App, task: Task, isRequested: boolean): TaskEvent[] {
  const mayRetry = isRequested || (task.publishing?.problem?.retryAt ?? 0) <= Date.now();
  if (!mayRetry || !isIdle(task) || !store.claims.isFree(task.id)) return [];
  const step = dueStep(task);
  if (step) return [queue(step)];
  // What the failed step was to act on has gone, as a comment does when it is dismissed.
  return task.publishing?.problem ? [changePublishing({ problem: null, failures: 0 })] : [];
}

function warningAtEnd(task: Task): string | null {
  const { id, pullRequest, checkpoint } = task;
  if (pullRequest?.state === "closed")
    return `Its pull request was closed on the forge. If it is opened again there, reopen the task and run: baton pr ${id} sync`;
  if (!viewPullRequest(task)?.unpushed) return null;
  return `Its last changes were never pushed, so they were not merged. They are kept at ${checkpoint?.ref}.`;
}

/** Stops whatever the task is doing, and ends it as the forge has. */
async function endTask({ app, signal }: CommandContext, id: number, remote: RemotePullRequest): Promise<void> {
  const { state, url, head, mergeCommit } = remote;
  const command = { app, signal, actor: BATON };
  await stopTask(command, id);
  await withTaskLock(command, { task: id, purpose: "clean-up", require: refuseIfRunning }, async (ctx) => {
    const { journal } = ctx;
    if (journal.task().ending) return;
    const ending: Ending =
      state === "merged" ? { how: "accepted", commit: mergeCommit ?? undefined, pullRequest: url } : { how: "closed" };
    journal.append(
      changePullRequest({ state, head: head.commit, problem: null, isPolled: false }),
      { type: "task.restored", state: { failure: null } },
      { type: "task.ended", ending },
    );
    await cleanUpWorkspace(ctx);
    journal.append(setWarning(warningAtEnd(journal.task())));
  });
}

/** A pull request that was closed may be open again, as its task is. */
export async function noticeReopening({ pullRequest }: Task, remotes: Remotes): Promise<TaskEvent[]> {
  if (pullRequest?.state !== "closed") return [];
  const { state } = await (await remotes.forgeOf(pullRequest)).read(pullRequest.number);
  if (state === "closed") return [];
  return [changePullRequest({ state, isPolled: state !== "merged" && remotes.isPolled }), setWarning(null)];
}

/** No job on a new commit may only mean that CI has yet to start. */
async function mayStillGetCi({ workspace }: Task, { head, hasCi }: PullRequest): Promise<boolean> {
  if (hasCi) return true;
  const { repository } = workspace as Worktree;
  const seconds = await git(repository, ["log", "-1", "--no-show-signature", "--format=%ct", head]);
  return Date.now() - Number(seconds) * 1000 < CI_START_MINUTES * 60_000;
}

/** Says whether the forge took the merge. A refusal means that its conditions do not hold yet. */
async function mergeIfDue({ store }: App, id: number, forge: Forge, remote: RemotePullRequest): Promise<boolean> {
  const task = store.tasks.get(id);
  const [view, pullRequest] = [viewPullRequest(task), task.pullRequest as PullRequest];
  const { number, head } = pullRequest;
  const isDue = view?.merging === "auto" && isMergeable(view) && !remote.isBlocked && isIdle(task) && !dueStep(task);
  const record = (change: Partial<PullRequest>): unknown =>
    store.tasks.update(id, BATON, (it) => changesTo(it.pullRequest as PullRequest, change));
  if (!isDue) {
    // Something else holds it up now, so the forge's earlier reason may no longer be true.
    if (pullRequest.refusal) record({ refusal: null });
    return false;
  }
  if (view.ci === "none" && (await mayStillGetCi(task, pullRequest))) return false;
  const outcome = await forge.merge(number, head).catch(returning("refused"));
  if (outcome === "merged") return true;
  record(outcome instanceof ForgeError ? { refusal: outcome.message } : { refusal: null, enqueued: head });
  return false;
}

export interface SyncOptions {
  memory?: Memory;
  /** The person has asked for it, so a step that failed is tried again at once. */
  isRequested?: boolean;
}

/** Reads the forge, and starts whatever follows. What goes wrong is put on the task, and nothing is lost by it. */
export async function syncPullRequest(command: CommandContext, id: number, options: SyncOptions = {}): Promise<void> {
  const { app, signal } = command;
  const { db, tasks } = app.store;
  const before = tasks.get(id);
  const known = openPullRequestOf(before);
  if (!known || before.ending || (known.problem?.retryAt ?? 0) > Date.now()) return;
  /** A push may have come in between, and what was read would then be of an older head. */
  const unlessOvertaken = (decide: (task: Task) => TaskEvent[]): Task =>
    tasks.update(id, BATON, (task) =>
      !task.ending && task.pullRequest?.synced.commit === known.synced.commit ? decide(task) : [],
    );
  try {
    const remotes = remotesFor(command, before, options.memory);
    const forge = await remotes.forgeOf(known);
    const remote = await forge.read(known.number);
    if (remote.state === "merged" || remote.state === "closed") return await endTask(command, id, remote);
    const observation = await observe(before, remotes, forge, remote);
    db.write(() => {
      unlessOvertaken((task) => record(app, task, observation));
      unlessOvertaken(withdrawSettled);
      unlessOvertaken((task) => startWhatFollows(app, task, options.isRequested === true));
    });
    if (await mergeIfDue(app, id, forge, remote)) await syncPullRequest(command, id, options);
  } catch (error) {
    if (!(error instanceof Refusal) || signal.aborted) throw error;
    unlessOvertaken((task) => changesTo(task.pullRequest as PullRequest, { problem: problemOf(app, error) }));
  }
}
