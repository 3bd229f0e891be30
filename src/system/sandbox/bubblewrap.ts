import { existsSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isInside } from "../paths.js";
import type { Confinement } from "./confinement.js";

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

export function bubblewrapArguments(confinement: Confinement): string[] {
  return [
    // Its own first process would show this whole command line to `ps` and `pkill -f`.
    ...["--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...mountsFor(confinement).flat(),
    "--",
  ];
}
