import type { Settings } from "../../config/settings.js";
import type { Repository } from "../../core/workspace.js";
import { realFolder } from "../../system/paths.js";
import { checkoutOf } from "../../workspace/git.js";
import { unaccountedFiles } from "../../workspace/inventory.js";
import { type CheckOut, type ScratchPurpose, withScratchCheckout } from "../../workspace/scratch-checkout.js";
import type { StepContext } from "../worker/step-context.js";
import { provideDependencies } from "./dependencies.js";
import { copySharedFiles, runSetup } from "./setup.js";
import { gitWorkspaceOf } from "./snapshots.js";

/** The task may have installed more packages than the user has. Its own are of no use once it has patched them. */
async function ownPackages({ journal }: StepContext, tree: string): Promise<Repository | undefined> {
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
  ctx: StepContext,
  settings: Settings,
  { purpose, ownFiles }: { purpose: ScratchPurpose; ownFiles?: string },
  use: (checkOut: CheckOut) => Promise<T>,
): Promise<T> {
  return withScratchCheckout(
    {
      owner: gitWorkspaceOf(ctx.journal.task()),
      folder: realFolder(ctx.app.home.worktrees),
      purpose,
      async prepare(scratch) {
        const installedIn = ownFiles ? await ownPackages(ctx, ownFiles) : undefined;
        copySharedFiles(settings, scratch);
        await provideDependencies(ctx, settings, scratch, { installedIn, quiet: true });
        await runSetup(ctx, settings, scratch);
      },
    },
    use,
  );
}
