import type { Settings } from "../../config/settings.js";
import type { Snapshot } from "../../core/task.js";
import type { Check, CheckResult } from "../../core/workspace.js";
import { asReproducible, differingFiles, recordReproducible, unaccountedFiles } from "../../workspace/inventory.js";
import { commitWarnings, describeLeftOut } from "../files/commit-warnings.js";
import { withReadyCheckout } from "../files/scratch-checkout.js";
import type { StepContext } from "../worker/step-context.js";
import { type CheckTarget, revertLeftovers, runChecks } from "./checks.js";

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

  const leftOut = await unaccountedFiles(workspace, files.tree);
  if (leftOut.length === 0) {
    const results = await asReproducible(workspace, files.tree, () => runChecks(ctx, settings, checks, target), []);
    await revertLeftovers(ctx, workspace, files, "the checks");
    return results;
  }

  // Here a check could pass thanks to a file that the commit will lack.
  return withReadyCheckout(ctx, settings, { purpose: "clean", ownFiles: files.tree }, async (checkOut) => {
    const scratch = await checkOut(files.tree, files.base);
    const remark = `It ran on a clean checkout of what would be committed. ${describeLeftOut(leftOut)}`;
    const results = await runChecks(ctx, settings, checks, { ...target, workspace: scratch, remark });
    // What the checks have made again there, such as the output of a build that the agent ran, is nobody's work.
    await recordReproducible(workspace, files.tree, differingFiles(workspace.path, scratch.path, leftOut));
    const task = ctx.journal.task();
    if (!task.runs[(given.run ?? 0) - 1]?.aside) ctx.journal.append(...(await commitWarnings(task, files)));
    return results;
  });
}
