import type { Database } from "./database.js";

export interface Draft {
  id: number;
  run: number;
  text: string;
}

/** Pieces of the messages that agents are still writing. */
export class Drafts {
  constructor(private readonly db: Database) {}

  add(task: number, run: number, text: string): void {
    this.db.sql("INSERT INTO drafts (task, run, text) VALUES (?, ?, ?)").run(task, run, text);
  }

  read(task: number, after = 0): Draft[] {
    const select = "SELECT id, run, text FROM drafts WHERE task = ? AND id > ? ORDER BY id";
    return this.db.sql<Draft>(select).all(task, after);
  }

  /** The pieces of all tasks. */
  readAll(after: number): (Draft & { task: number })[] {
    return this.db.sql<Draft & { task: number }>("SELECT * FROM drafts WHERE id > ? ORDER BY id LIMIT 500").all(after);
  }

  /** Removes a run's pieces and returns them joined. */
  take(task: number, run: number): string {
    const pieces = this.read(task).filter((draft) => draft.run === run);
    this.db.sql("DELETE FROM drafts WHERE task = ? AND run = ?").run(task, run);
    return pieces.map((draft) => draft.text).join("");
  }
}
