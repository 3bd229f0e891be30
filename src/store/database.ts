import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type Sqlite from "better-sqlite3";
import { messageOf, Refusal } from "../core/errors.js";
import { writeBackup } from "./backup-file.js";
import { BackupFolder } from "./backup-folder.js";
import { ChangeNotifier } from "./change-notifier.js";
import {
  DamagedStore,
  databaseFile,
  foundDamage,
  hasBeenUsed,
  isCorruption,
  requireContents,
  requireDatabaseFile,
  requireSoundPages,
} from "./damage.js";
import { MIGRATIONS } from "./migrations.js";
import { BUSY_TIMEOUT_MS, connect, formatOf, prepare } from "./sqlite.js";

/** One connection to the SQLite file, which notifies readers after every write. */
export class Database {
  readonly changes: ChangeNotifier;
  readonly backups: BackupFolder;
  readonly #folder: string;
  readonly #inode: number;
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #transaction: Sqlite.Transaction<(work: () => unknown) => unknown>;
  #durable: boolean | undefined;
  #onceDurable: (() => void) | undefined;
  readonly #afterCommit = new Set<() => void>();

  constructor(folder: string, migrations: readonly string[] = MIGRATIONS) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const isUsed = hasBeenUsed(folder);
    if (isUsed) requireDatabaseFile(folder);
    this.#folder = folder;
    this.backups = new BackupFolder(folder);
    this.changes = new ChangeNotifier(join(folder, "bell"), () => this.#refuseIfLost());
    try {
      this.#sqlite = connect(databaseFile(folder));
      this.#inode = statSync(this.#sqlite.name).ino;
      this.#transaction = this.#sqlite.transaction((work) => work());
      const version = this.#checkVersion(migrations);
      if (isUsed && version === 0) throw new DamagedStore(folder, "empty");
      if (version > 0) requireSoundPages(this.#sqlite, folder, false);
      if (version < migrations.length) this.#migrate(migrations, version);
      if (isUsed) requireContents(this.#sqlite, folder);
    } catch (error) {
      throw isCorruption(error) ? foundDamage(folder, messageOf(error)) : error;
    }
    this.changes.install();
  }

  sql<Row = unknown>(text: string): Sqlite.Statement<unknown[], Row> {
    const statement = this.#statements.get(text) ?? prepare(this.#sqlite, text);
    this.#statements.set(text, statement);
    return statement as Sqlite.Statement<unknown[], Row>;
  }

  /**
   * Runs `work` in one write transaction, or as part of the current one. A durable write is on the disk
   * when this returns; any other survives a crash of the process but perhaps not a power cut.
   */
  write<T>(work: () => T, { durable = true }: { durable?: boolean } = {}): T {
    if (this.#sqlite.inTransaction) return work();
    if (durable !== this.#durable) this.#sqlite.exec(`PRAGMA synchronous = ${durable ? "FULL" : "NORMAL"}`);
    this.#durable = durable;
    this.onceDurable(undefined);
    this.#afterCommit.clear();
    const result = this.locked(work);
    if (durable) this.#onceDurable?.();
    if (durable) this.changes.notify();
    else this.changes.notifySoon();
    for (const action of [...this.#afterCommit]) action();
    return result;
  }

  /** Keeps other writers out while `work` runs. By itself it wakes no reader. */
  locked<T>(work: () => T): T {
    this.#refuseIfLost();
    return this.#transaction.immediate(() => {
      // A restore may have had the lock meanwhile.
      this.#refuseIfLost();
      return work();
    }) as T;
  }

  /** Runs `look` on one unchanging view of the data. */
  read<T>(look: () => T): T {
    return this.#transaction.deferred(look) as T;
  }

  /** What to do after the current transaction, if it reaches the disk. A later call replaces an earlier one. */
  onceDurable(action: (() => void) | undefined): void {
    this.#onceDurable = action;
  }

  /** What to do once the current transaction is committed, for a change outside the database that cannot be undone. */
  afterCommit(action: () => void): void {
    this.#afterCommit.add(action);
  }

  /** The next number of a sequence that never repeats. */
  count(name: string): number {
    const bump = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value";
    return this.write(() => this.sql(bump).pluck().get(name) as number, { durable: false });
  }

  /** Makes a sequence go on from `last`, unless it is already past it. */
  countFrom(name: string, last: number): void {
    const raise = "INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET value = max(value, excluded.value)";
    this.write(() => this.sql(raise).run(name, last));
  }

  /** Reads every page, and throws if one is damaged. */
  requireSound(): void {
    requireSoundPages(this.#sqlite, this.#folder, true);
  }

  copyTo(file: string): void {
    writeBackup(this.#sqlite, this.#folder, file);
  }

  /** Whether the file has been deleted, emptied or replaced since it was opened. SQLite would go on writing to it. */
  isLost(): boolean {
    const stats = statSync(this.#sqlite.name, { throwIfNoEntry: false });
    return stats?.ino !== this.#inode || stats.size === 0;
  }

  #refuseIfLost(): void {
    if (!this.isLost()) return;
    requireDatabaseFile(this.#folder);
    throw new Refusal("The database was replaced while this was running, as baton restore does. Start it again.");
  }

  close(): void {
    this.#sqlite.close();
  }

  #checkVersion(migrations: readonly string[]): number {
    const version = formatOf(this.#sqlite);
    if (version <= migrations.length) return version;
    throw new Refusal(
      `${this.#sqlite.name} was written by a newer Baton (format ${version}; this one reads up to ${migrations.length}). ` +
        "It was left untouched. Update Baton, or point BATON_HOME at another folder.",
    );
  }

  #migrate(migrations: readonly string[], version: number): void {
    if (version > 0) {
      this.backups.withDraft((draft) => {
        this.copyTo(draft);
        // If another process has migrated meanwhile, the copy may be of the new format, and that one took its own.
        if (formatOf(this.#sqlite) === version) this.backups.keep(draft, "migration");
      });
    }
    this.#useWriteAheadLog();
    this.write(() => {
      // Another process may have migrated while this one waited for the lock.
      for (const migration of migrations.slice(this.#checkVersion(migrations))) this.#sqlite.exec(migration);
      this.#sqlite.exec(`PRAGMA user_version = ${migrations.length}`);
    });
  }

  /** SQLite does not wait for this particular lock, so processes that start together must retry. */
  #useWriteAheadLog(): void {
    const deadline = performance.now() + BUSY_TIMEOUT_MS;
    for (;;) {
      try {
        this.#sqlite.exec("PRAGMA journal_mode = WAL");
        return;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "SQLITE_BUSY" || performance.now() > deadline) throw error;
      }
    }
  }
}
