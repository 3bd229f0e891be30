import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Actor, BATON, type TaskEvent } from "../../core/events.js";
import { failWork, queue } from "../../core/lifecycle.js";
import { activeRun, runAt, type Task } from "../../core/task.js";
import type { Checkpoint, Repository, Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { failureOf } from "../../engine/errors.js";
import { takeSnapshot } from "../../engine/files/snapshots.js";
import { POLICY_SNAPSHOTS } from "../../engine/storage.js";
import { stopTask } from "../../engine/worker/stop.js";
import { realFolder, taskFolder } from "../../system/paths.js";
import { planWorktree } from "../../workspace/branches.js";
import { markShallow, unpackBundle } from "../../workspace/bundle.js";
import { dropCheckpoints, restoreCheckpoint } from "../../workspace/checkpoint.js";
import { git } from "../../workspace/git.js";
import { removeWorktree } from "../../workspace/removal.js";
import { ensureWorktree } from "../../workspace/worktree.js";
import type { NodeConnection } from "./connection.js";
import { clearDependencyCache, receiveDependencies } from "./dependency-transfer.js";
import type { Assignment, Direction } from "./protocol.js";
import { ASSIGNMENTS, type AssignedTask } from "./storage.js";

// A node keeps a copy of the task for each run that it is given, and its ordinary worker does the run on that copy.
// The copy's log is what the node still has to report, which is why a run goes on while home is away.

const HOME: Actor = { kind: "local", name: "home", surface: "home" };

const assignedTasks = ({ store }: App): [string, AssignedTask][] =>
  store
    .collection(ASSIGNMENTS)
    .entries()
    .sort(([, a], [, b]) => a.task - b.task);

export const unfinishedTasks = (app: App): [string, AssignedTask][] =>
  assignedTasks(app).filter(([, { isOver }]) => !isOver);

async function checkOutFiles(
  worktree: Worktree,
  before: Checkpoint,
  shallow: string[],
  bundle?: Uint8Array,
): Promise<{ created: boolean }> {
  const { repository, base } = worktree;
  const format = base.length > 40 ? "sha256" : "sha1";
  if (!existsSync(repository.gitDir))
    await git({ root: repository.root }, ["init", "--quiet", `--object-format=${format}`]);
  markShallow(repository, shallow);
  if (bundle) await unpackBundle(repository, bundle);
  // Home leaves out of later bundles whatever this commit reaches.
  await git(repository, ["update-ref", `refs/baton/known/${base}`, base]);
  const { created } = await ensureWorktree(worktree, before);
  if (!created) await restoreCheckpoint(worktree, await takeSnapshot(worktree, `replaced-${Date.now()}`), before);
  return { created };
}

export async function takeAssignment(
  app: App,
  { link, name, slots }: { link: NodeConnection; name: string; slots: number },
  assignment: Assignment,
  bundle?: Uint8Array,
): Promise<void> {
  const { db, tasks } = app.store;
  const { id, key, task, policy } = assignment;
  if (app.store.collection(ASSIGNMENTS).get(id)) return;
  const folderIn = (parent: string): string =>
    realFolder(join(dirname(app.home.private), parent, basename(assignment.repository)));
  const root = folderIn("repositories");
  const repository: Repository = { root, gitDir: join(root, ".git"), commonDir: join(root, ".git") };
  const { base } = task.workspace as Worktree;
  const worktrees = realFolder(app.home.worktrees);
  const workspace = planWorktree({ folder: worktrees, title: "", repository, key: basename(key), base, target: null });
  const { role, before } = runAt(task, policy.run);
  const earlier = tasks.find(assignedTasks(app).findLast(([, it]) => it.key === key)?.[1].task ?? 0);
  const laidOut = await checkOutFiles(workspace, before as Checkpoint, assignment.shallow, bundle).catch((error) =>
    failureOf(app.home, error),
  );

  const cacheFolder = folderIn("dependencies");
  const supply = await receiveDependencies(link, name, cacheFolder, assignment.dependencies);
  const snapshots = app.store.collection(POLICY_SNAPSHOTS);
  const inUse = unfinishedTasks(app).flatMap(([other]) => snapshots.get(other)?.supply ?? []);
  clearDependencyCache(cacheFolder, [supply, ...inUse]);

  db.write(() => {
    const { title, request, folder, checks, chat, issue, choices } = task;
    const asAtHome = { title, request, folder, checks, chat, issue };
    const save = (copy: number, name: string, content = ""): string => {
      const path = join(taskFolder(app.home, copy), basename(name));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content, { encoding: "base64", mode: 0o700 });
      return path;
    };
    const { id: copy } = tasks.create((copy) => {
      const attachments = task.attachments.map((it, index) => ({
        ...it,
        path: save(copy, it.path, assignment.attachments[index]),
      }));
      const scheduling = { parallel: { total: slots, repo: slots }, notify: false };
      return {
        type: "task.created",
        origin: { kind: chat ? "chat" : "change", ...asAtHome, attachments, workspace, repo: root, assignment: id },
        choices,
        scheduling,
      };
    }, HOME);
    const hooks = policy.hooks.map(({ event, command }) => ({
      event,
      command: typeof command === "string" ? command : command.map((it) => save(copy, it, assignment.scripts[it])),
    }));
    const runs = task.runs.map(({ aside: _, node: _node, ...run }) =>
      run.number === policy.run ? run : { ...run, outcome: run.outcome ?? ("failed" as const) },
    );
    const setupDone =
      "created" in laidOut &&
      !laidOut.created &&
      earlier?.setupDone === true &&
      (earlier.workspace as Worktree).base === base;
    const { inputs, grants, approved, spec, race, handoff, inherited, isRemote } = task;
    const state = { inputs, grants, approved, spec, race, handoff, inherited, isRemote, runs, setupDone };
    tasks.append(copy, HOME, [queue({ role }), { type: "task.restored", state: { ...state, checkpoint: before } }]);
    if ("kind" in laidOut) tasks.update(copy, BATON, (it) => failWork(it, laidOut));
    snapshots.set(id, { ...policy, hooks, supply });
    app.store.collection(ASSIGNMENTS).set(id, { task: copy, key, run: policy.run, reported: 0, isOver: false });
  });
}

function follow(task: Task, { inputs, approved, isRemote, mode, closed, granted }: Direction): TaskEvent[] {
  // The call comes from this copy, since home's has been redacted.
  const grants = task.requests.flatMap((it) =>
    it.kind === "permission" && granted.includes(it.id)
      ? { request: it.id, call: it.call, targets: it.targets, summary: it.summary, run: it.run }
      : [],
  );
  const state: Partial<Task> = {
    approved,
    isRemote,
    choices: { ...task.choices, mode },
    inputs: [...task.inputs, ...inputs.slice(task.inputs.length)],
    requests: task.requests.filter(({ id }) => !closed.includes(id)),
    grants: [...task.grants, ...grants],
  };
  return activeRun(task) ? [{ type: "task.restored", state }] : [];
}

export async function applyDirection(app: App, signal: AbortSignal, id: string, direction: Direction): Promise<void> {
  const copy = app.store.collection(ASSIGNMENTS).get(id);
  if (copy && direction.stopping) await stopTask({ app, actor: HOME, signal }, copy.task);
  else if (copy) app.store.tasks.update(copy.task, HOME, (task) => follow(task, direction));
}

/** The task has ended at home, which has its files. */
export async function removeAssignment(app: App, signal: AbortSignal, key: string): Promise<void> {
  const { tasks } = app.store;
  for (const [id, { task }] of assignedTasks(app).filter(([, it]) => it.key === key)) {
    await stopTask({ app, actor: HOME, signal }, task);
    const worktree = tasks.get(task).workspace as Worktree;
    // What home has no copy of, such as an ignored file that the agent wrote, stays on this node.
    await removeWorktree(worktree);
    await dropCheckpoints(worktree, []);
    for (const folder of [app.home.tasks, app.home.sandboxes])
      rmSync(join(folder, String(task)), { recursive: true, force: true });
    tasks.append(task, HOME, [{ type: "task.ended", ending: { how: "closed" } }]);
    app.store.collection(POLICY_SNAPSHOTS).remove(id);
    app.store.collection(ASSIGNMENTS).remove(id);
  }
}
