import type { ZodMiniType } from "zod/mini";
import type { Database } from "./database.js";

/** What a row is about. Purging a repository erases the rows about it, its folders and its tasks. */
export interface Subject {
  repo?: string;
  folder?: string;
  task?: number;
  /** It may tell of any repository, so every purge erases it. */
  anyRepository?: boolean;
}

/** How a repository's value travels in an export file. */
export interface Transfer<Value> {
  /** Every command loads the collections, and most need no schema. */
  loadSchema(): Promise<ZodMiniType<Value>>;
  merge(own: Value | undefined, imported: Value): Value;
  /** For the person who imports it. */
  notice: string;
}

/** A set of JSON values by key, in the `repo_data` table. Whoever owns it declares it in a `storage.ts`. */
export interface CollectionDefinition<Value = unknown> {
  topic: string;
  /** Starts each stored key. It tells apart the collections that share a topic. */
  prefix?: string;
  subject(key: string, value: Value): Subject;
  transfer?: Transfer<Value>;
}

export const defineCollection = <Value>(definition: CollectionDefinition<Value>): CollectionDefinition<Value> =>
  definition;

/** Keyed by a repository's root. Pass `null` for a value that an export leaves behind. */
export const perRepository = <Value>(topic: string, transfer: Transfer<Value> | null): CollectionDefinition<Value> => ({
  topic,
  subject: (repo) => ({ repo }),
  transfer: transfer ?? undefined,
});

/** Each key starts with a task's number. */
export const perTask = <Value>(topic: string): CollectionDefinition<Value> => ({
  topic,
  prefix: "task ",
  subject: (key) => ({ task: Number.parseInt(key, 10) }),
});

/** About this computer or an account, and no repository. */
export const perInstallation = <Value>(topic: string, prefix?: string): CollectionDefinition<Value> => ({
  topic,
  prefix,
  subject: () => ({}),
});

/** The key of a collection that holds a single value. */
export const ONLY = "";

export class Collection<Value> {
  readonly #db: Database;
  readonly #topic: string;
  readonly #prefix: string;

  constructor(db: Database, { topic, prefix = "" }: CollectionDefinition<Value>) {
    this.#db = db;
    this.#topic = topic;
    this.#prefix = prefix;
  }

  get(key: string | number): Value | undefined {
    const select = this.#db.sql<string>("SELECT value FROM repo_data WHERE repo = ? AND topic = ?");
    const value = select.pluck().get(this.#prefix + key, this.#topic);
    return value === undefined ? undefined : JSON.parse(value);
  }

  entries(): [string, Value][] {
    const select = this.#db.sql<{ repo: string; value: string }>(
      "SELECT repo, value FROM repo_data WHERE topic = ? ORDER BY value",
    );
    return select
      .all(this.#topic)
      .filter(({ repo }) => repo.startsWith(this.#prefix))
      .map(({ repo, value }) => [repo.slice(this.#prefix.length), JSON.parse(value)]);
  }

  set(key: string | number, value: Value): void {
    const replace = this.#db.sql("REPLACE INTO repo_data VALUES (?, ?, ?)");
    this.#db.write(() => replace.run(this.#prefix + key, this.#topic, JSON.stringify(value)));
  }

  remove(key: string | number): void {
    const remove = this.#db.sql("DELETE FROM repo_data WHERE repo = ? AND topic = ?");
    this.#db.write(() => remove.run(this.#prefix + key, this.#topic));
  }
}
