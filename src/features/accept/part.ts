import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { checkEditsIn, hasFiles, takeSnapshot } from "../../engine/files/snapshots.js";
import { changedFiles, listChanges } from "../../workspace/changes.js";
import { resetHead } from "../../workspace/checkpoint.js";
import { withIndexCopy } from "../../workspace/files.js";
import { BATON_IDENTITY, git, resolveRevision } from "../../workspace/git.js";
import { readable } from "../../workspace/git-stream.js";

// Accepting some paths leaves the task's files as they are. Its base takes those paths in, so its change is the rest.

export interface Part {
  /** The task's base, with only these files changed. */
  tree: string;
  files: string[];
}

export interface LandedPart {
  branch: string;
  commit: string;
  files: string[];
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

  const input = changes.map(({ mode, after, path }) => `${mode} ${after}\t${path}\0`).join("");
  const tree = await withIndexCopy(repository, async (index) => {
    await git(repository, ["read-tree", base], index);
    await git(repository, ["update-index", "-z", "--index-info"], { ...index, input, encoding: "latin1" });
    return git(repository, ["write-tree"], index);
  });
  return tree === whole.tree ? undefined : { tree, files };
}

const nextBaseRef = ({ key }: Worktree, commit: string): string => `refs/baton/${key}/base-after-${commit}`;

/** Written before the branch moves, so that whoever recovers an interrupted accept knows that the task is not over. */
export async function markAsPart(worktree: Worktree, { tree }: Part, commit: string): Promise<void> {
  const { repository, base } = worktree;
  const isExact = (await git(repository, ["rev-parse", `${commit}^`, `${commit}^{tree}`])) === `${base}\n${tree}`;
  // Otherwise the commit also has the branch's newer changes or a hook's, and the task's files would seem to undo them.
  const args = ["commit-tree", tree, "-p", base, "-m", `The part that was accepted as ${commit}`];
  const nextBase = isExact ? commit : await git(repository, args, { env: BATON_IDENTITY });
  await git(repository, ["update-ref", nextBaseRef(worktree, commit), nextBase]);
}

/** Puts the task on its new base, if what landed was only a part. It may be repeated after a crash. */
export async function keepRest(
  task: Task,
  { branch, commit, forced }: NonNullable<Task["landing"]>,
): Promise<TaskEvent[] | undefined> {
  const { workspace, checkpoint } = task;
  if (workspace.kind !== "worktree" || !checkpoint) return undefined;
  const { repository, key } = workspace;
  const base = await resolveRevision(repository, nextBaseRef(workspace, commit));
  if (!base) return undefined;

  // It holds the agent's own commits, which the reset takes off the task's branch.
  await git(repository, ["update-ref", `refs/baton/${key}/before-${commit}`, checkpoint.commit]);
  let rest: Snapshot = { ...checkpoint, base };
  if (hasFiles(task)) {
    await resetHead({ ...workspace, base }, checkpoint.tree);
    rest = await takeSnapshot({ ...workspace, base }, `rest-${commit}`);
  }
  const files = listFiles(await changedFiles(repository, workspace.base, base));
  const text = `The person accepted the change to ${files}${forced ? " with --force" : ""}, as ${commit.slice(0, 10)} on ${branch}. The rest has not landed.`;
  return [
    { type: "workspace.kept", checkpoint: rest, checkEdits: await checkEditsIn(task, rest) },
    { type: "task.restored", state: { landing: null, obstacle: null, stopping: false } },
    { type: "fact.recorded", text },
    { type: "trace.notice", text },
  ];
}
