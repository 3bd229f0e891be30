import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../core/errors.js";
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
import { readTaskRecords } from "../../store/task-records.js";
import { ProcessFamily } from "../../system/process-family.js";
import { isAlive, type ProcessId } from "../../system/process-table.js";
import { DEVICES } from "../devices/storage.js";
import { catchUpTasks, type Records, refuseIfAnotherHome } from "./restored-tasks.js";

const UNDO_FILE = "backup.db";

export interface RestoreOptions {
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

/** Replaces the store, whatever state it is in. The `Baton` that it returns takes the place of the command's. */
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

function unpackSource(
  { home, fault }: App,
  named: string | undefined,
  staging: string,
): Pick<Restoration, "backup" | "passedOver"> {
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

/** One that was revoked after the backup must not get back in. */
function unpairDevices(store: Store): number {
  const devices = store.collection(DEVICES).entries();
  for (const [key] of devices) store.collection(DEVICES).remove(key);
  return devices.length;
}
