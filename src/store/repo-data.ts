import type { Database } from "./database.js";

export type Topic =
  | "trust"
  | "rules"
  | "memory"
  | "switches"
  | "costs-since"
  | "imported"
  | "name"
  | "toolchain"
  | "limit"
  | "windows"
  | "changelog"
  | "on-screen"
  | "typed"
  | "hub"
  | "phone"
  | "device"
  | "cursor"
  | "binding"
  | "bundle"
  | "broker"
  | "node"
  | "mover"
  | "placement"
  | "shown"
  | "shipped"
  | "assignment"
  | "snapshot"
  | "approved"
  | "editor-session"
  | "telegram";

/** What this user keeps about each repository or account, such as trusted settings. The store does not look inside. */
export class RepoData {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  get<Value>(repo: string, topic: Topic): Value | undefined {
    const value = this.#db
      .sql<string>("SELECT value FROM repo_data WHERE repo = ? AND topic = ?")
      .pluck()
      .get(repo, topic);
    return value === undefined ? undefined : JSON.parse(value);
  }

  all<Value>(topic: Topic): [string, Value][] {
    const select = this.#db.sql<{ repo: string; value: string }>(
      "SELECT repo, value FROM repo_data WHERE topic = ? ORDER BY value",
    );
    return select.all(topic).map(({ repo, value }) => [repo, JSON.parse(value)]);
  }

  /** With no topic, all that is kept about it. */
  remove(repo: string, topic?: Topic): void {
    this.#db.write(() =>
      this.#db.sql("DELETE FROM repo_data WHERE repo = ? AND topic = ifnull(?, topic)").run(repo, topic ?? null),
    );
  }

  set(repo: string, topic: Topic, value: unknown): void {
    this.#db.write(() =>
      this.#db.sql("REPLACE INTO repo_data VALUES (?, ?, ?)").run(repo, topic, JSON.stringify(value)),
    );
  }
}
