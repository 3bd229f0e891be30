import { existsSync } from "node:fs";
import type { Settings } from "../../config/settings.js";
import { listFiles, summarizePaths } from "../../core/format.js";
import type { Run, Snapshot } from "../../core/task.js";
import type { Check, CheckResult } from "../../core/workspace.js";
import { convertedFiles } from "../../workspace/converted-files.js";
import { differingFiles, type Extras, extrasIn, recordReproducible } from "../../workspace/inventory.js";
import { commitWarnings, describeLeftOut } from "../files/commit-warnings.js";
import { keepCopies } from "../files/kept-copies.js";
import { withReadyCheckout } from "../files/scratch-checkout.js";
import type { Turn } from "../run/turn.js";
import type { StepContext } from "../worker/step-context.js";
import { type CheckTarget, revertLeftovers, runChecks } from "./checks.js";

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

  const [extras, converted] = await Promise.all([
    extrasIn(workspace, files.tree),
    convertedFiles(workspace, files.tree),
  ]);
  const differences = describeDifferences(extras, converted);
  if (differences.length === 0) {
    try {
      const results = await runChecks(ctx, settings, checks, target);
      await revertLeftovers(ctx, workspace, files, "the checks");
      return results;
    } finally {
      if (existsSync(workspace.path))
        await keepCopies(
          ctx,
          workspace,
          await recordReproducible(workspace, files.tree, [], "check"),
          "Ignored files were written during the checks",
        );
    }
  }

  // Here a check could pass thanks to something that the commit will lack.
  return withReadyCheckout(ctx, settings, { purpose: "clean", ownFiles: files.tree }, async (checkOut) => {
    const scratch = await checkOut(files.tree, files.base);
    const remark = ["It ran on a clean checkout of what would be committed.", ...differences].join(" ");
    const results = await runChecks(ctx, settings, checks, { ...target, workspace: scratch, remark });
    // What the checks have made again there, such as the output of a build that the agent ran, is nobody's work.
    const { unaccounted, emptyFolders } = await extrasIn(workspace, files.tree);
    const notMadeAgain = [...differingFiles(workspace.path, scratch.path, unaccounted), ...emptyFolders];
    await recordReproducible(workspace, files.tree, notMadeAgain, "check");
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
