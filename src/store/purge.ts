import type { Actor } from "../domain/events.js";
import { digestOf, ERASED } from "./chain.js";
import type { Store } from "./store.js";

/** Erases a repository's tasks and all else that is kept about it. Events keep their headers, so the chain still verifies. */
export function eraseRepository(
  { db, log, repoData, environments }: Store,
  repo: string,
  tasks: number[],
  actor: Actor,
): void {
  db.write(() => {
    for (const task of tasks) {
      const events = db
        .sql<{ seq: number; salt: string; payload: string }>("SELECT seq, salt, payload FROM events WHERE task = ?")
        .all(task);
      for (const { seq, salt, payload } of events)
        db.sql("UPDATE events SET payload = '', salt = ? WHERE seq = ?").run(ERASED + digestOf(salt, payload), seq);
      for (const table of ["drafts", "conversations", "edits"]) db.sql(`DELETE FROM ${table} WHERE task = ?`).run(task);
      db.sql("DELETE FROM repo_data WHERE repo LIKE ?").run(`task ${task} %`);
      db.sql("DELETE FROM tasks WHERE id = ?").run(task);
    }
    // The money is spent all the same, and monthly limits must go on counting it.
    db.sql("UPDATE spending SET repo = '(purged)', task = NULL, run = NULL WHERE repo = ?").run(repo);
    db.sql("UPDATE calls SET answer = NULL").run();
    repoData.remove(repo);
    log.record({ type: "repo.purged", repo, tasks }, actor);
  });
  environments.sweep();
  // Free pages still hold earlier versions of the rows.
  db.sql("VACUUM").run();
  db.sql("PRAGMA wal_checkpoint(TRUNCATE)").get();
}
