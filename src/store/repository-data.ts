import type { Actor } from "../core/events.js";
import { isInside } from "../system/paths.js";
import { backUpAutomatically } from "./backups.js";
import { digestOf, ERASED } from "./hash-chain.js";
import type { Store } from "./store.js";

interface Purged {
  repo: string;
  tasks: number[];
  /** Other repositories inside its folder, whose data stays. */
  nested: string[];
}

/** Erases a repository's tasks and all else that is kept about it. Events keep their headers, so the chain still verifies. */
export async function eraseRepository(store: Store, purged: Purged, actor: Actor): Promise<void> {
  const { repo, tasks } = purged;
  const { db, log, environments, records } = store;
  db.write(() => {
    for (const task of tasks) {
      eraseEvents(store, "task = ?", task);
      for (const table of ["drafts", "conversations", "edits"]) db.sql(`DELETE FROM ${table} WHERE task = ?`).run(task);
      db.sql("DELETE FROM tasks WHERE id = ?").run(task);
    }
    const aboutRepository = "task = 0 AND type != 'repo.purged' AND nullif(payload, '') ->> 'repo' = ?";
    const entries = eraseEvents(store, aboutRepository, repo);
    // The money is spent all the same, and monthly limits must go on counting it.
    db.sql("UPDATE spending SET repo = '(purged)', task = NULL, run = NULL WHERE repo = ?").run(repo);
    db.sql("UPDATE calls SET answer = NULL").run();
    eraseRows(store, purged);
    log.record({ type: "repo.purged", repo, tasks, entries }, actor);
  });
  records.write(tasks);
  environments.sweep();
  // Free pages still hold earlier versions of the rows.
  db.sql("VACUUM").run();
  db.sql("PRAGMA wal_checkpoint(TRUNCATE)").get();
  // The new backup comes first, so that there is never none.
  await db.backups.dropCopiesHolding(repo, backUpAutomatically(store));
}

/** Returns their numbers. */
function eraseEvents({ db }: Store, condition: string, value: unknown): number[] {
  const select = `SELECT seq, salt, payload FROM events WHERE payload != '' AND ${condition}`;
  const events = db.sql<{ seq: number; salt: string; payload: string }>(select).all(value);
  for (const { seq, salt, payload } of events)
    db.sql("UPDATE events SET payload = '', salt = ? WHERE seq = ?").run(ERASED + digestOf(salt, payload), seq);
  return events.map(({ seq }) => seq);
}

function eraseRows(store: Store, purged: Purged): void {
  const tasks = new Set(purged.tasks);
  const holds = (path: string): boolean =>
    isInside(path, purged.repo) && !purged.nested.some((it) => isInside(path, it));
  for (const definition of store.collections) {
    const rows = store.collection(definition);
    for (const [key, value] of rows.entries()) {
      const { repo, folder, task, anyRepository } = definition.subject(key, value);
      if (anyRepository || repo === purged.repo || (folder && holds(folder)) || (task && tasks.has(task)))
        rows.remove(key);
    }
  }
}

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
