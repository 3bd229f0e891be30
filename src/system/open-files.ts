import { spawnSync } from "node:child_process";
import { constants, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";

/** A process may end, or belong to another user. */
function ifReadable(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** lsof prints a descriptor's access mode (`r`, `w`, or `u` for both) on the line before its name. */
function writtenByLsof(paths: string[]): string[] {
  const { stdout } = spawnSync("lsof", ["-Fan", "--", ...paths], { encoding: "utf8" });
  return [...(stdout ?? "").matchAll(/^a[wu]\nn(.*)$/gm)].map(([, path]) => path as string);
}

/** The permissions of a descriptor's link are the mode in which the file was opened. */
function writtenByProc(): string[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => ifReadable(() => readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`)))
    .flatMap((link) => ifReadable(() => (lstatSync(link).mode & constants.S_IWUSR ? [readlinkSync(link)] : [])));
}

/** Those of the files that some process has open for writing. A reader, such as Baton itself, does not count. */
export function openForWriting(paths: string[]): string[] {
  if (paths.length === 0) return [];
  const open = new Set(process.platform === "linux" ? writtenByProc() : writtenByLsof(paths));
  return paths.filter((path) => open.has(realpathSync(path)));
}
