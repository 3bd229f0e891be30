import type { Store } from "./store.js";

/** Files all that is kept about a repository under its new path. */
export function moveRepositoryData({ db }: Store, from: string, to: string): void {
  if (from === to) return;
  db.write(() => {
    for (const table of ["tasks", "spending"]) db.sql(`UPDATE ${table} SET repo = ? WHERE repo = ?`).run(to, from);
    db.sql("UPDATE OR REPLACE repo_data SET repo = ? WHERE repo = ?").run(to, from);
  });
}

/** For when another repository has taken the old path. That one keeps the name. */
export function copyRepositoryData({ db }: Store, from: string, to: string): void {
  const copy = `INSERT OR IGNORE INTO repo_data (repo, topic, value)
                SELECT ?, topic, value FROM repo_data WHERE repo = ? AND topic != 'name'`;
  db.write(() => db.sql(copy).run(to, from));
}

export function moveTaskRows({ db }: Store, task: number, to: string): void {
  db.write(() => {
    db.sql("UPDATE tasks SET repo = ? WHERE id = ?").run(to, task);
    db.sql("UPDATE spending SET repo = ? WHERE task = ?").run(to, task);
  });
}
