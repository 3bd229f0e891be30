import { createRequire } from "node:module";
import Sqlite from "better-sqlite3";
import { messageOf, Refusal } from "../core/errors.js";

export type Connection = Sqlite.Database;

export const BUSY_TIMEOUT_MS = 30_000;
const BINDING = "better-sqlite3/build/Release/better_sqlite3.node";

let binding: { file: string; module: unknown } | undefined;

const retained = new Set<object>();

/** Compiled on Node 24.19 or later, the module aborts when a connection, statement or iterator is garbage collected. */
export function retain<T extends object>(native: T): T {
  retained.add(native);
  return native;
}

export function connect(file: string, options: Sqlite.Options = {}): Connection {
  const nativeBinding = loadBinding().module as string;
  return retain(new Sqlite(file, { nativeBinding, timeout: BUSY_TIMEOUT_MS, ...options }));
}

/** Use this or `exec`, never the connection's own `prepare` or `pragma`: see `retain`. */
export const prepare = <Row = unknown>(connection: Connection, sql: string): Sqlite.Statement<unknown[], Row> =>
  retain(connection.prepare<unknown[], Row>(sql));

export function withConnection<T>(file: string, use: (connection: Connection) => T): T {
  const connection = connect(file);
  try {
    return use(connection);
  } finally {
    connection.close();
  }
}

export const formatOf = (connection: Connection): number =>
  prepare(connection, "PRAGMA user_version").pluck().get() as number;

export const bindingFile = (): string => loadBinding().file;

/** The library's JavaScript is bundled, so it cannot find its compiled half by itself. */
function loadBinding(): { file: string; module: unknown } {
  try {
    const require = createRequire(import.meta.filename);
    binding ??= { file: require.resolve(BINDING), module: require(BINDING) };
    return binding;
  } catch (error) {
    throw new Refusal(
      `SQLite's compiled module could not be loaded: ${messageOf(error).split("\n")[0]}\n` +
        "Its install script was blocked, or the Node that it was installed with has gone. Install Baton again, " +
        "adding --allow-scripts=better-sqlite3 on npm 12. In a clone, run: npm rebuild better-sqlite3",
    );
  }
}
