import type { Actor } from "../core/events.js";
import { isInside } from "../system/paths.js";
import { backUpAutomatically } from "./backups.js";
import { digestOf, ERASED } from "./hash-chain.js";
import type { Topic } from "./repo-data.js";
import type { Store } from "./store.js";

interface Purged {
  repo: string;
  hasTask(id: unknown): boolean;
  hasFolder(path: unknown): boolean;
}

interface Fields {
  cwd?: string;
  repo?: string;
  task?: number;
  line?: string;
  input?: { task?: number };
}

type Belongs = (purged: Purged, key: string, value: unknown) => boolean;

const never: Belongs = () => false;
const byFolder: Belongs = ({ hasFolder }, key) => hasFolder(key);
const byRoot: Belongs = ({ repo }, key) => key === repo;
const byTaskInKey: Belongs = ({ hasTask }, key) => hasTask(Number(/^task (\d+)/.exec(key)?.[1]));
const byTaskAsValue: Belongs = ({ hasTask }, _key, value) => hasTask(value);

const byFields: Belongs = ({ hasTask, hasFolder }, _key, value) => {
  const { cwd, repo, task, input } = value as Fields;
  return hasFolder(cwd ?? repo) || hasTask(task ?? input?.task);
};

/** A menu's button is a line of text, which does not say what repository it came from. */
const isMenuButton: Belongs = (_purged, _key, value) =>
  (value as Fields).line !== undefined && (value as Fields).task === undefined;

/** How to tell that a row is about the repository. A new topic does not compile until it is listed. */
const BELONGS: Record<Topic, Belongs> = {
  trust: byRoot,
  rules: byRoot,
  memory: byRoot,
  switches: byRoot,
  imported: byRoot,
  name: byRoot,
  toolchain: byRoot,
  mover: byRoot,
  approved: byRoot,
  typed: byFolder,
  "on-screen": byTaskInKey,
  cursor: byTaskInKey,
  shown: byTaskInKey,
  binding: byFields,
  "editor-session": byFields,
  bundle: byTaskAsValue,
  shipped: ({ repo }, key) => key.endsWith(` ${repo}`),
  telegram: (...row) => [byTaskInKey, byTaskAsValue, byFields, isMenuButton].some((belongs) => belongs(...row)),
  // It holds only numbers, and goes once the node has been told to delete its copy of the task.
  placement: never,
  "costs-since": never,
  limit: never,
  windows: never,
  changelog: never,
  hub: never,
  phone: never,
  device: never,
  broker: never,
  node: never,
  assignment: never,
  snapshot: never,
};

/** Erases a repository's tasks and all else that is kept about it. Events keep their headers, so the chain still verifies. */
export async function eraseRepository(store: Store, repo: string, tasks: number[], actor: Actor): Promise<void> {
  const { db, log, environments, records } = store;
  db.write(() => {
    for (const task of tasks) {
      eraseEvents(store, "task = ?", task);
      for (const table of ["drafts", "conversations", "edits"]) db.sql(`DELETE FROM ${table} WHERE task = ?`).run(task);
      db.sql("DELETE FROM tasks WHERE id = ?").run(task);
    }
    const entries = eraseEvents(
      store,
      "task = 0 AND type != 'repo.purged' AND nullif(payload, '') ->> 'repo' = ?",
      repo,
    );
    // The money is spent all the same, and monthly limits must go on counting it.
    db.sql("UPDATE spending SET repo = '(purged)', task = NULL, run = NULL WHERE repo = ?").run(repo);
    db.sql("UPDATE calls SET answer = NULL").run();
    eraseRows(store, repo, new Set(tasks));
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

function eraseRows({ repoData }: Store, repo: string, tasks: Set<unknown>): void {
  const nested = repoData.all("name").flatMap(([path]) => (path !== repo && isInside(path, repo) ? path : []));
  const purged: Purged = {
    repo,
    hasTask: (id) => tasks.has(id),
    hasFolder: (path) => typeof path === "string" && isInside(path, repo) && !nested.some((it) => isInside(path, it)),
  };
  for (const [topic, belongs] of Object.entries(BELONGS) as [Topic, Belongs][]) {
    for (const [key, value] of repoData.all(topic)) if (belongs(purged, key, value)) repoData.remove(key, topic);
  }
}
