import type { Store } from "./store.js";

/** Files all that is kept about a repository under its new path. */
export function moveRepositoryData({ db }: Store, from: string, to: string): void {
  if (from === to) return;
  db.write(() => {
    for (const table of ["tasks", "spending"]) db.sql(`UPDATE ${table} SET repo = ? WHERE repo = ?`).run(to, from);
    db.sql("UPDATE OR REPLACE repo_data SET repo = ? WHERE repo = ?").run(to, from);
  });
}
