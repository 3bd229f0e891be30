import type { Database } from "./database.js";

const KEPT_MS = 7 * 86_400_000;

export class Calls {
  constructor(private readonly db: Database) {}

  /** Records a call before it runs. For one that has begun before, its answer, or null if it has none. */
  begin(id: string): string | null | undefined {
    return this.db.write(() => {
      this.db.sql("DELETE FROM calls WHERE at < ?").run(Date.now() - KEPT_MS);
      const earlier = this.db.sql<string | null>("SELECT answer FROM calls WHERE id = ?").pluck().get(id);
      if (earlier === undefined) this.db.sql("INSERT INTO calls VALUES (?, ?, NULL)").run(id, Date.now());
      return earlier;
    });
  }

  finish(id: string, answer: string): void {
    this.db.write(() => this.db.sql("UPDATE calls SET answer = ? WHERE id = ?").run(answer, id), { durable: false });
  }
}
