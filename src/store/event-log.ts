import type { Actor, AnyEvent, GeneralEvent, LoggedEvent } from "../core/events.js";
import type { Secrets } from "../core/secrets.js";
import type { Database } from "./database.js";
import type { Covered, HashChain } from "./hash-chain.js";
import { retain } from "./sqlite.js";

const PAGE_SIZE = 500;

type EventRow = Omit<Covered, "salt">;

export class EventLog {
  constructor(
    private readonly db: Database,
    private readonly chain: HashChain,
    private readonly secrets: Secrets,
  ) {}

  /** Returns the event as it was stored. Only `Tasks` calls this, in the transaction that updates the projection. */
  append<Event extends AnyEvent>(task: number, event: Event, actor: Actor, at: number): Event {
    const redacted = this.secrets.redact(event);
    const { type, ...payload } = redacted;
    const row = this.chain.extend({ task, at, type, actor: JSON.stringify(actor), payload: JSON.stringify(payload) });
    this.db.sql("INSERT INTO events VALUES (:seq, :task, :at, :type, :actor, :payload, :salt, :mac)").run(row);
    return redacted;
  }

  record(event: GeneralEvent, actor: Actor): void {
    this.db.write(() => this.append(0, event, actor, Date.now()));
  }

  /** The events of one task, or of all. The caller must not write until it has finished reading. */
  *newestFirst(task: number | undefined): Generator<LoggedEvent> {
    const select = this.db.sql<EventRow>(
      `SELECT * FROM events WHERE payload != '' ${task ? "AND task = ?" : ""} ORDER BY seq DESC`,
    );
    for (const row of retain(select.iterate(...(task ? [task] : [])))) yield parse(row);
  }

  /** A task's events past a cursor. It reads a page at a time, so the caller may write between events. */
  *read(task: number, after = 0): Generator<LoggedEvent> {
    const page = this.db.sql<EventRow>("SELECT * FROM events WHERE task = ? AND seq > ? ORDER BY seq LIMIT ?");
    for (let cursor: number | undefined = after; cursor !== undefined; ) {
      const rows: EventRow[] = page.all(task, cursor, PAGE_SIZE);
      yield* rows.map(parse);
      cursor = rows[PAGE_SIZE - 1]?.seq;
    }
  }

  lastSeq(): number {
    return this.db.sql<number>("SELECT ifnull(max(seq), 0) FROM events").pluck().get() as number;
  }

  /** The events of all tasks past a cursor. */
  readAll(after: number, limit = PAGE_SIZE): LoggedEvent[] {
    const select = "SELECT * FROM events WHERE seq > ? AND payload != '' ORDER BY seq LIMIT ?";
    return this.db.sql<EventRow>(select).all(after, limit).map(parse);
  }

  /** The tasks whose state has changed past a cursor. */
  changedTasks(after: number): number[] {
    const sql = "SELECT DISTINCT task FROM events NOT INDEXED WHERE seq > ? AND task > 0 AND type NOT LIKE 'trace.%'";
    return this.db.sql<number>(sql).pluck().all(after);
  }

  /** The cursor from which `read` gives a task's last `count` events before `before`. */
  cursorBack(task: number, count: number, before = Number.MAX_SAFE_INTEGER): number {
    const select = "SELECT seq FROM events WHERE task = ? AND seq < ? ORDER BY seq DESC LIMIT 1 OFFSET ?";
    return this.db.sql<number>(select).pluck().get(task, before, count) ?? 0;
  }

  latest<Type extends LoggedEvent["type"]>(task: number, type: Type): Extract<LoggedEvent, { type: Type }> | undefined {
    const select = "SELECT * FROM events WHERE task = ? AND type = ? ORDER BY seq DESC";
    const row = this.db.sql<EventRow>(select).get(task, type);
    return row && (parse(row) as Extract<LoggedEvent, { type: Type }>);
  }

  /** The answers that a task's requests have had, oldest first. */
  answers(task: number): Extract<LoggedEvent, { type: "request.answered" }>[] {
    const select = "SELECT * FROM events WHERE task = ? AND type = 'request.answered' AND payload != '' ORDER BY seq";
    return this.db.sql<EventRow>(select).all(task).map(parse) as ReturnType<EventLog["answers"]>;
  }

  /** For each task, something that an agent said which holds `text`. */
  saying(text: string): Map<number, string> {
    const select = `SELECT task, payload ->> 'text' FROM events WHERE type = 'trace.message' AND payload != ''
                    AND instr(lower(payload ->> 'text'), lower(?)) GROUP BY task`;
    return new Map(this.db.sql<[number, string]>(select).raw().all(text));
  }

  /** The text that run `run` was last sent. */
  briefOf(task: number, run: number): string | undefined {
    const select = `SELECT payload ->> 'brief' FROM events
                    WHERE task = ? AND type = 'run.briefed' AND payload ->> 'run' = ? ORDER BY seq DESC`;
    return this.db.sql<string>(select).pluck().get(task, run);
  }
}

function parse({ seq, task, at, type, actor, payload }: EventRow): LoggedEvent {
  return { seq, task, at, type, actor: JSON.parse(actor), ...JSON.parse(payload) };
}
