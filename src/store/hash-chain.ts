import { closeSync, constants, existsSync, fsyncSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../system/paths.js";
import type { Database } from "./database.js";
import { retain } from "./sqlite.js";

// `baton list` writes nothing, and loading this module would cost it a twentieth of its time.
const crypto = (): typeof import("node:crypto") => process.getBuiltinModule("node:crypto");

export interface Link {
  seq: number;
  mac: string;
}

/** The columns of an event that its MAC covers. The payload enters as a salted hash, so that it can be erased. */
export interface Covered {
  seq: number;
  task: number;
  at: number;
  type: string;
  actor: string;
  payload: string;
  salt: string;
}

export type Verification = { intact: true; entries: number } | { intact: false; entries: number; problem: string };

/** Marks a salt that has been replaced by the hash of what was erased. */
export const ERASED = "erased:";

export const digestOf = (salt: string, payload: string): string => crypto().hash("sha256", salt + payload);

const START: Link = { seq: 0, mac: "" };
const HEAD_BYTES = 192;

/**
 * The keyed hash chain over the events. Its head is also kept in a file, which is what reveals a log that was cut short.
 */
export class HashChain {
  readonly #db: Database;
  readonly #keyFile: string;
  readonly #headFile: string;
  #key: Buffer | undefined;
  /** The head is read for every event, but seldom changes. */
  #genuineHead: string | undefined;

  constructor(db: Database, folder: string) {
    this.#db = db;
    this.#keyFile = join(folder, "audit.key");
    this.#headFile = join(folder, "audit.head");
  }

  /** Completes an event as the next link. Call it in the transaction that inserts the event. */
  extend(event: Omit<Covered, "seq" | "salt">): Covered & Link {
    if (!this.#key && !existsSync(this.#keyFile)) this.#createKey();
    const last = this.#db.sql<Link>("SELECT seq, mac FROM events ORDER BY seq DESC LIMIT 1").get() ?? START;
    // A lost head or a lost tail leaves a gap for good. Otherwise the next write would cover it up.
    const head = this.#readHead() ?? { ...last, seq: last.seq + 1 };
    const previous = head.seq > last.seq ? head : last;
    const covered = { ...event, seq: previous.seq + 1, salt: crypto().randomUUID() };
    const link = { ...covered, mac: this.#macOf(covered, previous.mac) };
    this.#db.onceDurable(() => this.#advanceHead(link));
    return link;
  }

  /** Streams the whole log. */
  verify(): Verification {
    const rows = this.#db.sql<Covered & Link>("SELECT * FROM events ORDER BY seq");
    let previous = START;
    const broken = (problem: string): Verification => ({ intact: false, entries: previous.seq, problem });
    if (!existsSync(this.#keyFile)) {
      return rows.get() || existsSync(this.#headFile)
        ? broken(`The key ${this.#keyFile} is missing.`)
        : { intact: true, entries: 0 };
    }
    // The head is read first, so that whatever is written meanwhile only lengthens the log.
    const head = this.#readHead();
    // The erased entries that no purge has yet owned up to: by task, or one by one where they have none.
    const erased = new Map<string, number>();
    for (const row of retain(rows.iterate())) {
      if (row.seq !== previous.seq + 1) return broken(`Entries were removed after entry ${previous.seq}.`);
      const isGenuine = row.mac === this.#macOf(row, previous.mac) && (row.seq !== head?.seq || row.mac === head.mac);
      if (!isGenuine) return broken(`Entry ${row.seq} was altered.`);
      if (row.payload === "") erased.set(row.task ? `task ${row.task}` : `entry ${row.seq}`, row.seq);
      else if (row.type === "repo.purged") {
        const purge: { tasks: number[]; entries?: number[] } = JSON.parse(row.payload);
        for (const task of purge.tasks) erased.delete(`task ${task}`);
        for (const seq of purge.entries ?? []) erased.delete(`entry ${seq}`);
      }
      previous = row;
    }
    if (erased.size > 0) return broken(`Entry ${[...erased.values()][0]} was erased, and not by a purge.`);
    if (!head) return broken(`The head ${this.#headFile} is missing or was altered.`);
    if (head.seq > previous.seq)
      return broken(`The log was cut short: it ends at entry ${previous.seq} of ${head.seq}.`);
    return { intact: true, entries: previous.seq };
  }

  #sign(fields: unknown[]): string {
    this.#key ??= readFileSync(this.#keyFile);
    return crypto().createHmac("sha256", this.#key).update(JSON.stringify(fields)).digest("base64url");
  }

  #macOf({ seq, task, at, type, actor, payload, salt }: Covered, previous: string): string {
    const digest = salt.startsWith(ERASED) && payload === "" ? salt.slice(ERASED.length) : digestOf(salt, payload);
    return this.#sign([previous, seq, task, at, type, actor, digest]);
  }

  #createKey(): void {
    this.#key = crypto().randomBytes(32);
    if (!existsSync(this.#headFile)) this.#writeHead(START, { sync: true });
    replaceFile(this.#keyFile, this.#key);
  }

  #readHead(attempts = 2): Link | undefined {
    const text = existsSync(this.#headFile) ? readFileSync(this.#headFile, "utf8").trim() : "";
    const [seq, mac = "", signature] = text.split(":");
    if (text === this.#genuineHead || signature === this.#sign(["head", Number(seq), mac])) {
      this.#genuineHead = text;
      return { seq: Number(seq), mac };
    }
    // Another process may have been writing it.
    return attempts > 1 ? this.#readHead(attempts - 1) : undefined;
  }

  #advanceHead(link: Link): void {
    try {
      if (link.seq > (this.#readHead()?.seq ?? 0)) this.#writeHead(link, { sync: false });
    } catch {
      // The event is committed and must not look failed. A head that lags is harmless.
    }
  }

  /** In place and within one sector, so a power cut leaves either the old head or the new. */
  #writeHead({ seq, mac }: Link, { sync }: { sync: boolean }): void {
    const file = openSync(this.#headFile, constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      writeSync(file, `${seq}:${mac}:${this.#sign(["head", seq, mac])}`.padEnd(HEAD_BYTES), 0);
      if (sync) fsyncSync(file);
    } finally {
      closeSync(file);
    }
  }
}
