import type { Configuration } from "../../config/load.js";
import { commitMessageOf, describeFiles } from "../../core/commit-message.js";
import { Refusal, UsageError } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import { baseline, type Snapshot, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { revertLeftovers } from "../../engine/checks/checks.js";
import { checksOf, configurationFor, trustWarning } from "../../engine/configuration.js";
import { commitWarnings } from "../../engine/files/commit-warnings.js";
import { withReadyCheckout } from "../../engine/files/setup.js";
import {
  checkEditsIn,
  ensureFiles,
  gitWorkspaceOf,
  readTaskFiles,
  takeSnapshot,
} from "../../engine/files/snapshots.js";
import { followRename } from "../../engine/files/target.js";
import { followCommitMessage } from "../../engine/run/commit-message.js";
import { openHooks } from "../../engine/run/hooks.js";
import { openSandbox } from "../../engine/sandbox/sandbox.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { changedFiles } from "../../workspace/changes.js";
import { findConflicts } from "../../workspace/conflicts.js";
import { resolveRevision } from "../../workspace/git.js";
import { requireCommittedSubmodules } from "../../workspace/submodules.js";
import { retarget } from "../../workspace/target.js";
import { candidateOf } from "../race/winner.js";
import { Blocked } from "./blocked.js";
import { type Acceptance, blockIfLeaking } from "./commit.js";
import { selectPart } from "./part.js";
import { lastShownTree } from "./shown-tree.js";

export interface AcceptOptions {
  message?: string;
  pr?: boolean;
  /** With `pr`: the task lives on with its pull request. */
  staysOpen?: boolean;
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
  /** A worker does it, on an earlier word of the person's. */
  unattended?: boolean;
}

/** The files to commit. */
export interface Change {
  worktree: Worktree;
  tree: string;
}

export interface Prepared {
  acceptance: Acceptance;
  /** A task that ran in place has none. */
  change?: Change;
}

/** The candidate of its race that the options name, unless that is the winner, whose files are the task's own. */
export const candidateFor = ({ race }: Task, { run }: AcceptOptions): number | undefined =>
  run === race?.winner ? undefined : run;

/** Takes the task's files through all that comes before a commit, wherever that is to go. */
export async function prepareAcceptance(ctx: StepContext, options: AcceptOptions): Promise<Prepared> {
  const { journal } = ctx;
  const candidate = candidateFor(journal.task(), options);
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
  const remembered = options.unattended ? undefined : lastShownTree(ctx.app, task);
  await refuseIfStale(task, files, options.tree ?? chosen?.after.tree ?? remembered);

  const { settings } = configuration;
  const checks = checksOf(task, configuration);
  const forced = options.force === true && checks.length > 0;
  const part = files && paths.length > 0 ? await selectPart(task, files, paths) : undefined;
  const acceptance: Acceptance = {
    ctx,
    settings,
    files,
    candidate,
    part,
    forced,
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
  if (workspace.kind !== "worktree" || !files) return { acceptance };

  const { tree } = part ?? files;
  const onto = options.onto && (await retarget(workspace, options.onto));
  const worktree = { ...workspace, base: files.base ?? workspace.base, ...onto };
  const conflicts = await findConflicts(worktree, files.tree);
  if (conflicts.message) throw new Blocked({ conflicts: conflicts.files }, conflicts.message);
  await requireCommittedSubmodules(worktree, tree, { published: options.pr === true });
  await runOwnPreCommitHook(acceptance, configuration, files);
  return { acceptance, change: { worktree, tree } };
}

export async function snapshotOwnFiles({ journal }: StepContext): Promise<Snapshot | null> {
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
