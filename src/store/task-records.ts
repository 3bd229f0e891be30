import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Task } from "../core/task.js";
import { replaceFile } from "../system/paths.js";
import type { Claim } from "./claims.js";
import type { Database } from "./database.js";
import { MIGRATIONS } from "./migrations.js";

/** What a restore needs to know about a task that is newer than the backup, or has changed since. */
export interface TaskRecord {
  format: number;
  /** Null once it is purged. The file stays, so that its number is never used again. */
  task: Task | null;
  claim: Pick<Claim, "purpose" | "owner"> | null;
  /** How many request ids had been given out. */
  requests: number;
}

const SELECT = `SELECT json_object(
  'format', ${MIGRATIONS.length},
  'task', json((SELECT document FROM tasks WHERE id = :id)),
  'claim', json((SELECT json_object('purpose', purpose, 'owner', json(owner)) FROM claims WHERE task = :id)),
  'requests', ifnull((SELECT value FROM counters WHERE name = 'request'), 0))`;

const folderIn = (privateFolder: string): string => join(privateFolder, "task-records");

/** One file for each task, outside the database, with its latest state but not its log. */
export class TaskRecords {
  readonly #db: Database;
  readonly #folder: string;
  readonly #changed = new Set<number>();

  constructor(db: Database, privateFolder: string) {
    this.#db = db;
    this.#folder = folderIn(privateFolder);
  }

  /** Brings the task's record up to date once the current transaction is committed. */
  note(task: number): void {
    this.#changed.add(task);
    this.#db.afterCommit(this.#writeChanged);
  }

  /** Under the write lock, so that an older state never replaces a newer one. */
  write(tasks: Iterable<number>): void {
    for (const id of tasks) {
      this.#db.locked(() => {
        mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
        replaceFile(this.#fileOf(id), this.#db.sql<string>(SELECT).pluck().get({ id }) as string, { flush: false });
      });
    }
  }

  /** Whether a task has been made that the database has not heard of, as when an older copy was put in its place. */
  isAheadOfDatabase(): boolean {
    const select = this.#db.sql<number>("SELECT value FROM counters WHERE name = 'task'").pluck();
    const last = select.get();
    const file = this.#fileOf((last ?? 0) + 1);
    if (!existsSync(file) || !parseRecord(readFileSync(file, "utf8"))?.task) return false;
    // Another process may have made it just now.
    return select.get() === last;
  }

  writeAll(): void {
    this.write(this.#ids());
  }

  /** For tasks that an earlier release made. */
  addMissing(): void {
    this.write(this.#ids().filter((id) => !existsSync(this.#fileOf(id))));
  }

  readonly #writeChanged = (): void => {
    try {
      this.write(this.#changed);
      this.#changed.clear();
    } catch {
      // The change is committed and must not look failed. They stay noted, and go with the next change.
    }
  };

  #ids(): number[] {
    return this.#db.sql<number>("SELECT id FROM tasks").pluck().all();
  }

  #fileOf(task: number): string {
    return join(this.#folder, `${task}.json`);
  }
}

/** By task number, lowest first. A record that is damaged, or of a newer format, is undefined. Needs no database. */
export function readTaskRecords(privateFolder: string): Map<number, TaskRecord | undefined> {
  const folder = folderIn(privateFolder);
  const ids = (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => /^(\d+)\.json$/.exec(name)?.[1] ?? []);
  const sorted = ids.map(Number).sort((a, b) => a - b);
  return new Map(sorted.map((id) => [id, parseRecord(readFileSync(join(folder, `${id}.json`), "utf8"))]));
}

function parseRecord(text: string): TaskRecord | undefined {
  try {
    const record: TaskRecord | null = JSON.parse(text);
    return record && record.format <= MIGRATIONS.length ? record : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
