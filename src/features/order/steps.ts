import { commitMessageOf } from "../../core/commit-message.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import { hasUnreadInput, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import { leadRun, type Step, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { ensureFiles, hasFiles, mergeIntoWorkspace, takeSnapshot } from "../../engine/files/snapshots.js";
import { followRename } from "../../engine/files/target.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { paragraphs } from "../../text/format.js";
import { describeConflicts } from "../../workspace/conflicts.js";
import { mergeTrees } from "../../workspace/merge.js";
import { Blocked } from "../accept/blocked.js";
import { checkOwnFiles } from "../accept/commit.js";
import { prepareAcceptance } from "../accept/prepare.js";
import { remotesFor } from "../pull-requests/connection.js";
import { changePublishing, changePullRequest, openPullRequestOf } from "../pull-requests/flow.js";
import { branchAfter, commitOfResult } from "./base.js";
import { changeOrder, dependenciesOf, hasLanded, type Order, startStep } from "./flow.js";
import { blockersOf, resultOf } from "./wake.js";

const RESULT_CHARS = 3000;

function describeResult(task: Task): string {
  const files = [...new Set(task.runs.flatMap(({ changedFiles, aside }) => (aside ? [] : changedFiles)))];
  const result = leadRun(task)?.result;
  return paragraphs(
    `Task ${task.id} came before this one, and ${hasLanded(task) ? "has landed" : "your files include its change"}: ${commitMessageOf(task)}`,
    files.length > 0 && `It changed ${listFiles(files)}.`,
    result && `Its agent reported:\n${Buffer.from(result.slice(0, RESULT_CHARS))}`,
  );
}

/** Puts the task on the files that its dependencies have left, and tells it what they did. */
export async function start(ctx: StepContext): Promise<StepResult> {
  const { app, journal } = ctx;
  const order = journal.task().order as Order;
  // A stacked task has the branch's name from the one below, so it may be older than the task itself.
  await followRename(journal, order.on ? app.store.tasks.find(order.on)?.createdAt : undefined);
  const task = journal.task();
  const { workspace } = task;
  const waitingFor = blockersOf(app.store, order);
  if (waitingFor.length > 0) return () => [changeOrder({ waitingFor }), queue(startStep({ waitingFor }))];

  const earlier = dependenciesOf(order).flatMap((id) => app.store.tasks.find(id) ?? []);
  const base = earlier.find((it) => it.id === order.on && !hasLanded(it));
  const events: TaskEvent[] = [];
  if (workspace.kind === "worktree") {
    const change = base ? { base: await commitOfResult(base, workspace) } : await branchAfter(ctx, earlier);
    // The person may have gone into its worktree while it waited.
    if (hasFiles(task)) events.push(...(await moveOnto(task, change.base, "the tasks before it")));
    events.push({ type: "workspace.changed", change });
  }
  journal.append(
    ...events,
    ...earlier.map((it): TaskEvent => ({ type: "fact.recorded", text: describeResult(it) })),
    changeOrder({ first: null, waitingFor: [], on: base?.id ?? null, followed: base && resultOf(base) }),
    queue(order.first as Step),
  );
  return () => [];
}

async function moveOnto(task: Task, base: string, name: string): Promise<TaskEvent[]> {
  const worktree = task.workspace as Worktree;
  const files = await takeSnapshot(worktree, `before-${base.slice(0, 12)}`);
  const merged = await mergeTrees(worktree.repository, files.base ?? worktree.base, files.tree, base);
  const conflicts = merged.conflicts.map(({ path }) => path);
  const events = await mergeIntoWorkspace(task, files, merged, { base, branch: name });
  return conflicts.length > 0 ? [...events, { type: "fact.recorded", text: describeConflicts(conflicts) }] : events;
}

/** Its pull request was against the other task's branch, which is of no use once that has ended. */
async function retargetPullRequest(ctx: StepContext, ended: Task): Promise<void> {
  const task = ctx.journal.task();
  const [own, other] = [openPullRequestOf(task), ended.pullRequest];
  if (!own || !other || own.base.branch !== other.source.branch) return;
  await (await remotesFor(ctx, task).forgeOf(own)).setBase(own.number, other.base.branch);
  ctx.journal.append(changePullRequest({ base: other.base }));
}

/** Moves the task's change onto the newer result of the task that it is stacked on, or onto the branch once that has ended. */
export async function restack(ctx: StepContext): Promise<StepResult> {
  const { app, journal } = ctx;
  const { restack: id, on } = journal.task().order as Order;
  const other = id ? app.store.tasks.find(id) : undefined;
  const followed = other && resultOf(other);
  // It is at work again, and will wake this task when it has finished.
  if (!other || (on !== null && !followed)) return () => [changeOrder({ restack: null }), STEP_DROPPED];

  await ensureFiles(journal);
  await followRename(journal);
  if (on === null) await retargetPullRequest(ctx, other);
  const task = journal.task();
  const change =
    on === null ? await branchAfter(ctx, [other]) : { base: await commitOfResult(other, task.workspace as Worktree) };
  const news = on !== null ? "has changed" : hasLanded(other) ? "has landed" : "was given up";
  const text = `Task ${id}, which this one was built on, ${news}. Baton has moved your change accordingly.`;
  const isPublished = openPullRequestOf(task) || task.publishing?.whenChecked;
  journal.append(
    { type: "fact.recorded", text },
    ...(await moveOnto(task, change.base, `task ${id}`)),
    { type: "workspace.changed", change },
    ...(isPublished ? [changePublishing({ isDue: true, problem: null })] : []),
  );
  // The other task may have moved on again meanwhile, and the mark must then stay.
  const settled = ({ order }: Task): TaskEvent => changeOrder({ followed, restack: order?.on === on ? null : id });
  if (journal.task().conflicts.length > 0) return (it) => [settled(it), queue({ role: "repair" })];
  try {
    await checkOwnFiles((await prepareAcceptance(ctx, { unattended: true })).acceptance);
    return (it) => [settled(it), hasUnreadInput(it) ? queue({ role: "work" }) : STEP_DROPPED];
  } catch (error) {
    if (!(error instanceof Blocked)) throw error;
    return (it) => [settled(it), { type: "accept.blocked", obstacle: error.obstacle }, queue({ role: "repair" })];
  }
}
