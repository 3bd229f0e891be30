import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { activeRun, OPEN_STATES, type Run, TASK_STATES, type Task } from "../../core/task.js";
import { number, string, stringOrNull, strings } from "../../engine/actions/outputs.js";
import { type App, openApp } from "../../engine/app.js";
import { collectionsOf } from "../../engine/feature.js";
import { hubOnFile, runningHub, spawnHub } from "../../engine/hub-process.js";
import { recoverDeadClaims } from "../../engine/worker/recovery.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { unpackBackup } from "../../store/backup-file.js";
import { BackupFolder } from "../../store/backup-folder.js";
import { backUp } from "../../store/backups.js";
import { entriesWritten } from "../../store/damage.js";
import { emptyFolder, putInPlace, setAside, withStagingFolder } from "../../store/replacement.js";
import { openStore, type Store } from "../../store/store.js";
import { readTaskRecords, type TaskRecord } from "../../store/task-records.js";
import { ProcessFamily } from "../../system/process-family.js";
import { isAlive, type ProcessId } from "../../system/process-table.js";
import { resolveRevision } from "../../workspace/git.js";
import { DEVICES } from "../devices/storage.js";
import { registerRepository } from "../repos/registry.js";

const UNDO_FILE = "backup.db";

type Records = Map<number, TaskRecord | undefined>;

/** Never alive, so its claim is recovered like that of any worker that has died. */
const NOBODY: ProcessId = { pid: 0, started: "", boot: "" };

interface RestoreOptions {
  /** Without one, the newest whole backup. */
  file?: string;
  /** Starts with no tasks. */
  fresh?: boolean;
}

export const restoration = z.object({
  /** Null when there was none, or none was wanted. */
  backup: z.nullable(z.object({ file: string, at: string })),
  /** Why newer backups were not used. */
  passedOver: strings,
  /** The folder that holds the replaced database. */
  replaced: stringOrNull,
  /** A backup of the replaced database, if that was sound. */
  undo: stringOrNull,
  /** Tasks that the backup lacked. */
  recovered: z.array(number),
  /** Tasks that had changed since the backup. */
  updated: z.array(number),
  /** Audit entries and agents' messages that were written after the backup. */
  lostEntries: number,
  /** Worktrees that belong to no task now. They are left as they are. */
  unknownWorktrees: strings,
  unpairedDevices: number,
});
type Restoration = z.output<typeof restoration>;
type Source = Pick<Restoration, "backup" | "passedOver">;
type TaskChanges = Pick<Restoration, "recovered" | "updated">;

/** Replaces the store, whatever state it is in. The `App` that it returns takes the place of the command's. */
export function restoreStore(command: CommandContext, options: RestoreOptions): Promise<[App, Restoration]> {
  const { app, actor } = command;
  const { home } = app;
  return withStagingFolder(home.private, async (staging) => {
    const source = options.fresh ? { backup: null, passedOver: [] } : unpackSource(app, options.file, staging);
    const store = openStore(staging, app.secrets, collectionsOf(app.features));
    refuseIfAnotherHome(store, readTaskRecords(home.private));
    const lostEntries = Math.max(0, entriesWritten(home.private) - store.log.lastSeq());
    const hub = (app.fault ? undefined : runningHub(app)) ?? hubOnFile(home);

    const { processes, ...retired } = retireStore(app, staging);
    const records = readTaskRecords(home.private);
    await new ProcessFamily([...processes, ...workersIn(records), ...(hub ? [hub.process] : [])]).end();
    continueNumbering(app, store, records);
    const changes = await catchUpTasks({ ...command, app: { ...app, store } }, options.fresh ? new Map() : records);
    const unpairedDevices = unpairDevices(store);
    store.log.record({ type: "store.restored", backup: source.backup, lostEntries, ...changes }, actor);
    store.db.close();
    putInPlace(staging, home.private);

    const restored = openApp(app.env, app.features);
    restored.store.records.writeAll();
    await recoverDeadClaims(restored);
    if (hub) spawnHub(restored, hub.port, hub.configFile);
    const worktrees = restored.home.allWorktrees.flatMap(numberedIn);
    const unknownWorktrees = worktrees.filter(({ id }) => !restored.store.tasks.find(id)).map(({ path }) => path);
    return [restored, { ...source, ...retired, ...changes, lostEntries, unknownWorktrees, unpairedDevices }];
  });
}

function unpackSource({ home, fault }: App, named: string | undefined, staging: string): Source {
  const unpack = (file: string): Restoration["backup"] => ({
    file,
    at: new Date(unpackBackup(file, staging)).toISOString(),
  });
  if (named) return { backup: unpack(named), passedOver: [] };

  const all = new BackupFolder(home.private).list();
  const hasVerified = all.some(({ kind }) => kind !== "unverified");
  const passedOver: string[] = [];
  for (const { file, kind } of all) {
    try {
      if (kind === "unverified" && hasVerified) throw new Refusal(`${file} has a broken audit trail.`);
      return { backup: unpack(file), passedOver };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      passedOver.push(error.message);
      emptyFolder(staging);
    }
  }
  // With the database gone, the tasks' own records are better than nothing.
  if (fault && readTaskRecords(home.private).size > 0) return { backup: null, passedOver };
  const advice = "Name one that you keep elsewhere (baton restore FILE), or start afresh: baton restore --fresh";
  throw new Refusal([...passedOver, `There is no backup to restore in ${home.private}. ${advice}`].join("\n"));
}

function refuseIfAnotherHome({ tasks }: Store, records: Records): void {
  for (const [id, record] of records) {
    const createdAt = tasks.find(id)?.createdAt;
    if (createdAt === undefined || !record?.task || createdAt === record.task.createdAt) continue;
    throw new Refusal(
      `The backup is of another home folder: its task ${id} is not this one's. To open it, point BATON_HOME at an empty folder.`,
    );
  }
}

/** Moves the database away. From then on every process that has it open is refused its writes. */
function retireStore(
  { store, home, fault }: App,
  staging: string,
): Pick<Restoration, "replaced" | "undo"> & { processes: ProcessId[] } {
  if (fault) return { replaced: setAside(home.private), undo: null, processes: [] };
  const copy = backUp(store, join(staging, UNDO_FILE));
  return store.db.locked(() => {
    const claims = store.claims.all();
    const busy = claims.find(({ purpose, owner }) => purpose !== "work" && isAlive(owner));
    if (busy) throw new Refusal(`Task ${busy.task} is in the middle of ${busy.purpose}. Restore once that has ended.`);
    store.records.writeAll();
    const replaced = setAside(home.private);
    const undo = replaced && join(replaced, UNDO_FILE);
    if (undo) renameSync(copy, undo);
    return { replaced, undo, processes: claims.flatMap((it) => [it.owner, ...it.processes]) };
  });
}

function workersIn(records: Records): ProcessId[] {
  return [...records.values()].flatMap((record) => (record?.claim?.purpose === "work" ? record.claim.owner : []));
}

function numberedIn(folder: string): { id: number; path: string }[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^\d+\b/.test(name)) : [];
  return names.map((name) => ({ id: Number.parseInt(name, 10), path: join(folder, name) }));
}

/** No task or request gets the number of one that the backup has not heard of. */
function continueNumbering({ home }: App, { db }: Store, records: Records): void {
  const highest = (numbers: number[]): number => numbers.reduce((a, b) => Math.max(a, b), 0);
  const onDisk = [...home.allWorktrees, home.tasks, home.sandboxes].flatMap(numberedIn).map(({ id }) => id);
  db.countFrom("task", highest([...records.keys(), ...onDisk]));
  db.countFrom("request", highest([...records.values()].map((record) => record?.requests ?? 0)));
}

/** Brings the tasks of a backup up to what has happened since, and adds those that it lacks. */
async function catchUpTasks(command: CommandContext, records: Records): Promise<TaskChanges> {
  const { app, actor } = command;
  const { db, tasks, claims } = app.store;
  const [recovered, updated]: [number[], number[]] = [[], []];
  for (const task of tasks.inStates(OPEN_STATES)) {
    const ending = records.get(task.id)?.task ? [] : await endingFromGit(task);
    if (ending.length === 0) continue;
    tasks.append(task.id, actor, ending);
    updated.push(task.id);
  }

  db.write(() => {
    for (const claim of claims.all()) claims.release(claim);
    for (const [id, record] of records) {
      const [known, latest] = [tasks.find(id), record?.task];
      if (!latest || (known && !isNewer(latest, known))) continue;
      catchUp(command, latest, known);
      (known ? updated : recovered).push(id);
    }
    for (const task of tasks.inStates(TASK_STATES)) releaseWork(command, task);
  });
  return { recovered, updated: updated.sort((a, b) => a - b) };
}

const isNewer = (latest: Task, known: Task): boolean =>
  latest.updatedAt >= known.updatedAt && JSON.stringify(latest) !== JSON.stringify(known);

function catchUp({ app, actor }: CommandContext, latest: Task, known: Task | undefined): void {
  const { tasks, edits, drafts } = app.store;
  if (!known) registerRepository(app, latest.repo);
  // The built-in agent's conversation was in the database, so its next run is briefed afresh.
  const runs = latest.runs.map((run) => (run.agent === "builtin" ? { ...run, conversation: null } : run));
  tasks.reinstate({ ...latest, runs }, actor);
  if (!known) for (const feature of Object.values(app.features)) feature.onTaskRecovered?.(app.store, latest);
  edits.clear(latest.id);
  for (const run of runs) {
    drafts.take(latest.id, run.number);
    addSpending(app.store, latest, run, known?.runs[run.number - 1]);
  }
  const text = "The store was restored. This task is as it was last recorded, but its log since the backup is lost.";
  tasks.append(latest.id, actor, [{ type: "trace.notice", text }]);
}

/** Monthly limits must count what was spent after the backup. */
function addSpending({ spending }: Store, { id, repo }: Task, run: Run, known: Run | undefined): void {
  const [now, before] = [run.usage, known?.usage];
  if (!now || JSON.stringify(now) === JSON.stringify(before)) return;
  const usage = {
    inputTokens: now.inputTokens - (before?.inputTokens ?? 0),
    cachedTokens: now.cachedTokens - (before?.cachedTokens ?? 0),
    outputTokens: now.outputTokens - (before?.outputTokens ?? 0),
    costUsd: now.costUsd === null ? null : now.costUsd - (before?.costUsd ?? 0),
  };
  const expense = { repo, task: id, run: run.number, agent: run.agent, model: run.model ?? undefined, usage };
  spending.add(expense, run.endedAt ?? run.startedAt);
}

/** For a task with no record. A worktree that has given way to a final checkpoint shows that it ended, but not how. */
async function endingFromGit(task: Task): Promise<TaskEvent[]> {
  const { workspace } = task;
  if (workspace.kind !== "worktree" || existsSync(workspace.path) || !existsSync(workspace.repository.root)) return [];
  const ref = `refs/baton/${workspace.key}/final`;
  const [commit, tree] = await Promise.all(
    [ref, `${ref}^{tree}`].map((it) => resolveRevision(workspace.repository, it)),
  );
  if (!commit || !tree) return [];
  const failure = { kind: "interrupted", message: "The store was restored." } as const;
  const unfinished = task.runs.filter(({ outcome }) => outcome === null);
  return [
    ...unfinished.map(({ number }): TaskEvent => ({ type: "run.ended", run: number, failure })),
    { type: "trace.notice", text: "It was accepted or closed after the backup. Only the branch's history says which." },
    { type: "workspace.kept", checkpoint: { ref, commit, tree } },
    { type: "workspace.removed" },
    { type: "task.ended", ending: { how: "closed" } },
  ];
}

/** Nothing works on any task now. One that had not begun goes back in the queue. */
function releaseWork({ app, actor }: CommandContext, task: Task): void {
  const { tasks, claims } = app.store;
  if (activeRun(task) || (task.stopping && task.next)) claims.take(task.id, "work", NOBODY);
  else if (task.landing) claims.take(task.id, "accept", NOBODY);
  else if (task.hasSlot || task.stopping)
    tasks.append(task.id, actor, [{ type: "task.restored", state: { hasSlot: false, stopping: false } }]);
}

/** One that was revoked after the backup must not get back in. */
function unpairDevices(store: Store): number {
  const devices = store.collection(DEVICES).entries();
  for (const [key] of devices) store.collection(DEVICES).remove(key);
  return devices.length;
}
