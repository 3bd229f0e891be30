import type { Settings } from "../config/settings.js";
import type { Repository } from "../domain/workspace.js";
import { realFolder } from "../system/paths.js";
import { type CheckOut, type ScratchPurpose, withScratchCheckout } from "../workspace/scratch-checkout.js";
import { provideDependencies } from "./dependencies.js";
import { runSetup } from "./setup.js";
import type { Shift } from "./shift.js";
import { gitWorkspaceOf } from "./snapshots.js";

/** A scratch checkout beside the task's workspace, with dependencies and set-up like any other. */
export function withReadyCheckout<T>(
  shift: Shift,
  settings: Settings,
  { purpose, installedIn }: { purpose: ScratchPurpose; installedIn?: Repository },
  use: (checkOut: CheckOut) => Promise<T>,
): Promise<T> {
  return withScratchCheckout(
    {
      owner: gitWorkspaceOf(shift.journal.task()),
      folder: realFolder(shift.baton.home.worktrees),
      purpose,
      async prepare(scratch) {
        await provideDependencies(shift, settings, scratch, { installedIn, quiet: true });
        await runSetup(shift, settings, scratch);
      },
    },
    use,
  );
}
