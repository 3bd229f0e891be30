import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../core/errors.js";
import { type Connection, prepare } from "./sqlite.js";

/** Up to this size, reading every page takes about a millisecond. */
const ALWAYS_CHECKED_BYTES = 1 << 20;
const PAGE_BYTES = 4096;
/** Makes every command read the whole database, until one finds it sound. */
const SUSPECT = "suspect";

export const databaseFile = (folder: string): string => join(folder, "baton.db");

export class DamagedStore extends Refusal {
  /** `condition` completes "The database is …". */
  constructor(folder: string, condition: string) {
    super(
      `The database ${databaseFile(folder)} is ${condition}. Your tasks' files are untouched.\n` +
        "To bring it back with its tasks: baton restore\nTo start afresh with no tasks: baton restore --fresh",
    );
  }
}

export const isCorruption = (error: unknown): boolean =>
  /^SQLITE_(CORRUPT|NOTADB)/.test(String((error as NodeJS.ErrnoException | undefined)?.code));

/** These are made only once a database has its tables, so ask before looking at a database that may be new. */
export const hasBeenUsed = (folder: string): boolean =>
  ["bell", "audit.key", "audit.head", "backups"].some((name) => existsSync(join(folder, name)));

const sizeOf = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.size;

/** Call it before SQLite opens the file: it would make a missing one, and delete the log of an empty one. */
export function requireDatabaseFile(folder: string): void {
  const file = databaseFile(folder);
  const size = sizeOf(file);
  if (!size) throw new DamagedStore(folder, size === 0 ? "empty" : "missing");
  // A page that a full disk cut short is still whole in the log.
  if (size % PAGE_BYTES !== 0 && !sizeOf(`${file}-wal`)) throw new DamagedStore(folder, "damaged (it is cut short)");
}

/** The first fault that SQLite finds in the file's structure. */
export function findDamage(connection: Connection): string | undefined {
  const verdict = prepare(connection, "PRAGMA quick_check(1)").pluck().get() as string;
  return verdict === "ok" ? undefined : verdict.split("\n").at(-1);
}

/** Reads every page if that is asked for, cheap, or called for by what another process has met. */
export function requireSoundPages(connection: Connection, folder: string, thorough: boolean): void {
  const isSuspect = existsSync(join(folder, SUSPECT));
  if (!thorough && !isSuspect && (sizeOf(connection.name) ?? 0) > ALWAYS_CHECKED_BYTES) return;
  const fault = findDamage(connection);
  if (fault) throw foundDamage(folder, fault);
  if (isSuspect) rmSync(join(folder, SUSPECT), { force: true });
}

/** Catches a database that is well formed but has lost all that was written to it. */
export function requireContents(connection: Connection, folder: string): void {
  const hasRows = (): boolean =>
    prepare(connection, "SELECT 1 FROM events UNION ALL SELECT 1 FROM tasks LIMIT 1").get() !== undefined;
  if (entriesWritten(folder) > 0 && !hasRows()) throw new DamagedStore(folder, "empty");
}

/** How long the log was when it was last written, by its head. */
export function entriesWritten(folder: string): number {
  const head = join(folder, "audit.head");
  return (existsSync(head) && Number.parseInt(readFileSync(head, "utf8"), 10)) || 0;
}

/** Also tells later commands, which might not read the damaged page. */
export function foundDamage(folder: string, cause: string): DamagedStore {
  try {
    writeFileSync(join(folder, SUSPECT), "");
  } catch {
    // The folder cannot be written. The damage matters more, and is what gets reported.
  }
  return new DamagedStore(folder, `damaged (${cause})`);
}
