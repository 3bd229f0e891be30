import type { Configuration } from "../../config/load.js";
import { commitMessageOf } from "../../core/commit-message.js";
import { Refusal, UsageError } from "../../core/errors.js";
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
import { followRename } from "../../engine/files/target.js";
import { openSandbox } from "../../engine/gate/sandbox.js";
import { followCommitMessage } from "../../engine/run/commit-message.js";
import { openHooks } from "../../engine/run/hooks.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import { changedFiles } from "../../workspace/changes.js";
import { findConflicts } from "../../workspace/conflicts.js";
import { resolveRevision } from "../../workspace/git.js";
import { mergeTrees } from "../../workspace/merge.js";
import { requireCommittedSubmodules } from "../../workspace/submodule-update.js";
import { retarget, targetOf } from "../../workspace/target.js";
import { adoptCandidate, candidateOf } from "../rewind/rewind.js";
import { Blocked, nextSteps } from "./blocked.js";
import { moveBranch } from "./branch-update.js";
import { cleanUpWorkspace } from "./cleanup.js";
import { type Acceptance, blockIfLeaking, checkOwnFiles, withCommit } from "./commit.js";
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
}

function requireAcceptable(task: Task): void {
  refuseIfDone(task);
  if (task.requests.length > 0) throw new Refusal(`It waits for your answer. See: baton open ${task.id}`);
  refuseIfRunning(task);
}

export async function acceptTask(command: CommandContext, id: number, options: AcceptOptions): Promise<void> {
  const { workspace } = command.app.store.tasks.get(id);
  const lease = workspace.kind === "worktree" ? workspace.repository.commonDir : undefined;
  try {
    await withTaskLock(command, { task: id, purpose: "accept", lease, require: requireAcceptable }, async (ctx) => {
      const { race } = ctx.journal.task();
      const candidate = options.run === race?.winner ? undefined : options.run;
      await accept(ctx, options, candidate).catch((error) => {
        if (!(error instanceof Blocked)) throw error;
        const obstacle = { ...error.obstacle, onto: options.onto };
        if (candidate === undefined) ctx.journal.append({ type: "accept.blocked", obstacle });
        throw new Refusal(`${error.message}\nNothing was changed. ${nextSteps(id, obstacle, candidate)}`);
      });
      await cleanUpWorkspace(ctx);
    });
  } catch (error) {
    if (!(error instanceof Refusal) || error instanceof UsageError || error.message.startsWith(`Task ${id} `))
      throw error;
    throw new Refusal(`Task ${id} can't be accepted. ${error.message}`);
  }
}

async function accept(ctx: StepContext, options: AcceptOptions, candidate: number | undefined): Promise<void> {
  const { journal } = ctx;
  const chosen = options.run === undefined ? undefined : candidateOf(journal.task(), options.run);
  if (!chosen && journal.task().race?.winner === null)
    throw new Refusal("Its race has no winner. Pick a candidate with --run N.");
  if ((options.pr || options.onto) && journal.task().workspace.kind !== "worktree")
    throw new Refusal("It ran in place, so it has no branch to land or to open a pull request from.");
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
  const acceptance: Acceptance = {
    ...{ ctx, settings, files, candidate, forced },
    sandbox: await openSandbox(ctx, settings),
    checks: forced ? [] : checks,
    noVerify: options.noVerify === true,
    message: options.message ?? commitMessageOf(candidate ? { ...task, proposedMessage: chosen?.commitMessage } : task),
  };
  const { workspace } = task;
  if (files && workspace.kind !== "folder")
    await blockIfLeaking(ctx, workspace.repository, files.base ?? baseline(task) ?? files.tree, files.tree);
  if (workspace.kind !== "worktree" || !files) return acceptWithoutCommit(acceptance);

  const onto = options.onto && (await retarget(workspace, options.onto));
  const worktree = { ...workspace, base: files.base ?? workspace.base, ...onto };
  const conflicts = await findConflicts(worktree, files.tree);
  if (conflicts.message) throw new Blocked({ conflicts: conflicts.files }, conflicts.message);
  await requireCommittedSubmodules(worktree, files.tree, { published: options.pr === true });
  await runOwnPreCommitHook(acceptance, configuration, files);
  return (options.pr ? acceptAsPullRequest : acceptOnBranch)(acceptance, worktree, files.tree);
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
  { ctx, settings, message, candidate }: Acceptance,
  configuration: Configuration,
  files: Snapshot,
): Promise<void> {
  if (!configuration.hooks.some(({ event }) => event === "pre-commit")) return;
  const { journal, signal } = ctx;
  const objection = await withReadyCheckout(ctx, settings, { purpose: "merged" }, async (checkOut) => {
    const place = candidate ? await checkOut(files.tree, files.base) : undefined;
    return openHooks(ctx, configuration, signal, undefined, place)("pre-commit", { message });
  });
  if (!candidate) await revertLeftovers(ctx, journal.task().workspace, files, "the pre-commit hook");
  if (objection) throw new Refusal(objection);
}

async function acceptWithoutCommit(acceptance: Acceptance): Promise<void> {
  const { ctx, forced, candidate } = acceptance;
  if (candidate) await adoptCandidate(ctx.journal, candidate);
  else await checkOwnFiles(acceptance);
  ctx.journal.append({ type: "task.ended", ending: { how: "accepted", forced } });
}

async function acceptOnBranch(acceptance: Acceptance, worktree: Worktree, files: string): Promise<void> {
  const { ctx, forced, candidate } = acceptance;
  const { repository, base } = worktree;
  const isSame = async (tree: string, commit: string): Promise<boolean> =>
    tree === (await resolveRevision(repository, `${commit}^{tree}`));
  if (await isSame(files, base)) return acceptWithoutCommit(acceptance);
  const { branch, from, tip } = await targetOf(worktree);
  const { tree, conflicts } = await mergeTrees(repository, base, files, tip);
  if (conflicts.length > 0) throw new Blocked({ targetMoved: true, conflicts: conflicts.map(({ path }) => path) });
  if (await isSame(tree, tip)) return acceptWithoutCommit(acceptance);

  const adopt = candidate ? (): Promise<void> => adoptCandidate(ctx.journal, candidate) : undefined;
  await withCommit(acceptance, worktree, { tree, parent: tip, branch, targetMoved: tree !== files }, ({ commit }) =>
    moveBranch(ctx, worktree, { branch, from, commit, forced }, adopt),
  );
}
