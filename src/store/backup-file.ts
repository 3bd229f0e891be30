import {
  chmodSync,
  closeSync,
  copyFileSync,
  existsSync,
  fsyncSync,
  openSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../core/errors.js";
import { statOf } from "../system/paths.js";
import { databaseFile, findDamage, isCorruption } from "./damage.js";
import { MIGRATIONS } from "./migrations.js";
import { type Connection, formatOf, prepare, retain, withConnection } from "./sqlite.js";

// A backup is a copy of the database with one more table, which holds the audit chain's files and a digest of every row.

interface Label {
  at: number;
  key: Buffer | null;
  head: Buffer | null;
  digest: string;
}

const CHAIN_FILES = { key: "audit.key", head: "audit.head" } as const;

/** Writes the store as it is at one moment. Other processes go on writing meanwhile. */
export function writeBackup(source: Connection, folder: string, file: string): void {
  const read = (name: string): Buffer | null =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name)) : null;
  // The head comes first, so that it is never ahead of the copy.
  const [head, key] = [read(CHAIN_FILES.head), read(CHAIN_FILES.key)];
  writeFileSync(file, "", { mode: 0o600 });
  prepare(source, "VACUUM INTO ?").run(file);
  withConnection(file, (copy) => {
    copy.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE backup (at, key, head, digest)");
    const label = { at: Date.now(), key, head };
    prepare(copy, "INSERT INTO backup VALUES (:at, :key, :head, :digest)").run({
      ...label,
      digest: digestOf(copy, label),
    });
  });
  syncToDisk(file);
}

/** Lays a backup out as a store in an empty folder, and returns when it was taken. Refuses one that is not whole. */
export function unpackBackup(file: string, folder: string): number {
  if (!statOf(file)?.isFile()) throw new Refusal(`There is no file ${file}.`);
  const notWhole = (why: string): Refusal => new Refusal(`${file} is not a whole Baton backup: ${why}.`);
  copyFileSync(file, databaseFile(folder));
  chmodSync(databaseFile(folder), 0o600);
  try {
    return withConnection(databaseFile(folder), (copy) => {
      if (formatOf(copy) > MIGRATIONS.length)
        throw new Refusal(
          `${file} was written by a newer Baton (format ${formatOf(copy)}). Update Baton to restore it.`,
        );
      const fault = findDamage(copy);
      if (fault) throw notWhole(fault);
      const hasLabel = prepare(copy, "SELECT 1 FROM pragma_table_info('backup') WHERE name = 'digest'").get();
      const label = hasLabel ? prepare<Label>(copy, "SELECT * FROM backup").get() : undefined;
      if (!label) throw notWhole("baton backup did not write it");
      if (label.digest !== digestOf(copy, label)) throw notWhole("it has changed since it was written");
      for (const part of ["key", "head"] as const)
        if (label[part]) writeFileSync(join(folder, CHAIN_FILES[part]), label[part], { mode: 0o600, flush: true });
      copy.exec("DROP TABLE backup; PRAGMA journal_mode = WAL");
      return label.at;
    });
  } catch (error) {
    throw isCorruption(error) ? notWhole(messageOf(error)) : error;
  }
}

export function syncToDisk(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** SQLite checks the shape of its pages, but not what they hold. */
function digestOf(copy: Connection, { at, key, head }: Omit<Label, "digest">): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  const add = (values: unknown[]): void => {
    for (const value of values) hash.update(Buffer.isBuffer(value) ? value : String(value)).update("\0");
  };
  add([at, key, head]);
  const select = "SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND name != 'backup' ORDER BY name";
  for (const { name, sql } of prepare<{ name: string; sql: string }>(copy, select).all()) {
    add([sql]);
    const rows = prepare<unknown[]>(copy, `SELECT * FROM "${name.replaceAll('"', '""')}" NOT INDEXED`).raw();
    for (const row of retain(rows.iterate())) add(row);
  }
  return hash.digest("hex");
}
