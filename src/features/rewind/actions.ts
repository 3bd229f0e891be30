import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import * as z from "zod/mini";
import { checksFor } from "../../core/checks.js";
import { Refusal } from "../../core/errors.js";
import { listFiles, summarizePaths } from "../../core/format.js";
import { requireAtRest } from "../../core/lifecycle.js";
import { type Run, runAt, type Snapshot, type Task } from "../../core/task.js";
import type { InPlace } from "../../core/workspace.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { flag, runNumber, taskId } from "../../engine/actions/fields.js";
import { boolean, number, string, strings, taskView } from "../../engine/actions/outputs.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { conflictFailure, failureOfChecks } from "../../engine/checks/failures.js";
import { commitWarnings } from "../../engine/files/commit-warnings.js";
import {
  baseOf,
  checkEditsIn,
  ensureFiles,
  gitWorkspaceOf,
  restoreSnapshot,
  snapshotBeforeRewind,
  takeSnapshot,
} from "../../engine/files/snapshots.js";
import { followCommitMessage } from "../../engine/run/commit-message.js";
import type { Journal } from "../../engine/worker/step-context.js";
import { type CommandContext, withTaskLock } from "../../engine/worker/task-lock.js";
import type { Contents, Edit } from "../../store/edits.js";
import { columns, oneLine, plain } from "../../text/format.js";
import { listChanges } from "../../workspace/change-list.js";
import { applyChange } from "../../workspace/changes.js";
import { resetHead } from "../../workspace/checkpoint.js";
import { checkoutOf, resolveRevision } from "../../workspace/git.js";
import { withRevertedParts } from "../accept/part.js";
import { refuseRewindPastMerge } from "../pull-requests/flow.js";

// Undo and redo go through the agent's edits one at a time.

type Direction = "undo" | "redo";

function filesOf({ path, run }: Edit, task: Task): string[] {
  return path ? [relative(task.workspace.path, path)] : runAt(task, run).changedFiles;
}

function swapFile(path: string, { before, after }: Contents, direction: Direction): boolean {
  const [expected, wanted] = direction === "undo" ? [after, before] : [before, after];
  const present = existsSync(path) ? readFileSync(path) : null;
  if (present && expected ? !present.equals(expected) : present !== expected) return false;
  mkdirSync(dirname(path), { recursive: true });
  if (wanted) writeFileSync(path, wanted);
  else rmSync(path);
  return true;
}

async function swapRun(journal: Journal, { before, after }: Run, direction: Direction): Promise<boolean> {
  const [from, to] = (direction === "undo" ? [after, before] : [before, after]) as [Snapshot, Snapshot];
  const workspace = gitWorkspaceOf(journal.task());
  if (!(await applyChange(checkoutOf(workspace), from.tree, to.tree))) return false;
  if (workspace.kind !== "worktree") return true;
  const base = await baseOf(workspace, to);
  if (base === (await baseOf(workspace, from))) return true;
  // The run merged the target in. Measured from that merge, the older files would look like a revert of the user's commits.
  await resetHead({ ...workspace, base }, (await takeSnapshot(workspace, "swapped")).tree);
  journal.append({ type: "workspace.kept", checkpoint: await takeSnapshot({ ...workspace, base }, "swapped") });
  return true;
}

/** Takes one step back or forward in the task's edits, and returns the files that changed. */
function stepThroughEdits(command: CommandContext, id: number, direction: Direction): Promise<string[]> {
  return withTaskLock(command, { task: id, purpose: "rewind", require: requireAtRest }, async ({ app, journal }) => {
    const { edits } = app.store;
    const task = journal.task();
    const all = edits.list(id);
    const edit = direction === "undo" ? all.findLast(({ undone }) => !undone) : all.find(({ undone }) => undone);
    if (!edit) throw new Refusal(`There is nothing to ${direction}.`);
    await ensureFiles(journal);
    const files = filesOf(edit, task);
    const isDone = edit.path
      ? swapFile(edit.path, edits.contents(edit), direction)
      : await swapRun(journal, runAt(task, edit.run), direction);
    if (!isDone)
      throw new Refusal(`To ${direction} would overwrite a later edit of ${files.join(", ")}. Nothing was changed.`);
    journal.keep(() => edits.toggle(edit));
    const text = `The person ${direction === "undo" ? "undid" : "redid"} an edit of ${files.join(", ")}.`;
    journal.append({ type: "fact.recorded", text });
    return files;
  });
}

const stepping = <Name extends Direction>(name: Name, summary: string, done: string) =>
  defineAction({
    name,
    summary,
    input: z.object({ task: taskId }),
    output: z.object({ files: strings }),
    access: PEOPLE,
    command: { usage: `${name} <task>`, help: { group: "Files", example: `baton ${name} 4` }, slash: [name] },
    run: async ({ task }, context) => ({ files: await stepThroughEdits(context, task, name) }),
    text: ({ files }) => `${done} the edit of ${plain(files.join(", "))}.`,
  });

export const undo = stepping("undo", "Take back the agent's last edit, unless a later one is in the way", "Undid");
export const redo = stepping("redo", "Make the edit again that was last taken back", "Redid");

export const history = defineAction({
  name: "history",
  summary: "List the edits that can be undone and redone",
  input: z.object({ task: taskId }),
  output: z.array(z.object({ run: number, at: string, files: strings, undone: boolean })),
  access: ANYONE,
  command: { usage: "history <task>", help: { group: "Files", example: "baton history 4" }, slash: ["history"] },
  readOnly: true,
  run({ task: id }, { app }) {
    const task = app.store.tasks.get(id);
    return app.store.edits.list(id).map((edit) => ({
      run: edit.run,
      at: new Date(edit.at).toISOString(),
      files: filesOf(edit, task),
      undone: edit.undone === 1,
    }));
  },
  text: (edits, paint) =>
    columns(
      edits.map(({ run, files, undone }) => [
        `run ${run}`,
        oneLine(files.join(", "), 100),
        undone ? paint("dim", "undone") : "",
      ]),
    ) || "No edits.",
});

// A rewind puts all the files back at once, from a checkpoint.

/** A run's number, 0 for the start, or "undo" for just before the last rewind. */
type RewindTarget = number | "undo";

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

function rewindTask(command: ActionContext, id: number, target: RewindTarget): Promise<void> {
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

export const rewind = defineAction({
  name: "rewind",
  summary: "Put the files back as a run left them",
  input: z.object({
    task: taskId,
    run: flag(
      "--run <n>",
      "the run to go back to; 0 is the start",
      z.union([runNumber, z.literal("undo")], "must be given: --run N, or --undo"),
    ),
  }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "rewind <task>",
    help: { group: "Answer and direct", example: "baton rewind 4 --run 1" },
    flags: [{ spec: "--undo", help: "undo the last rewind", field: "run", value: "undo" }],
  },
  async run({ task, run }, context) {
    await rewindTask(context, task, run);
    return currentView(context, task);
  },
  text: ({ id }) => `The files are put back. To undo this: baton rewind ${id} --undo`,
});
