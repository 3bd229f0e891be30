import type { Settings } from "../config/settings.js";
import type { Snapshot } from "../domain/task.js";
import type { Check, CheckResult, Repository, Worktree } from "../domain/workspace.js";
import { readFiles } from "../workspace/files.js";
import { checkoutOf } from "../workspace/git.js";
import { asReproducible, differingFiles, recordReproducible, unaccountedFiles } from "../workspace/inventory.js";
import { type CheckTarget, putAsideLeftovers, runChecks } from "./checks.js";
import { describeLeftOut, landingWarnings } from "./landing-warnings.js";
import { withReadyCheckout } from "./scratch-checkout.js";
import type { Shift } from "./shift.js";

/** Where a scratch checkout gets its packages: from the task, which may have installed more, unless it has patched them. */
export function packagesOf(worktree: Worktree, unaccounted: string[]): Repository | undefined {
  const isPatched = unaccounted.some((path) => /(^|\/)(node_modules|site-packages|vendor)\//.test(path));
  return isPatched ? undefined : checkoutOf(worktree);
}

/** Runs checks on the task's own files, as they would land. */
export async function checkWorkspace(
  shift: Shift,
  settings: Settings,
  checks: Check[],
  { files, ...given }: Pick<CheckTarget, "run" | "sandbox"> & { files: Snapshot | null },
): Promise<CheckResult[]> {
  const { workspace } = shift.journal.task();
  const target = { ...given, workspace, tree: files?.tree ?? null };
  if (workspace.kind !== "worktree" || !files) return runChecks(shift, settings, checks, target);

  const [ignored, { leftOut }] = await Promise.all([unaccountedFiles(workspace), readFiles(workspace)]);
  if (ignored.length + leftOut.length === 0) {
    const results = await asReproducible(workspace, () => runChecks(shift, settings, checks, target), ignored);
    await putAsideLeftovers(shift, workspace, files, "the checks");
    return results;
  }

  // Here a check could pass thanks to a file that the commit will lack.
  const installedIn = packagesOf(workspace, ignored);
  return withReadyCheckout(shift, settings, { purpose: "clean", installedIn }, async (checkOut) => {
    const scratch = await checkOut(files.tree, files.base);
    const remark = `It ran on a clean checkout of what would be committed. ${describeLeftOut([...leftOut, ...ignored])}`;
    const results = await runChecks(shift, settings, checks, { ...target, workspace: scratch, remark });
    // What the checks have made again there, such as the output of a build that the agent ran, is nobody's work.
    await recordReproducible(workspace, differingFiles(workspace.path, scratch.path, ignored));
    const task = shift.journal.task();
    if (!task.runs[(given.run ?? 0) - 1]?.aside) shift.journal.append(...(await landingWarnings(task, files)));
    return results;
  });
}
