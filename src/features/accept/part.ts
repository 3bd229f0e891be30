import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import type { AcceptedPart, Snapshot, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { checkEditsIn, hasFiles, takeSnapshot } from "../../engine/files/snapshots.js";
import { changedFiles, listChanges } from "../../workspace/changes.js";
import { resetHead } from "../../workspace/checkpoint.js";
import { treeWithEntries } from "../../workspace/files.js";
import { commitAsBaton, git, resolveRevision } from "../../workspace/git.js";
import { readable } from "../../workspace/latin1.js";
import { mergeTrees } from "../../workspace/merge.js";

// Accepting some paths leaves the task's files as they are. Its base takes those paths in, so its change is the rest.

export interface Part {
  /** The task's base, with only these files changed. */
  tree: string;
  files: string[];
}

export interface LandedPart extends Omit<AcceptedPart, "bases"> {
  forced: boolean;
}

/** Undefined if the paths cover the whole change. */
export async function selectPart(task: Task, whole: Snapshot, paths: string[]): Promise<Part | undefined> {
  const { repository, base: taskBase } = task.workspace as Worktree;
  const base = whole.base ?? taskBase;
  const changes = await listChanges(repository, base, whole.tree, { paths, encoding: "latin1" });
  const files = changes.map(({ path }) => readable(path));
  const unmatched = paths.filter((path) => !files.some((file) => `${file}/`.startsWith(`${path}/`)));
  if (unmatched.length > 0)
    throw new Refusal(`It does not change ${listFiles(unmatched)}. See what it does: baton diff ${task.id} --stat`);

  const entries = changes.map(({ mode, after, path }) => `${mode} ${after}\t${path}`);
  const tree = await treeWithEntries(repository, base, entries);
  return tree === whole.tree ? undefined : { tree, files };
}

const nextBaseRef = ({ key }: Worktree, commit: string): string => `refs/baton/${key}/base-after-${commit}`;

/** Written before the branch moves, so that whoever recovers an interrupted move knows that it was of a part. */
export async function recordNextBase(worktree: Worktree, commit: string, base: string): Promise<void> {
  await git(worktree.repository, ["update-ref", nextBaseRef(worktree, commit), base]);
}

export async function markAsPart(worktree: Worktree, { tree }: Part, commit: string): Promise<void> {
  const { repository, base } = worktree;
  const isExact = (await git(repository, ["rev-parse", `${commit}^`, `${commit}^{tree}`])) === `${base}\n${tree}`;
  // Otherwise the commit also has the branch's newer changes or a hook's, and the task's files would seem to undo them.
  const message = `The part that was accepted as ${commit}`;
  const nextBase = isExact ? commit : await commitAsBaton(repository, tree, [base], message);
  await recordNextBase(worktree, commit, nextBase);
}

/** The base that the task is to have once its latest part has been reverted. The branch may since have been merged in. */
export async function baseWithout({ repository, base }: Worktree, { commit, bases }: AcceptedPart): Promise<string> {
  if (base === bases.after) return bases.before;
  const { tree, conflicts } = await mergeTrees(repository, commit, base, `${commit}^`);
  if (conflicts.length > 0) {
    const files = listFiles(conflicts.map(({ path }) => path));
    throw new Refusal(
      `The task has since taken in other changes to ${files}. Nothing was changed. To resolve that yourself: git revert ${commit}`,
    );
  }
  // Were the part among its ancestors, a `git merge` of the branch would take the part out of the task's files.
  return commitAsBaton(repository, tree, [bases.before], `The task's base without ${commit}`);
}

/** Measures the task's change from another base, and leaves its files as they are. It may be repeated after a crash. */
async function moveBase(task: Task, base: string, commit: string): Promise<TaskEvent> {
  const [worktree, checkpoint] = [task.workspace as Worktree, task.checkpoint as Snapshot];
  // It holds the agent's own commits, which the reset takes off the task's branch.
  await git(worktree.repository, ["update-ref", `refs/baton/${worktree.key}/before-${commit}`, checkpoint.commit]);
  let rest: Snapshot = { ...checkpoint, base };
  if (hasFiles(task)) {
    await resetHead({ ...worktree, base }, checkpoint.tree);
    rest = await takeSnapshot({ ...worktree, base }, `rest-${commit}`);
  }
  return { type: "workspace.kept", checkpoint: rest, checkEdits: await checkEditsIn(task, rest) };
}

const recordParts = (parts: Pick<Task, "acceptedParts" | "replacedBases">, text: string): TaskEvent[] => [
  { type: "task.restored", state: { ...parts, landing: null, obstacle: null, stopping: false } },
  { type: "fact.recorded", text },
  { type: "trace.notice", text },
];

/** Makes the latest part belong to the task's change again. There is no `revertedBy` if the branch no longer had it. */
export async function returnPart(task: Task, base: string, revertedBy?: string): Promise<TaskEvent[]> {
  const parts = task.acceptedParts ?? [];
  const { branch, commit, files, bases } = parts.at(-1) as AcceptedPart;
  const how = revertedBy ? `, with ${revertedBy.slice(0, 10)} on ${branch}` : "";
  const text = `The person took back the change to ${listFiles(files)}${how}. It belongs to the task's change again.`;
  const replacedBases = {
    ...task.replacedBases,
    [bases.after]: bases.before,
    [(task.workspace as Worktree).base]: base,
  };
  return [
    await moveBase(task, base, revertedBy ?? `revert-${commit}`),
    ...recordParts({ acceptedParts: parts.slice(0, -1), replacedBases }, text),
  ];
}

/** For files that have just been restored. Measured from a base that has a reverted part, their change would lack it. */
export async function withRevertedParts(
  { workspace, replacedBases = {} }: Task,
  restored: Snapshot,
): Promise<Snapshot> {
  let { base } = restored;
  while (base && replacedBases[base]) base = replacedBases[base];
  if (workspace.kind !== "worktree" || !base || base === restored.base) return restored;
  await resetHead({ ...workspace, base }, restored.tree);
  return takeSnapshot({ ...workspace, base }, "restored");
}

/** Puts the task on its new base, if the commit accepted or reverted only a part. */
export async function settlePart(
  task: Task,
  { branch, commit, forced, reverts }: NonNullable<Task["landing"]>,
): Promise<TaskEvent[] | undefined> {
  const { workspace, checkpoint, acceptedParts = [], ending } = task;
  if (workspace.kind !== "worktree" || !checkpoint || ending) return undefined;
  const base = await resolveRevision(workspace.repository, nextBaseRef(workspace, commit));
  if (!base) return undefined;
  if (reverts) return returnPart(task, base, commit);

  const files = await changedFiles(workspace.repository, workspace.base, base);
  const part = { branch, commit, files, bases: { before: workspace.base, after: base } };
  const text = `The person accepted the change to ${listFiles(files)}${forced ? " with --force" : ""}, as ${commit.slice(0, 10)} on ${branch}. The rest has not landed.`;
  return [await moveBase(task, base, commit), ...recordParts({ acceptedParts: [...acceptedParts, part] }, text)];
}
