import { existsSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isInside, realPathIfPresent } from "../paths.js";
import { findProgram } from "../program.js";

/** What a sandbox may see and change. Everything else is read-only, and it has no network but its own loopback. */
export interface Confinement {
  writable: string[];
  /** Exceptions inside the writable folders. */
  readOnly: string[];
  hidden: string[];
  /** Readable even if they lie in a hidden or a temporary folder. */
  needed: string[];
  /** Its own temporary folder. On Linux it is also /tmp. */
  temp: string;
  substitutes?: Substitute[];
}

/** The sandbox finds `source` at `path`. It takes a mount, so macOS ignores it. */
interface Substitute {
  path: string;
  source: string;
  writable?: boolean;
}

/** macOS has neither mounts nor a network of the sandbox's own. */
export const HAS_NAMESPACES = process.platform !== "darwin";

export const SANDBOX_NAME = HAS_NAMESPACES ? "bubblewrap" : "sandbox-exec";

/** The argv that runs a shell script in a sandbox. `path` is the user's own, never a workspace's. */
export function confine(script: string, args: string[], confinement: Confinement, path: string | undefined): string[] {
  const wrapper = HAS_NAMESPACES
    ? [findProgram("bwrap", path) ?? "bwrap", ...bubblewrapArguments(confinement)]
    : ["/usr/bin/sandbox-exec", "-p", seatbeltProfile(confinement)];
  // The shell stays as the first process, since that must collect the exit of every orphan.
  return [...wrapper, "/bin/sh", "-c", `${script}\nexit`, "sandbox", ...args];
}

// Linux: bubblewrap

/** Each mount makes the next one slower. */
const MAX_REBUILT_ENTRIES = 300;

type Mount = [option: string, ...sourceAndTarget: string[]];

const existing = (paths: string[]): string[] => paths.filter(existsSync).map((path) => realpathSync.native(path));
const targetOf = (mount: Mount): string => mount.at(-1) as string;
const isInAny = (path: string, folders: string[]): boolean => folders.some((folder) => isInside(path, folder));

/** The folder as it is now, without these files. Unlike a mask on a file, this holds when the file is replaced. */
function rebuildWithout(folder: string, files: string[]): Mount[] {
  const entries = readdirSync(folder, { withFileTypes: true }).flatMap((entry): Mount[] => {
    const path = join(folder, entry.name);
    if (files.includes(path)) return [];
    return [entry.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind-try", path, path]];
  });
  return [["--tmpfs", folder], ...entries];
}

function planHiding({ writable, hidden, needed }: Confinement) {
  // A socket works on a read-only mount, so the folders where docker, tmux and ssh-agent keep theirs are emptied.
  const paths = existing(["/run", ...hidden]).filter((path) => path !== "/tmp");
  const folders = paths.filter((path) => statSync(path).isDirectory());
  const files = paths.filter((path) => !folders.includes(path));
  const [shown, unfit] = [existing(needed), [...existing(writable), ...folders]];
  const rebuilt = [...new Set(files.map((file) => dirname(file)))].filter(
    (folder) =>
      folder !== "/" &&
      folder !== "/tmp" &&
      isInAny(folder, shown) &&
      !isInAny(folder, unfit) &&
      readdirSync(folder).length <= MAX_REBUILT_ENTRIES,
  );
  return { folders, files, rebuilt, masked: files.filter((file) => !rebuilt.includes(dirname(file))) };
}

/** The hidden files that come back into view if something outside replaces them. */
export const maskedFiles = (confinement: Confinement): string[] => planHiding(confinement).masked;

function mountsFor(confinement: Confinement): Mount[] {
  const { writable, readOnly, needed, temp, substitutes = [] } = confinement;
  const { folders, files, rebuilt, masked } = planHiding(confinement);
  const open = existing([...writable, temp]);
  const restored = needed
    .filter(existsSync)
    .flatMap((path) => [...(isInAny(path, folders) ? [path] : []), ...(/^\/tmp\/[^/]+/.exec(path) ?? [])]);
  // A link that an agent has made must not bring something hidden back into view.
  const locked = existing(readOnly).filter((path) => isInAny(path, open));
  const mounts: Mount[] = [
    ["--bind", temp, "/tmp"],
    ...[...new Set(restored)].map((path): Mount => ["--ro-bind", path, path]),
    ...rebuilt.flatMap((folder) => rebuildWithout(folder, files)),
    ...open.map((path): Mount => ["--bind", path, path]),
    ...locked.map((path): Mount => ["--ro-bind", path, path]),
    ...substitutes.map(({ path, source, writable }): Mount => [writable ? "--bind" : "--ro-bind", source, path]),
    ...folders.map((path): Mount => ["--tmpfs", path]),
    ...masked.map((path): Mount => ["--ro-bind", "/dev/null", path]),
  ];
  // The deepest comes last, so it wins.
  const ordered = mounts.sort((a, b) => targetOf(a).length - targetOf(b).length);
  return [
    ...ordered,
    ...ordered.filter(([option]) => option === "--tmpfs").map((it): Mount => ["--remount-ro", targetOf(it)]),
  ];
}

function bubblewrapArguments(confinement: Confinement): string[] {
  return [
    // Its own first process would show this whole command line to `ps` and `pkill -f`.
    ...["--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...mountsFor(confinement).flat(),
    "--",
  ];
}

// macOS: sandbox-exec

/** It can't be replaced, as on Linux, and programs write there whatever TMPDIR says. */
export const SHARED_TEMP = "/private/tmp";

// A rule that names an operation beats a later one with a wildcard, so every rule on files names the same operations.
const READ = "file-read-data";
const WRITE = "file-write*";

/** The macOS profile. The last rule that matches wins, and paths count only with their links resolved. */
export function seatbeltProfile({ writable, readOnly, hidden, needed, temp }: Confinement): string {
  const on = (rule: (filter: string) => string, paths: string[]): { path: string; text: string }[] =>
    paths.map(realPathIfPresent).map((path) => ({ path, text: rule(`(subpath ${JSON.stringify(path)})`) }));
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
