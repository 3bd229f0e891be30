import type { Settings } from "../config/settings.js";
import type { Snapshot } from "../domain/task.js";
import type { Check, CheckResult } from "../domain/workspace.js";
import { asReproducible, differingFiles, recordReproducible, unaccountedFiles } from "../workspace/inventory.js";
import { type CheckTarget, putAsideLeftovers, runChecks } from "./checks.js";
import { describeLeftOut, landingWarnings } from "./landing-warnings.js";
import { withReadyCheckout } from "./scratch-checkout.js";
import type { Shift } from "./shift.js";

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

  const leftOut = await unaccountedFiles(workspace, files.tree);
  if (leftOut.length === 0) {
    const results = await asReproducible(workspace, files.tree, () => runChecks(shift, settings, checks, target), []);
    await putAsideLeftovers(shift, workspace, files, "the checks");
    return results;
  }

  // Here a check could pass thanks to a file that the commit will lack.
  return withReadyCheckout(shift, settings, { purpose: "clean", ownFiles: files.tree }, async (checkOut) => {
    const scratch = await checkOut(files.tree, files.base);
    const remark = `It ran on a clean checkout of what would be committed. ${describeLeftOut(leftOut)}`;
    const results = await runChecks(shift, settings, checks, { ...target, workspace: scratch, remark });
    // What the checks have made again there, such as the output of a build that the agent ran, is nobody's work.
    await recordReproducible(workspace, files.tree, differingFiles(workspace.path, scratch.path, leftOut));
    const task = shift.journal.task();
    if (!task.runs[(given.run ?? 0) - 1]?.aside) shift.journal.append(...(await landingWarnings(task, files)));
    return results;
  });
}
