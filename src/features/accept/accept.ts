import type { Configuration } from "../../config/load.js";
import { commitMessageOf, describeFiles } from "../../core/commit-message.js";
import { Refusal, TaskRefusal, UsageError } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import { refuseIfDone, refuseIfRunning } from "../../core/lifecycle.js";
import { baseline, type Snapshot, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { revertLeftovers } from "../../engine/checks/checks.js";
import { checksOf, configurationFor, trustWarning } from "../../engine/configuration.js";
import { commitWarnings } from "../../engine/files/commit-warnings.js";
import { withReadyCheckout } from "../../engine/files/scratch-checkout.js";
import {
  checkEditsIn,
  ensureFiles,
  gitWorkspaceOf,
  readTaskFiles,
  takeSnapshot,
} from "../../engine/files/snapshots.js";
import { changeTarget, followRename } from "../../engine/files/target.js";
import { followCommitMessage } from "../../engine/run/commit-message.js";
import { openHooks } from "../../engine/run/hooks.js";
import { openSandbox } from "../../engine/sandbox/sandbox.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import { changedFiles } from "../../workspace/changes.js";
import { findConflicts } from "../../workspace/conflicts.js";
import { resolveRevision } from "../../workspace/git.js";
import { mergeTrees } from "../../workspace/merge.js";
import { requireCommittedSubmodules } from "../../workspace/submodule-update.js";
import { retarget, targetOf } from "../../workspace/target.js";
import { adoptCandidate, candidateOf } from "../race/winner.js";
import { type Attempt, Blocked, failsAsPart, nextSteps } from "./blocked.js";
import { moveBranch } from "./branch-update.js";
import { cleanUpWorkspace } from "./cleanup.js";
import { type Acceptance, blockIfLeaking, checkOwnFiles, withCommit } from "./commit.js";
import { type LandedPart, markAsPart, selectPart } from "./part.js";
import { acceptAsPullRequest } from "./pull-request.js";
import { lastShownTree } from "./shown-tree.js";

export interface AcceptOptions {
  message?: string;
  pr?: boolean;
  force?: boolean;
  /** Skips the user's git hooks. */
  noVerify?: boolean;
  /** A candidate of its race, in place of the winner. */
  run?: number;
  /** The branch to land on, in place of the one that it started from. */
  onto?: string;
  /** The files that the person saw. */
  tree?: string;
  /** Only these files and folders land, and the task keeps the rest. They are relative to the root. */
  paths?: string[];
}

function requireAcceptable(task: Task): void {
  refuseIfDone(task);
  if (task.requests.length > 0) throw new Refusal(`It waits for your answer. See: baton open ${task.id}`);
  refuseIfRunning(task);
}

/** Returns what landed if that was only a part, and the task is still open. */
export async function acceptTask(
  command: CommandContext,
  id: number,
  options: AcceptOptions,
): Promise<LandedPart | undefined> {
  const { workspace } = command.app.store.tasks.get(id);
  const lease = workspace.kind === "worktree" ? workspace.repository.commonDir : undefined;
  try {
    return await withTaskLock(
      command,
      { task: id, purpose: "accept", lease, require: requireAcceptable },
      async (ctx) => {
        const { race } = ctx.journal.task();
        const candidate = options.run === race?.winner ? undefined : options.run;
        const part = await accept(ctx, options, candidate).catch(async (error) => {
          throw error instanceof Blocked ? await recordObstacle(ctx, error, { ...options, candidate }) : error;
        });
        if (!part) await cleanUpWorkspace(ctx);
        return part;
      },
    );
  } catch (error) {
    if (!(error instanceof Refusal) || error instanceof UsageError || error instanceof TaskRefusal) throw error;
    throw new TaskRefusal(id, `can't be accepted. ${error.message}`);
  }
}

/** Keeps the obstacle for the next run. To resolve one with another branch, that branch must be the task's target. */
async function recordObstacle(
  { journal }: StepContext,
  { obstacle, message }: Blocked,
  attempt: Attempt,
): Promise<Refusal> {
  const { candidate, onto } = attempt;
  const isForAgent = candidate === undefined && !failsAsPart(obstacle, attempt);
  const retargeted = isForAgent && onto && obstacle.targetMoved && (await changeTarget(journal, onto));
  if (isForAgent) journal.append({ type: "accept.blocked", obstacle });
  const outcome = retargeted ? `Nothing has landed. ${retargeted}\n` : "Nothing was changed. ";
  return new Refusal(`${message}\n${outcome}${nextSteps(journal.task().id, obstacle, attempt)}`);
}

async function accept(
  ctx: StepContext,
  options: AcceptOptions,
  candidate: number | undefined,
): Promise<LandedPart | undefined> {
  const { journal } = ctx;
  const chosen = options.run === undefined ? undefined : candidateOf(journal.task(), options.run);
  if (!chosen && journal.task().race?.winner === null)
    throw new Refusal("Its race has no winner. Pick a candidate with --run N.");
  if ((options.pr || options.onto) && journal.task().workspace.kind !== "worktree")
    throw new Refusal("It ran in place, so it has no branch to land or to open a pull request from.");
  const { paths = [] } = options;
  if (paths.length > 0 && (options.pr || candidate || journal.task().workspace.kind !== "worktree"))
    throw new UsageError("Paths can't be given with --pr or --run, or for a task that ran in place.");
  const configuration = configurationFor(ctx.app, journal.task());
  journal.update((it) => trustWarning(it, configuration));

  await ensureFiles(journal);
  await followRename(journal);
  await followCommitMessage(journal);
  const files = chosen && candidate ? chosen.after : await snapshotOwnFiles(ctx);
  const task = journal.task();
  await refuseIfStale(task, files, options.tree ?? chosen?.after.tree ?? lastShownTree(ctx.app, task));

  const { settings } = configuration;
  const checks = checksOf(task, configuration);
  const forced = options.force === true && checks.length > 0;
  const part = files && paths.length > 0 ? await selectPart(task, files, paths) : undefined;
  const acceptance: Acceptance = {
    ...{ ctx, settings, files, candidate, part, forced },
    sandbox: await openSandbox(ctx, settings),
    checks: forced ? [] : checks,
    noVerify: options.noVerify === true,
    message:
      options.message ??
      (part && describeFiles(part.files)) ??
      commitMessageOf(candidate ? { ...task, proposedMessage: chosen?.commitMessage } : task),
  };
  const { workspace } = task;
  if (files && workspace.kind !== "folder")
    await blockIfLeaking(ctx, workspace.repository, files.base ?? baseline(task) ?? files.tree, (part ?? files).tree);
  if (workspace.kind !== "worktree" || !files) return acceptWithoutCommit(acceptance);

  const { tree } = part ?? files;
  const onto = options.onto && (await retarget(workspace, options.onto));
  const worktree = { ...workspace, base: files.base ?? workspace.base, ...onto };
  const conflicts = await findConflicts(worktree, files.tree);
  if (conflicts.message) throw new Blocked({ conflicts: conflicts.files }, conflicts.message);
  await requireCommittedSubmodules(worktree, tree, { published: options.pr === true });
  await runOwnPreCommitHook(acceptance, configuration, files);
  if (!options.pr) return acceptOnBranch(acceptance, worktree, tree);
  await acceptAsPullRequest(acceptance, worktree, tree);
  return undefined;
}

async function snapshotOwnFiles({ journal }: StepContext): Promise<Snapshot | null> {
  const task = journal.task();
  if (task.workspace.kind === "folder") return null;
  const files = await readTaskFiles(task);
  const checkpoint = await takeSnapshot(task.workspace, "offered", files);
  const checkEdits = checkpoint.tree === task.checkpoint?.tree ? undefined : await checkEditsIn(task, checkpoint);
  journal.append({ type: "workspace.kept", checkpoint, checkEdits }, ...(await commitWarnings(task, checkpoint)));
  return checkpoint;
}

/** The one guard for every surface: what lands is what the person saw. */
async function refuseIfStale(task: Task, files: Snapshot | null, seen: string | undefined): Promise<void> {
  if (seen === undefined || files?.tree.startsWith(seen)) return;
  const { repository } = gitWorkspaceOf(task);
  const known = await resolveRevision(repository, `${seen}^{tree}`);
  const changed = known && files ? await changedFiles(repository, known, files.tree) : [];
  const which = changed.length > 0 ? ` (${listFiles(changed, 5)})` : "";
  throw new Refusal(
    `The files have changed since you saw them${which}. Nothing was changed. Look again: baton diff ${task.id}`,
  );
}

/** Baton's hook of that name, as opposed to git's. */
async function runOwnPreCommitHook(
  { ctx, settings, message, candidate, part }: Acceptance,
  configuration: Configuration,
  files: Snapshot,
): Promise<void> {
  if (!configuration.hooks.some(({ event }) => event === "pre-commit")) return;
  const { journal, signal } = ctx;
  const objection = await withReadyCheckout(ctx, settings, { purpose: "merged" }, async (checkOut) => {
    const place = candidate || part ? await checkOut((part ?? files).tree, files.base) : undefined;
    return openHooks(ctx, configuration, signal, undefined, place)("pre-commit", { message });
  });
  if (!candidate && !part) await revertLeftovers(ctx, journal.task().workspace, files, "the pre-commit hook");
  if (objection) throw new Refusal(objection);
}

async function acceptWithoutCommit(acceptance: Acceptance): Promise<undefined> {
  const { ctx, forced, candidate } = acceptance;
  if (candidate) await adoptCandidate(ctx.journal, candidate);
  else await checkOwnFiles(acceptance);
  ctx.journal.append({ type: "task.ended", ending: { how: "accepted", forced } });
}

async function acceptOnBranch(
  acceptance: Acceptance,
  worktree: Worktree,
  files: string,
): Promise<LandedPart | undefined> {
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
  let landed: LandedPart | undefined;
  await withCommit(
    acceptance,
    worktree,
    { tree, parent: tip, branch, targetMoved: tree !== files },
    async ({ commit }) => {
      if (part) await markAsPart(worktree, part, commit);
      await moveBranch(ctx, worktree, { branch, from, commit, forced }, adopt);
      landed = part && { branch, commit, files: part.files, forced };
    },
  );
  return landed;
}
