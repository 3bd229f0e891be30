import { flowFields } from "../core/flow.js";
import type { Task, TaskKind } from "../core/task.js";

/**
 * Entry N takes the schema from version N to N + 1, and `PRAGMA user_version` holds the version.
 * Once released an entry never changes: add another.
 */
export const MIGRATIONS: readonly string[] = [
  `
  -- Redacted, and chained by mac.
  CREATE TABLE events (
    seq     INTEGER PRIMARY KEY,
    task    INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    type    TEXT NOT NULL,
    actor   TEXT NOT NULL,
    payload TEXT NOT NULL,
    salt    TEXT NOT NULL,
    mac     TEXT NOT NULL
  );
  CREATE INDEX events_by_task ON events (task, seq);

  -- The projection: each task's events folded into one document, with the columns that queries need.
  -- What a person wrote and what waits for approval must stay exact, so here they are not redacted.
  CREATE TABLE tasks (
    id        INTEGER PRIMARY KEY,
    repo      TEXT NOT NULL,
    state     TEXT NOT NULL,
    has_slot  INTEGER NOT NULL,
    alert_due INTEGER NOT NULL,
    document  TEXT NOT NULL
  );
  CREATE INDEX tasks_by_state ON tasks (state);
  CREATE INDEX tasks_with_slot ON tasks (repo) WHERE has_slot;
  CREATE INDEX tasks_to_announce ON tasks (id) WHERE alert_due;

  CREATE TABLE claims (
    epoch     INTEGER PRIMARY KEY AUTOINCREMENT,
    task      INTEGER NOT NULL UNIQUE,
    purpose   TEXT NOT NULL,
    lease     TEXT UNIQUE,
    owner     TEXT NOT NULL,
    processes TEXT NOT NULL
  );

  -- Text that an agent is still writing. It is dropped once the whole message is an event.
  CREATE TABLE drafts (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER NOT NULL,
    run  INTEGER NOT NULL,
    text TEXT NOT NULL
  );

  -- The built-in agent's conversations. They must stay exact to resume, so they are not redacted.
  CREATE TABLE conversations (
    id           INTEGER PRIMARY KEY,
    task         INTEGER NOT NULL,
    conversation TEXT NOT NULL,
    entry        TEXT NOT NULL
  );
  CREATE INDEX conversations_by_name ON conversations (conversation, id);

  -- What can be undone: one file's bytes, or with no path all that a run changed.
  CREATE TABLE edits (
    id     INTEGER PRIMARY KEY,
    task   INTEGER NOT NULL,
    run    INTEGER NOT NULL,
    at     INTEGER NOT NULL,
    undone INTEGER NOT NULL,
    path   TEXT,
    before BLOB,
    after  BLOB
  );
  CREATE INDEX edits_by_task ON edits (task, id);

  CREATE TABLE spending (
    at           INTEGER NOT NULL,
    repo         TEXT NOT NULL,
    task         INTEGER,
    run          INTEGER,
    agent        TEXT NOT NULL,
    provider     TEXT,
    inputTokens  INTEGER NOT NULL,
    cachedTokens INTEGER NOT NULL,
    outputTokens INTEGER NOT NULL,
    costUsd      REAL
  );
  CREATE INDEX spending_by_provider ON spending (provider, at, costUsd);

  -- Commands from a browser or phone, by their own id, so that a retry never runs twice.
  CREATE TABLE calls (id TEXT PRIMARY KEY, at INTEGER NOT NULL, answer TEXT) WITHOUT ROWID;
  CREATE INDEX calls_by_age ON calls (at);

  CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE repo_data (repo TEXT, topic TEXT, value TEXT NOT NULL, PRIMARY KEY (repo, topic)) WITHOUT ROWID;
  `,
];

/** The first release stored no kind. It could be told from the first of these fields that was set. */
const KIND_FIELDS = ["act", "debate", "race", "chat"];

/** Fills in what a task lacks if an earlier release wrote it. One may still be running, so this is done on every read. */
export function upgradeTask(stored: Partial<Task>): Task {
  stored.kind ??= (KIND_FIELDS.find((field) => stored[field as keyof Task]) ?? "change") as TaskKind;
  // In place, since a list reads many tasks and copying each is slow.
  for (const [field, value] of flowFields()) if (!(field in stored)) Reflect.set(stored, field, value);
  return stored as Task;
}
