import { Refusal, TaskRefusal, UsageError } from "../../core/errors.js";
import { traitsOf } from "../../core/flow.js";
import { listFiles } from "../../core/format.js";
import { refuseIfDone, refuseIfRunning } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { withRecovery } from "../../engine/worker/recovery.js";
import { schedule } from "../../engine/worker/scheduler.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import { resolveRevision } from "../../workspace/git.js";
import { mergeTrees } from "../../workspace/merge.js";
import { targetOf } from "../../workspace/target.js";
import { adoptCandidate } from "../race/winner.js";
import { Blocked, recordObstacle } from "./blocked.js";
import { moveBranch } from "./branch-update.js";
import { cleanUpWorkspace } from "./cleanup.js";
import { type Acceptance, checkOwnFiles, withCommit } from "./commit.js";
import { type LandedPart, markAsPart } from "./part.js";
import { type AcceptOptions, type Change, candidateFor, type Prepared, prepareAcceptance } from "./prepare.js";

export function requireAcceptable(task: Task): void {
  refuseIfDone(task);
  if (task.next?.turn) throw new TaskRefusal(task.id, `is in the landing queue. To take it out: baton stop ${task.id}`);
  if (task.requests.length > 0) throw new Refusal(`It waits for your answer. See: baton open ${task.id}`);
  refuseIfRunning(task);
}

/** Baton's own short steps, such as following a task that has just landed, are no reason to refuse the person. */
export async function waitForUpkeep({ app, signal }: CommandContext, id: number): Promise<void> {
  function isOver(): boolean {
    const { next } = app.store.tasks.get(id);
    return !next || !traitsOf(next.role).noAgent || Boolean(next.isHeld || next.turn || next.notBefore);
  }
  if (isOver()) return;
  schedule(app);
  await withRecovery(app, () => app.store.db.changes.until(isOver, signal));
}

/** Holds the task while `deliver` puts its change somewhere, and clears up if that has ended it. */
export async function withAcceptance<T>(
  command: CommandContext,
  id: number,
  options: AcceptOptions,
  deliver: (prepared: Prepared) => Promise<T>,
): Promise<T> {
  await waitForUpkeep(command, id);
  const { workspace } = command.app.store.tasks.get(id);
  const lease = workspace.kind === "worktree" && !options.pr ? workspace.repository.commonDir : undefined;
  const lock = { task: id, purpose: "accept", lease, require: requireAcceptable } as const;
  try {
    return await withTaskLock(command, lock, async (ctx) => {
      const candidate = candidateFor(ctx.journal.task(), options);
      const result = await prepareAcceptance(ctx, options)
        .then(deliver)
        .catch(async (error) => {
          throw error instanceof Blocked ? await recordObstacle(ctx, error, { ...options, candidate }) : error;
        });
      if (ctx.journal.task().ending) await cleanUpWorkspace(ctx);
      return result;
    });
  } catch (error) {
    if (!(error instanceof Refusal) || error instanceof UsageError || error instanceof TaskRefusal) throw error;
    const verb = options.staysOpen ? "pushed" : "accepted";
    throw new TaskRefusal(id, `can't be ${verb}. ${error.message}`, { cause: error });
  }
}

/** Returns what landed if that was only a part, and the task is still open. */
export function acceptTask(
  command: CommandContext,
  id: number,
  options: AcceptOptions,
): Promise<LandedPart | undefined> {
  return withAcceptance(command, id, options, ({ acceptance, change }) =>
    change ? acceptOnBranch(acceptance, change) : acceptWithoutCommit(acceptance),
  );
}

export async function acceptWithoutCommit(acceptance: Acceptance): Promise<undefined> {
  const { ctx, forced, candidate } = acceptance;
  if (candidate) await adoptCandidate(ctx.journal, candidate);
  else await checkOwnFiles(acceptance);
  ctx.journal.append({ type: "task.ended", ending: { how: "accepted", forced } });
}

async function acceptOnBranch(acceptance: Acceptance, change: Change): Promise<LandedPart | undefined> {
  const { worktree, tree: files } = change;
  const { ctx, forced, candidate, part } = acceptance;
  const { repository, base } = worktree;
  const isSame = async (tree: string, commit: string): Promise<boolean> =>
    tree === (await resolveRevision(repository, `${commit}^{tree}`));
  if (await isSame(files, base)) return acceptWithoutCommit(acceptance);
  const { branch, from, tip } = await targetOf(worktree);
  const { tree, conflicts } = await mergeTrees(repository, base, tip, files);
  if (conflicts.length > 0) {
    const paths = conflicts.map(({ path }) => path);
    const cause = `The change conflicts with ${branch} in ${listFiles(paths)}.`;
    const isOwnTarget = branch === (ctx.journal.task().workspace as Worktree).target;
    throw new Blocked({ targetMoved: true, conflicts: paths }, isOwnTarget ? undefined : cause);
  }
  if (await isSame(tree, tip)) {
    if (part) throw new Refusal(`${branch} already has its change to ${listFiles(part.files)}.`);
    return acceptWithoutCommit(acceptance);
  }

  const adopt = candidate ? (): Promise<void> => adoptCandidate(ctx.journal, candidate) : undefined;
  const planned = { tree, parent: tip, branch, targetMoved: tree !== files };
  return withCommit(acceptance, worktree, planned, async ({ commit }) => {
    if (part) await markAsPart(worktree, part, commit);
    await moveBranch(ctx, worktree, { branch, from, commit, forced }, adopt);
    return part && { branch, commit, files: part.files, forced };
  });
}
