import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { messageOf, Refusal } from "../domain/errors.js";
import { Bell } from "./bell.js";
import { MIGRATIONS } from "./migrations.js";

const BUSY_TIMEOUT_MS = 30_000;

/** One connection to the SQLite file, and the bell that is rung after every write to it. */
export class Database {
  readonly bell: Bell;
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #transaction: Sqlite.Transaction<(work: () => unknown) => unknown>;
  #durable: boolean | undefined;
  #onceDurable: (() => void) | undefined;
  readonly #afterCommit = new Set<() => void>();

  constructor(folder: string, migrations: readonly string[] = MIGRATIONS) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const nativeBinding = loadBinding() as string;
    this.#sqlite = new Sqlite(join(folder, "baton.db"), { nativeBinding, timeout: BUSY_TIMEOUT_MS });
    this.#transaction = this.#sqlite.transaction((work) => work());
    const version = this.#checkVersion(migrations);
    this.bell = new Bell(join(folder, "bell"));
    if (version < migrations.length) this.#migrate(migrations);
  }

  sql<Row = unknown>(text: string): Sqlite.Statement<unknown[], Row> {
    const statement = this.#statements.get(text) ?? this.#sqlite.prepare(text);
    this.#statements.set(text, statement);
    return statement as Sqlite.Statement<unknown[], Row>;
  }

  /**
   * Runs `work` in one write transaction, or as part of the current one. A durable write is on the disk
   * when this returns; any other survives a crash of the process but perhaps not a power cut.
   */
  write<T>(work: () => T, { durable = true }: { durable?: boolean } = {}): T {
    if (this.#sqlite.inTransaction) return work();
    if (durable !== this.#durable) this.#sqlite.pragma(`synchronous = ${durable ? "FULL" : "NORMAL"}`);
    this.#durable = durable;
    this.onceDurable(undefined);
    this.#afterCommit.clear();
    const result = this.#transaction.immediate(work) as T;
    if (durable) this.#onceDurable?.();
    if (durable) this.bell.ring();
    else this.bell.ringSoon();
    for (const action of [...this.#afterCommit]) action();
    return result;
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

  close(): void {
    this.#sqlite.close();
  }

  #checkVersion(migrations: readonly string[]): number {
    const version = this.#sqlite.pragma("user_version", { simple: true }) as number;
    if (version <= migrations.length) return version;
    throw new Refusal(
      `${this.#sqlite.name} was written by a newer Baton (format ${version}; this one reads up to ${migrations.length}). ` +
        "It was left untouched. Update Baton, or point BATON_HOME at another folder.",
    );
  }

  #migrate(migrations: readonly string[]): void {
    this.#useWriteAheadLog();
    this.write(() => {
      // Another process may have migrated while this one waited for the lock.
      for (const migration of migrations.slice(this.#checkVersion(migrations))) this.#sqlite.exec(migration);
      this.#sqlite.pragma(`user_version = ${migrations.length}`);
    });
  }

  /** SQLite does not wait for this particular lock, so processes that start together must retry. */
  #useWriteAheadLog(): void {
    const deadline = performance.now() + BUSY_TIMEOUT_MS;
    for (;;) {
      try {
        this.#sqlite.pragma("journal_mode = WAL");
        return;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "SQLITE_BUSY" || performance.now() > deadline) throw error;
      }
    }
  }
}

/** The library's JavaScript is bundled, so it cannot find its compiled half by itself. */
function loadBinding(): unknown {
  try {
    return createRequire(import.meta.url)("better-sqlite3/build/Release/better_sqlite3.node");
  } catch (error) {
    throw new Refusal(
      `SQLite's compiled module could not be loaded: ${messageOf(error).split("\n")[0]}\n` +
        "Its install script was blocked, or Node has changed since. Install Baton again, " +
        "adding --allow-scripts=better-sqlite3 on npm 12. In a clone, run: npm rebuild better-sqlite3",
    );
  }
}
