import type { Settings } from "../config/settings.js";
import type { Repository } from "../domain/workspace.js";
import { realFolder } from "../system/paths.js";
import { checkoutOf } from "../workspace/git.js";
import { unaccountedFiles } from "../workspace/inventory.js";
import { type CheckOut, type ScratchPurpose, withScratchCheckout } from "../workspace/scratch-checkout.js";
import { provideDependencies } from "./dependencies.js";
import { runSetup } from "./setup.js";
import type { Shift } from "./shift.js";
import { gitWorkspaceOf } from "./snapshots.js";

/** The task may have installed more packages than the user has. Its own are of no use once it has patched them. */
async function ownPackages({ journal }: Shift, tree: string): Promise<Repository | undefined> {
  const { workspace } = journal.task();
  if (workspace.kind !== "worktree") return undefined;
  const unaccounted = await unaccountedFiles(workspace, tree);
  const isPatched = unaccounted.some((path) => /(^|\/)(node_modules|site-packages|vendor)\//.test(path));
  return isPatched ? undefined : checkoutOf(workspace);
}

/**
 * A scratch checkout beside the task's workspace, with dependencies and set-up like any other. Given the tree that the
 * workspace holds as `ownFiles`, it takes its packages from there.
 */
export function withReadyCheckout<T>(
  shift: Shift,
  settings: Settings,
  { purpose, ownFiles }: { purpose: ScratchPurpose; ownFiles?: string },
  use: (checkOut: CheckOut) => Promise<T>,
): Promise<T> {
  return withScratchCheckout(
    {
      owner: gitWorkspaceOf(shift.journal.task()),
      folder: realFolder(shift.baton.home.worktrees),
      purpose,
      async prepare(scratch) {
        const installedIn = ownFiles ? await ownPackages(shift, ownFiles) : undefined;
        await provideDependencies(shift, settings, scratch, { installedIn, quiet: true });
        await runSetup(shift, settings, scratch);
      },
    },
    use,
  );
}
