import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../core/errors.js";
import { syncToDisk } from "./backup-file.js";
import { BackupFolder, timestamp } from "./backup-folder.js";
import { connect } from "./sqlite.js";

// The database leaves first and arrives last. A restore that is cut off therefore leaves it missing, which every
// command notices, and can be run again.
const STORE_FILES = ["baton.db", "baton.db-wal", "baton.db-shm", "audit.key", "audit.head", "suspect"];

function moveAll(names: string[], from: string, to: string): void {
  for (const name of names) if (existsSync(join(from, name))) renameSync(join(from, name), join(to, name));
}

export function emptyFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Lends `build` a folder in which to make the store's replacement. Only one process has it at a time. */
export async function withStagingFolder<T>(folder: string, build: (staging: string) => Promise<T>): Promise<T> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // SQLite's lock, because it ends with the process that holds it.
  const lock = connect(join(folder, "restore.lock"), { timeout: 0 });
  try {
    lock.exec("BEGIN EXCLUSIVE");
  } catch (error) {
    lock.close();
    if ((error as NodeJS.ErrnoException).code !== "SQLITE_BUSY") throw error;
    throw new Refusal("Another baton restore is under way. Wait for it to finish.");
  }
  const staging = join(folder, "restoring");
  try {
    emptyFolder(staging);
    return await build(staging);
  } finally {
    rmSync(staging, { recursive: true, force: true });
    lock.close();
  }
}

/** Returns the folder that now holds the store's files, or null if there were none. */
export function setAside(folder: string): string | null {
  if (!STORE_FILES.some((name) => existsSync(join(folder, name)))) return null;
  const aside = join(new BackupFolder(folder).replaced, timestamp());
  mkdirSync(aside, { recursive: true, mode: 0o700 });
  moveAll(STORE_FILES, folder, aside);
  return aside;
}

export function putInPlace(staging: string, folder: string): void {
  moveAll(STORE_FILES.toReversed(), staging, folder);
  syncToDisk(folder);
}
