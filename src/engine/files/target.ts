import { renamedTo } from "../../workspace/target.js";
import type { Journal } from "../worker/journal.js";

/** A task follows its target branch through `git branch -m`. */
export async function followRename(journal: Journal): Promise<void> {
  const { workspace } = journal.task();
  if (workspace.kind !== "worktree" || !workspace.target) return;
  const target = await renamedTo(workspace.repository, workspace.target);
  if (!target) return;
  journal.append(
    { type: "workspace.changed", change: { target } },
    { type: "trace.notice", text: `The branch ${workspace.target} is now called ${target}.` },
  );
}
