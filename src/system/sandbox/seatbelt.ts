import { existsSync, realpathSync } from "node:fs";
import type { Confinement } from "./confinement.js";

/** It can't be replaced, as on Linux, and programs write there whatever TMPDIR says. */
export const SHARED_TEMP = "/private/tmp";

// A rule that names an operation beats a later one with a wildcard, so every rule on files names the same operations.
const READ = "file-read-data";
const WRITE = "file-write*";

/** The macOS profile. The last rule that matches wins, and paths count only with their links resolved. */
export function seatbeltProfile({ writable, readOnly, hidden, needed, temp }: Confinement): string {
  const on = (rule: (filter: string) => string, paths: string[]): { path: string; text: string }[] =>
    paths
      .map((path) => (existsSync(path) ? realpathSync(path) : path))
      .map((path) => ({ path, text: rule(`(subpath ${JSON.stringify(path)})`) }));
  const files = [
    ...on((it) => `(allow ${READ} ${it})`, needed),
    ...on((it) => `(allow ${READ} ${WRITE} ${it})`, [...writable, temp, SHARED_TEMP, "/dev"]),
    ...on((it) => `(deny ${WRITE} ${it})`, readOnly),
    ...on((it) => `(deny ${READ} ${WRITE} ${it})`, hidden),
  ].sort((a, b) => a.path.length - b.path.length);
  const sockets = on(
    (it) =>
      `(allow network-bind network-inbound (local unix-socket ${it})) (allow network-outbound (remote unix-socket ${it}))`,
    [...writable, temp],
  );
  return [
    "(version 1)",
    "(allow default)",
    `(deny ${WRITE} appleevent-send lsopen)`,
    "(deny signal) (allow signal (target same-sandbox))",
    "(deny network-bind network-inbound network-outbound)",
    '(allow network-bind network-inbound (local ip "*:*"))',
    // There is one loopback, so this opens every local service.
    '(allow network-outbound (remote ip "localhost:*"))',
    ...[...sockets, ...files].map(({ text }) => text),
  ].join("\n");
}
