import type { Settings } from "../config/settings.js";
import { describeFailedCheck } from "../domain/brief.js";
import type { Obstacle, Run } from "../domain/task.js";
import type { Worktree } from "../domain/workspace.js";
import { mergeTargetIn } from "../workspace/landing.js";
import { runSetup } from "./checks.js";
import { provideDependencies } from "./dependencies.js";
import type { Journal } from "./journal.js";
import type { Shift } from "./shift.js";
import { ensureFiles, gitWorkspaceOf, takeSnapshot } from "./snapshots.js";

/** Gets the files ready for a run, and checkpoints them. */
export async function prepareWorkspace(shift: Shift, settings: Settings, run: number): Promise<void> {
  const { journal } = shift;
  await ensureFiles(journal);
  const { workspace, obstacle } = journal.task();
  if (workspace.kind === "folder") return;
  if (workspace.kind === "worktree" && obstacle) await handOverObstacle(journal, workspace, obstacle, run);
  const { role, node } = journal.task().runs[run - 1] as Run;
  if (role !== "judge" && !node) await setUpWorktree(shift, settings, run);
  const before = await takeSnapshot(gitWorkspaceOf(journal.task()), `run-${run}-before`);
  journal.append({ type: "run.prepared", run, before });
}

export async function setUpWorktree(shift: Shift, settings: Settings, run?: number): Promise<void> {
  const { workspace, setupDone } = shift.journal.task();
  if (workspace.kind !== "worktree") return;
  await provideDependencies(shift, settings, workspace);
  if (setupDone || !settings.setup) return;
  await runSetup(shift, settings, workspace.path, run);
  shift.journal.append({ type: "workspace.setUp" });
}

/** Puts what stopped the last accept in front of the agent: the target's new commits, conflicts, failed checks. */
async function handOverObstacle(journal: Journal, worktree: Worktree, obstacle: Obstacle, run: number): Promise<void> {
  const facts = obstacle.checks.filter((check) => !check.passed).map(describeFailedCheck);
  for (const { path, line, kind } of obstacle.leaks ?? [])
    facts.push(`Remove the secret (${kind}) at ${path}:${line}.`);
  if (obstacle.targetMoved) {
    const { base, conflicts } = await mergeTargetIn(worktree, await takeSnapshot(worktree, `run-${run}-unmerged`));
    const checkpoint = await takeSnapshot({ ...worktree, base }, `run-${run}-merged`);
    journal.append({ type: "workspace.merged", checkpoint, conflicts });
    facts.unshift(`The branch ${worktree.target} had moved on, and Baton has merged it into your files.`);
  }
  const { conflicts } = obstacle.targetMoved ? journal.task() : obstacle;
  if (conflicts.length > 0) {
    facts.push(`Resolve the conflicts in these files, leaving no conflict markers:\n${conflicts.join("\n")}`);
  }
  journal.append({ type: "fact.recorded", text: ["The change could not be accepted.", ...facts].join("\n") });
}
