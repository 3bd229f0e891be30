import type { Database } from "./database.js";

const KEPT = 50;

export interface Edit {
  id: number;
  run: number;
  at: number;
  undone: 0 | 1;
  /** Null when it stands for all that the run changed. */
  path: string | null;
}

export interface Contents {
  before: Uint8Array | null;
  after: Uint8Array | null;
}

/** Each task's undo history. */
export class Edits {
  constructor(private readonly db: Database) {}

  /** A new edit ends the chance to redo. */
  add(task: number, run: number, file?: { path: string } & Contents): void {
    const trim = `DELETE FROM edits WHERE task = :task AND id NOT IN
                  (SELECT id FROM edits WHERE task = :task AND NOT undone ORDER BY id DESC LIMIT ${KEPT - 1})`;
    this.db.sql(trim).run({ task });
    this.db
      .sql("INSERT INTO edits VALUES (NULL, ?, ?, ?, 0, ?, ?, ?)")
      .run(task, run, Date.now(), file?.path ?? null, file?.before ?? null, file?.after ?? null);
  }

  list(task: number): Edit[] {
    return this.db.sql<Edit>("SELECT id, run, at, undone, path FROM edits WHERE task = ? ORDER BY id").all(task);
  }

  contents({ id }: Edit): Contents {
    return this.db.sql<Contents>("SELECT before, after FROM edits WHERE id = ?").get(id) as Contents;
  }

  toggle({ id }: Edit): void {
    this.db.sql("UPDATE edits SET undone = NOT undone WHERE id = ?").run(id);
  }

  clear(task: number): void {
    this.db.write(() => this.db.sql("DELETE FROM edits WHERE task = ?").run(task));
  }
}
