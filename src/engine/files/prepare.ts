import { mkdirSync } from "node:fs";
import type { Settings } from "../../config/settings.js";
import { describeFailedCheck } from "../../core/checks.js";
import { traitsOf } from "../../core/flow.js";
import { listFiles } from "../../core/format.js";
import { type AcceptBlocker, isPrimaryRun, type Run, workingFolder } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { changedFiles } from "../../workspace/changes.js";
import { describeConflicts, mergeTargetIn } from "../../workspace/conflicts.js";
import { currentTree } from "../../workspace/files.js";
import { worktreeExists } from "../../workspace/worktree.js";
import type { Journal, StepContext } from "../worker/step-context.js";
import { setUpWorktree } from "./setup.js";
import { ensureFiles, takeSnapshot } from "./snapshots.js";
import { followRename } from "./target.js";

/** Gets the files ready for a run. `checkpointBeforeRun` comes next. */
export async function prepareWorkspace(ctx: StepContext, settings: Settings, run: number): Promise<void> {
  const { journal } = ctx;
  const { workspace, obstacle, runs } = journal.task();
  const { role, node } = runs[run - 1] as Run;
  if (workspace.kind === "worktree" && isPrimaryRun({ role })) await reportManualEdits(journal, workspace);
  await ensureFiles(journal);
  await followRename(journal);
  if (workspace.kind === "folder") return;
  if (workspace.kind === "worktree" && obstacle) await passBlockerToAgent(journal, obstacle, run);
  if (!traitsOf(role).skipsSetup && !node) await setUpWorktree(ctx, settings, run);
  mkdirSync(workingFolder(journal.task()), { recursive: true });
}

export async function checkpointBeforeRun(journal: Journal, run: number): Promise<void> {
  const { workspace } = journal.task();
  if (workspace.kind === "folder") return;
  const before = await takeSnapshot(workspace, `run-${run}-before`);
  journal.append({ type: "run.prepared", run, before });
}

async function reportManualEdits(journal: Journal, worktree: Worktree): Promise<void> {
  const { agentTree, checkpoint } = journal.task();
  const known = agentTree ?? checkpoint?.tree ?? worktree.base;
  const tree = worktreeExists(worktree) ? await currentTree(worktree) : (checkpoint?.tree ?? known);
  const files = tree === known ? [] : await changedFiles(worktree.repository, known, tree);
  if (files.length === 0) return;
  const text = `The person edited these files by hand: ${listFiles(files)}. Read them afresh, and keep those edits unless they say otherwise.`;
  journal.append({ type: "fact.recorded", text });
}

/** Puts what stopped the last accept in front of the agent: the target's new commits, conflicts, failed checks. */
async function passBlockerToAgent(journal: Journal, obstacle: AcceptBlocker, run: number): Promise<void> {
  const worktree = journal.task().workspace as Worktree;
  const facts = obstacle.checks.filter((check) => !check.passed).map(describeFailedCheck);
  for (const { path, line, kind } of obstacle.leaks ?? [])
    facts.push(`Remove the secret (${kind}) at ${path}:${line}.`);
  if (obstacle.hook) {
    const { hook, output } = obstacle.hook;
    const cure = hook.includes("msg") ? "Give a commit message that it accepts" : "Fix what it reports";
    facts.push(
      `The repository's ${hook} hook refused the commit. ${cure}, and leave the hook as it is.\n<output>\n${output.trim()}\n</output>`,
    );
  }
  if (obstacle.targetMoved) {
    const unmerged = await takeSnapshot(worktree, `run-${run}-unmerged`);
    const { base, conflicts } = await mergeTargetIn({ ...worktree, base: unmerged.base ?? worktree.base }, unmerged);
    const checkpoint = await takeSnapshot({ ...worktree, base }, `run-${run}-merged`);
    journal.append({ type: "workspace.merged", checkpoint, conflicts });
    facts.unshift(`The branch ${worktree.target} had moved on, and Baton has merged it into your files.`);
  }
  const { conflicts } = obstacle.targetMoved ? journal.task() : obstacle;
  if (conflicts.length > 0) facts.push(describeConflicts(conflicts));
  journal.append({ type: "fact.recorded", text: ["The change could not be accepted.", ...facts].join("\n") });
}
