import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../config/settings.js";
import { isSameCheck } from "../../core/checks.js";
import { Refusal } from "../../core/errors.js";
import { RunFailure } from "../../core/failure.js";
import { listFiles, summarizePaths } from "../../core/format.js";
import { baseline, type Run, type Snapshot } from "../../core/task.js";
import type { Check, CheckResult, Workspace } from "../../core/workspace.js";
import { changedFiles } from "../../workspace/changes.js";
import { restoreCheckpoint } from "../../workspace/checkpoint.js";
import { convertedFiles } from "../../workspace/converted-files.js";
import { currentTree } from "../../workspace/files.js";
import { differingFiles, type Extras, extrasIn, recordReproducible } from "../../workspace/inventory.js";
import { treeOf } from "../../workspace/merge.js";
import type { CheckOut } from "../../workspace/scratch-checkout.js";
import { commitWarnings, describeLeftOut } from "../files/commit-warnings.js";
import { keepCopies } from "../files/kept-copies.js";
import { withReadyCheckout } from "../files/setup.js";
import { requireFiles, takeSnapshot } from "../files/snapshots.js";
import type { Turn } from "../run/turn.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { StepContext } from "../worker/step-context.js";
import { runProjectCommand, unattended } from "./project-command.js";

interface CheckTarget {
  workspace: Workspace;
  tree: string | null;
  /** The commit to compare a failure with. The task's base by default. */
  base?: string;
  /** The run that the results belong to. Those of an accept belong to none. */
  run?: number;
  sandbox: Sandbox;
  /** Added to the output of a check that fails. */
  remark?: string;
}

/** The sandbox, if checks and git hooks are to run in it. */
export function checkSandbox({ journal }: StepContext, settings: Settings, sandbox: Sandbox): Sandbox | undefined {
  const confines = !sandbox.fault && settings.sandbox.checks && journal.task().choices.mode !== "full-access";
  return confines ? sandbox : undefined;
}

async function execute(
  ctx: StepContext,
  settings: Settings,
  { command, folder }: Check,
  { workspace, sandbox }: Pick<CheckTarget, "workspace" | "sandbox">,
): Promise<CheckResult> {
  requireFiles({ ...ctx.journal.task(), workspace });
  // Git does not keep an empty folder.
  if (folder) mkdirSync(join(workspace.path, folder), { recursive: true });
  const confinement = checkSandbox(ctx, settings, sandbox);
  const result = await runProjectCommand(unattended(ctx), settings, confinement, { command, folder, workspace });
  requireFiles({ ...ctx.journal.task(), workspace });
  return folder ? { ...result, folder } : result;
}

export function runChecks(
  ctx: StepContext,
  settings: Settings,
  checks: Check[],
  target: CheckTarget,
): Promise<CheckResult[]> {
  const { tree, run } = target;
  return withReadyCheckout(ctx, settings, { purpose: "base" }, async (checkOut) => {
    const results: CheckResult[] = [];
    for (const wanted of checks) {
      ctx.journal.append({ type: "trace.command", run, purpose: "check", command: wanted.command });
      const result = { ...(await execute(ctx, settings, wanted, target)), ...(tree && { tree }) };
      const failed = { ...result, output: [result.output, ...(target.remark ? [target.remark] : [])].join("\n") };
      const check = result.passed ? result : await compareWithBase(ctx, settings, failed, target, checkOut);
      ctx.journal.append(run ? { type: "run.checked", run, tree, check } : { type: "trace.checked", tree, check });
      results.push(check);
    }
    return results;
  });
}

/** A race's candidates may fail the same check at the same time. */
const runningOnBase = new Map<string, Promise<CheckResult | undefined>>();

/** Adds whether the failure was there before the change. A program counts as missing only if the base lacks it too. */
async function compareWithBase(
  ctx: StepContext,
  settings: Settings,
  failed: CheckResult,
  target: CheckTarget,
  checkOut: CheckOut,
): Promise<CheckResult> {
  const task = ctx.journal.task();
  const base = target.base ?? baseline(task);
  if (task.workspace.kind === "folder" || !base || failed.timedOut) return failed;
  const tree = await treeOf(task.workspace.repository, base);
  if (tree === target.tree) return { ...failed, failsOnBase: true };
  const { missingProgram, ...ordinary } = failed;
  const known = ctx.journal.task().baseChecks?.find((it) => it.tree === tree && isSameCheck(it, failed));
  if (known) return { ...ordinary, failsOnBase: !known.passed };

  async function runOnBase(): Promise<CheckResult | undefined> {
    const { command, folder } = failed;
    ctx.journal.append({ type: "trace.command", run: target.run, purpose: "base", command });
    try {
      const result = await execute(ctx, settings, failed, { ...target, workspace: await checkOut(tree, base) });
      // Once the program is installed, the answer may be another.
      if (!result.missingProgram)
        ctx.journal.append({ type: "base.checked", check: { tree, command, folder, passed: result.passed } });
      return result;
    } catch (error) {
      if (ctx.signal.aborted || !(error instanceof Refusal || error instanceof RunFailure)) throw error;
      const text = `The check could not be tried on the base. ${error.message}`;
      ctx.journal.append({ type: "trace.notice", run: target.run, text });
      return undefined;
    }
  }

  const key = JSON.stringify([task.id, tree, failed.command, failed.folder]);
  if (!runningOnBase.has(key)) runningOnBase.set(key, runOnBase());
  const onBase = await runningOnBase.get(key)?.finally(() => runningOnBase.delete(key));
  if (!onBase) return failed;
  return { ...(onBase.missingProgram === missingProgram ? failed : ordinary), failsOnBase: !onBase.passed };
}

/** Reports and build products that checks leave in a worktree are no part of the change, so they are put aside. */
export async function revertLeftovers(
  { journal }: StepContext,
  workspace: Workspace,
  checked: Snapshot | null,
  culprit: string,
): Promise<void> {
  if (workspace.kind !== "worktree" || !checked || (await currentTree(workspace)) === checked.tree) return;
  const left = await takeSnapshot(workspace, `put-aside-${Date.now()}`);
  const files = await changedFiles(workspace.repository, checked.tree, left.tree);
  await restoreCheckpoint(workspace, left, checked);
  const text = `Files changed during ${culprit}, and are put back: ${files.slice(0, 10).join(", ")}. ${left.ref} keeps them.`;
  journal.append({ type: "trace.notice", text });
}

/** How the workspace differs from a fresh checkout, in words for whoever reads a failure. */
function describeDifferences({ unaccounted, emptyFolders, checkOutput }: Extras, converted: string[]): string[] {
  const name = (paths: string[]): string => listFiles(summarizePaths(paths), 10);
  return [
    unaccounted.length > 0 && describeLeftOut(unaccounted),
    emptyFolders.length > 0 && `Git keeps no empty folder, so it will not have ${name(emptyFolders)}.`,
    converted.length > 0 && `Git gives ${name(converted)} another mode, other line ends or filtered contents.`,
    checkOutput.length > 0 && `What earlier checks wrote is not there: ${name(checkOutput)}.`,
  ].filter((it) => it !== false);
}

/** Runs checks on the task's own files, as they would land. */
export async function checkWorkspace(
  ctx: StepContext,
  settings: Settings,
  checks: Check[],
  { files, ...given }: Pick<CheckTarget, "run" | "sandbox"> & { files: Snapshot | null },
): Promise<CheckResult[]> {
  const { workspace } = ctx.journal.task();
  const target = { ...given, workspace, tree: files?.tree ?? null };
  if (workspace.kind !== "worktree" || !files) return runChecks(ctx, settings, checks, target);

  const { tree, base } = files;
  const [extras, converted] = await Promise.all([extrasIn(workspace, tree), convertedFiles(workspace, tree)]);
  const differences = describeDifferences(extras, converted);
  if (differences.length === 0) {
    try {
      const results = await runChecks(ctx, settings, checks, target);
      await revertLeftovers(ctx, workspace, files, "the checks");
      return results;
    } finally {
      if (existsSync(workspace.path)) {
        const written = await recordReproducible(workspace, tree, [], "check");
        await keepCopies(ctx, workspace, written, "Ignored files were written during the checks");
      }
    }
  }

  // Here a check could pass thanks to something that the commit will lack.
  return withReadyCheckout(ctx, settings, { purpose: "clean", ownFiles: tree }, async (checkOut) => {
    const scratch = await checkOut(tree, base);
    const remark = ["It ran on a clean checkout of what would be committed.", ...differences].join(" ");
    const results = await runChecks(ctx, settings, checks, { ...target, workspace: scratch, remark });
    // What the checks have made again there, such as the output of a build that the agent ran, is nobody's work.
    const { unaccounted, emptyFolders } = await extrasIn(workspace, tree);
    const notMadeAgain = [...differingFiles(workspace.path, scratch.path, unaccounted), ...emptyFolders];
    await recordReproducible(workspace, tree, notMadeAgain, "check");
    const task = ctx.journal.task();
    if (!task.runs[(given.run ?? 0) - 1]?.aside) ctx.journal.append(...(await commitWarnings(task, files)));
    return results;
  });
}

/** Runs the checks after a turn of the task's agent, if there is anything to check. */
export async function checkChange(ctx: StepContext, { run, checks, sandbox, configuration }: Turn): Promise<void> {
  const { workspace, checkpoint, choices, chat, runs } = ctx.journal.task();
  const { role, changedFiles } = runs[run - 1] as Run;
  const onlyTalked = chat && role === "work" && workspace.kind !== "folder" && changedFiles.length === 0;
  // In observe mode there is no change to check, and a check could itself change files.
  if (checks.length === 0 || choices.mode === "observe" || onlyTalked) return;
  await checkWorkspace(ctx, configuration.settings, checks, { files: checkpoint, run, sandbox });
}
