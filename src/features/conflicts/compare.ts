import { Refusal } from "../../core/errors.js";
import { BATON } from "../../core/events.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { Repository, Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { listChanges } from "../../workspace/change-list.js";
import { resolveRevision } from "../../workspace/git.js";
import { mergeTrees } from "../../workspace/merge.js";
import { COMPARED, type Compared, WATCHED_BRANCHES, type WatchedBranch } from "./storage.js";
import { readyChange, setConflicts, stampOf } from "./watch.js";

const MAX_PATHS = 2000;

type Ready = Task & { workspace: Worktree; checkpoint: Snapshot };
type Paths = Compared["paths"];

async function pathsBetween(repository: Repository, from: string, to: string): Promise<Paths> {
  const changes = await listChanges(repository, from, to);
  return changes.length > MAX_PATHS ? null : changes.map(({ path }) => path);
}

/** Whether both touch a file, or one has a file where the other has a folder. Only then can they conflict. */
function overlap(some: Paths, others: Paths): boolean {
  if (!some || !others) return true;
  const covers = (names: Set<string>, path: string): boolean =>
    path.split("/").some((_, at, parts) => names.has(parts.slice(0, at + 1).join("/")));
  const [own, theirs] = [new Set(some), new Set(others)];
  return some.some((it) => covers(theirs, it)) || others.some((it) => covers(own, it));
}

const mergeOnto = ({ workspace: { repository, base }, checkpoint }: Ready, onto: string) =>
  mergeTrees(repository, base, onto, checkpoint.tree);

/** Whether `second` would meet a conflict after `first` had landed, other than those that it has with the branch. */
async function clash(first: Ready, second: Ready, tip: string): Promise<boolean> {
  if (first.workspace.base === second.workspace.base)
    return (await mergeOnto(second, first.checkpoint.tree)).conflicts.length > 0;
  const withBranch = (await mergeOnto(second, tip)).conflicts.map(({ path }) => path);
  const { conflicts } = await mergeOnto(second, (await mergeOnto(first, tip)).tree);
  return conflicts.some(({ path }) => !withBranch.includes(path));
}

async function compare({ store }: App, ready: Ready[], target: string): Promise<void> {
  const { repository } = (ready[0] as Ready).workspace;
  const tip = await resolveRevision(repository, `refs/heads/${target}`);
  if (!tip) return;
  const records = store.collection(COMPARED);
  const known = new Map(ready.map(({ id }) => [id, records.get(id)]));
  const isCurrent = (task: Task): boolean => readyChange(store.tasks.get(task.id)) === readyChange(task);
  const isBelow = (task: Task, other: Task): boolean =>
    task.order?.on === other.id || ready.some((it) => it.id === task.order?.on && isBelow(it, other));
  const onBranch = new Map<string, Paths>();

  for (const task of ready.filter(({ id }) => known.get(id)?.tip !== tip)) {
    const { id, workspace, checkpoint } = task;
    const earlier = known.get(id);
    const paths = earlier ? earlier.paths : await pathsBetween(repository, workspace.base, checkpoint.tree);
    if (!onBranch.has(workspace.base))
      onBranch.set(workspace.base, await pathsBetween(repository, workspace.base, tip));
    // A stacked task meets the branch only when the one below it has landed.
    const mayConflict = !task.order?.on && overlap(paths, onBranch.get(workspace.base) as Paths);
    const branch = mayConflict ? (await mergeOnto(task, tip)).conflicts.map(({ path }) => path) : [];

    const others: Ready[] = [];
    for (const other of earlier ? [] : ready) {
      const theirs = known.get(other.id);
      const isPair = theirs && !isBelow(task, other) && !isBelow(other, task) && overlap(paths, theirs.paths);
      if (isPair && (await (task.order?.on ? clash(task, other, tip) : clash(other, task, tip)))) others.push(other);
    }
    known.set(id, { tip, paths });
    store.db.write(
      () => {
        if (!isCurrent(task)) return;
        records.set(id, { tip, paths });
        store.tasks.update(id, BATON, ({ clashes }) =>
          (clashes?.branch ?? []).join() === branch.join() ? [] : [{ type: "conflicts.found", change: { branch } }],
        );
        for (const other of others.filter(isCurrent)) {
          setConflicts(store, id, (ids) => [...ids, other.id]);
          setConflicts(store, other.id, (ids) => [...ids, id]);
        }
      },
      { durable: false },
    );
  }
}

/** Finds which of a branch's ready tasks conflict with it and with each other. Only what has changed is compared. */
export async function compareReadyTasks(app: App, key: string, branch: WatchedBranch): Promise<void> {
  const { db, tasks } = app.store;
  const compared = stampOf(branch);
  const isHere = (task: Task): task is Ready =>
    task.repo === branch.repo &&
    readyChange(task) !== undefined &&
    (task.workspace as Worktree).target === branch.target;
  const ready = tasks.inStates(["ready"]).filter(isHere);
  if (ready.length > 0)
    await compare(app, ready, branch.target).catch((error) => {
      // The repository has moved or lost a commit. Accept says so, and every other command must still work.
      if (!(error instanceof Refusal)) throw error;
    });
  const branches = app.store.collection(WATCHED_BRANCHES);
  db.write(
    () => {
      if (branches.get(key)?.version !== branch.version) return;
      if (ready.length > 0) branches.set(key, { ...branch, compared });
      else branches.remove(key);
    },
    { durable: false },
  );
}
