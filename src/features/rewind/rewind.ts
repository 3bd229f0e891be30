import { checksFor } from "../../core/checks.js";
import { Refusal } from "../../core/errors.js";
import { listFiles, summarizePaths } from "../../core/format.js";
import { requireAtRest } from "../../core/lifecycle.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { InPlace } from "../../core/workspace.js";
import { conflictFailure, failureOfChecks } from "../../engine/checks/failures.js";
import { commitWarnings } from "../../engine/files/commit-warnings.js";
import {
  checkEditsIn,
  ensureFiles,
  gitWorkspaceOf,
  restoreSnapshot,
  snapshotBeforeRewind,
} from "../../engine/files/snapshots.js";
import { followCommitMessage } from "../../engine/run/commit-message.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import { listChanges } from "../../workspace/change-list.js";
import { resolveRevision } from "../../workspace/git.js";
import { withRevertedParts } from "../accept/part.js";
import { refuseRewindPastMerge } from "../pull-requests/flow.js";

/** A run's number, 0 for the start, or "undo" for just before the last rewind. */
export type RewindTarget = number | "undo";

function destination(task: Task, target: RewindTarget): { snapshot: Snapshot | null | undefined; moment: string } {
  if (target === "undo") return { snapshot: task.rewoundFrom.at(-1), moment: "before the last rewind" };
  if (target === 0) return { snapshot: task.runs.find((run) => run.before)?.before, moment: "before the first run" };
  return { snapshot: task.runs[target - 1]?.after, moment: `after run ${target}` };
}

/** Whether HEAD is where it was at the snapshot, or has been moved since only during the task's runs. */
async function isOnKnownCommit({ runs }: Task, { repository }: InPlace, snapshot: Snapshot): Promise<boolean> {
  const headAt = ({ commit }: Snapshot): Promise<string | undefined> => resolveRevision(repository, `${commit}^`);
  const head = await resolveRevision(repository, "HEAD");
  let known = await headAt(snapshot);
  for (const { before, after, aside } of runs) {
    if (known === head) break;
    if (before && after && !aside && (await headAt(before)) === known) known = await headAt(after);
  }
  return known === head;
}

/** In place, the files are the user's too, so a rewind would also take back what their commits or a switch did. */
async function requireKnownCommit(task: Task, workspace: InPlace, snapshot: Snapshot): Promise<void> {
  if (await isOnKnownCommit(task, workspace, snapshot)) return;
  throw new Refusal(
    `Task ${task.id} ran in place, and your checkout has moved to another commit since, so a rewind would undo your own work. Nothing was changed. Go back to that commit, or take single files: git restore --source=${snapshot.ref} -- FILE`,
  );
}

async function describeRemoved(
  id: number,
  { repository }: InPlace,
  undo: Snapshot,
  to: Snapshot,
): Promise<string | undefined> {
  const changes = await listChanges(repository, undo.tree, to.tree);
  const removed = changes.flatMap(({ status, path }) => (status === "D" ? path : []));
  if (removed.length === 0) return undefined;
  return `The rewind removed ${listFiles(summarizePaths(removed))} from your checkout. To get that back: baton rewind ${id} --undo, or at any time: git restore --source=${undo.ref} -- FILE`;
}

export function rewindTask(
  command: CommandContext & { warn(text: string): void },
  id: number,
  target: RewindTarget,
): Promise<void> {
  return withTaskLock(command, { task: id, purpose: "rewind", require: requireAtRest }, async ({ journal }) => {
    const task = journal.task();
    const workspace = gitWorkspaceOf(task);
    const { snapshot: wanted, moment } = destination(task, target);
    if (!wanted) throw new Refusal(`Task ${id} has no checkpoint from ${moment}. See its runs: baton open ${id}`);

    refuseRewindPastMerge(task, target);
    await ensureFiles(journal);
    if (workspace.kind === "in-place") await requireKnownCommit(task, workspace, wanted);
    const undo = await snapshotBeforeRewind(task);
    const snapshot = await withRevertedParts(task, await restoreSnapshot(workspace, undo, wanted));
    const checkEdits = await checkEditsIn(task, snapshot);
    const failure = (await conflictFailure(task, snapshot)) ?? failureOfChecks(task, checksFor(task, snapshot.tree));
    journal.append(
      { type: "workspace.rewound", checkpoint: snapshot, undo, checkEdits, failure },
      { type: "fact.recorded", text: `The person put the files back as they were ${moment}. Read them afresh.` },
      ...(await commitWarnings(task, snapshot)),
    );
    const removed = workspace.kind === "in-place" && (await describeRemoved(id, workspace, undo, snapshot));
    if (removed) {
      journal.append({ type: "trace.notice", text: removed });
      command.warn(removed);
    }
    await followCommitMessage(journal);
  });
}
