// Copies entries into a workspace, as far as the settings and the disk allow.

import {
  cpSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf, Refusal } from "../../core/errors.js";
import type { Repository } from "../../core/workspace.js";
import { describeExit, type Program, startProgram } from "../../system/program.js";
import { stampOf } from "./ecosystems.js";
import type { Entry, Skipped } from "./entry.js";
import { isPresent } from "./paths.js";
import { dueEntries, ignoredAmong, readCopied, writeCopied } from "./plan.js";
import { relocate } from "./relocation.js";

const MEGABYTE = 1024 * 1024;
/** Below this, starting a program costs more than it saves. */
const SMALL_BYTES = MEGABYTE / 4;
const WORTH_SPLITTING_BYTES = 8 * MEGABYTE;
const MAX_COPIERS = 4;
const SPARE_BYTES = 1024 * MEGABYTE;
const PATHS_PER_CALL = 500;
/** The folders in which an installer keeps its packages side by side. */
const HOLDS_PACKAGES = /\/(\.pnpm|lib(\/python[^/]+(\/site-packages)?)?)$/;
const CLONE_FLAG = process.platform === "darwin" ? "-c" : "--reflink=auto";

export interface Supervision {
  signal: AbortSignal;
  track(pid: number): void;
}

/** Starts one of the system's own programs. A task's PATH may hold folders that an agent can write. */
export async function startTool(argv: string[], { signal, track }: Supervision): Promise<Program> {
  signal.throwIfAborted();
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}`, LC_ALL: "C", COPYFILE_DISABLE: "1" };
  const program = await startProgram(argv, { cwd: "/", env });
  const end = (): void => void program.child.kill();
  signal.addEventListener("abort", end);
  void program.exited.then(() => signal.removeEventListener("abort", end));
  if (signal.aborted) end();
  track(program.pid);
  return program;
}

export async function finishTool(program: Program, { signal }: Supervision): Promise<void> {
  const exit = await program.exited;
  signal.throwIfAborted();
  if (exit.code === 0) return;
  const said = program.stderrTail().trim().split("\n").at(-1);
  throw new Refusal(said || `${program.child.spawnfile} ${describeExit(exit)}`);
}

/** The bytes that each entry takes, by its `from`. */
export async function measure(entries: Entry[], supervision: Supervision): Promise<Map<string, number>> {
  const sizes = new Map(entries.map(({ from }) => [from, lstatSync(from, { throwIfNoEntry: false })?.size ?? 0]));
  const folders = entries.flatMap(({ isFolder, from }) => (isFolder ? from : []));
  for (let at = 0; at < folders.length; at += PATHS_PER_CALL) {
    const du = await startTool(["du", "-sk", ...folders.slice(at, at + PATHS_PER_CALL)], supervision);
    // What du cannot read, cp cannot either, and it is reported then.
    for (const [, kilobytes, path = ""] of (await text(du.child.stdout)).matchAll(/^(\d+)\t(.+)$/gm)) {
      sizes.set(path, Number(kilobytes) * 1024);
    }
  }
  supervision.signal.throwIfAborted();
  return sizes;
}

const inMegabytes = (bytes: number): string => `${Math.ceil(bytes / MEGABYTE)} MB`;

export function whyTooLarge(bytes: number, maxMegabytes: number): string | undefined {
  if (bytes <= maxMegabytes * MEGABYTE) return undefined;
  return `it takes ${inMegabytes(bytes)}, and dependencies.maxMegabytes is ${maxMegabytes}`;
}

/** Some of the disk is left for the task's own work. */
export function whyNoRoom(bytes: number, folder: string): string | undefined {
  const { bavail, blocks, bsize } = statfsSync(folder);
  const free = bavail * bsize;
  if (bytes < SMALL_BYTES || bytes + Math.min(SPARE_BYTES, (blocks * bsize) / 20) <= free) return undefined;
  return `it takes ${inMegabytes(bytes)}, and the disk has only ${inMegabytes(free)} free`;
}

/** The arguments of several calls of cp that between them copy the folder. */
function shares(from: string, to: string, count: number): string[][] {
  mkdirSync(to);
  const calls: string[][] = [];
  const sources: string[] = [];
  for (const child of readdirSync(from, { withFileTypes: true })) {
    const path = join(from, child.name);
    if (child.isDirectory() && HOLDS_PACKAGES.test(path)) calls.push(...shares(path, join(to, child.name), count));
    else sources.push(path);
  }
  const parts = Math.max(Math.min(count, Math.ceil(sources.length / 8)), Math.ceil(sources.length / PATHS_PER_CALL));
  for (let part = 0; part < parts; part++) calls.push([...sources.filter((_, at) => at % parts === part), to]);
  return calls;
}

async function runCopies(calls: string[][], flags: string[], count: number, supervision: Supervision): Promise<void> {
  async function work(): Promise<void> {
    for (let call = calls.shift(); call; call = calls.shift()) {
      await finishTool(await startTool(["cp", ...flags, ...call], supervision), supervision);
    }
  }
  // All must have ended before the caller clears up after one that failed.
  for (const result of await Promise.allSettled(Array.from({ length: count }, work))) {
    if (result.status === "rejected") throw result.reason;
  }
}

/** Copies by reflink where the disk can, and never by a link that a write could pass through. */
async function copyEntry(entry: Entry, bytes: number, to: string, supervision: Supervision): Promise<void> {
  const { from, kind, isFolder } = entry;
  if (bytes < SMALL_BYTES) {
    cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    return;
  }
  // Making many small files keeps one core busy long before it does the disk.
  const isSplit = kind !== "build" && bytes > WORTH_SPLITTING_BYTES && isFolder && lstatSync(from).isDirectory();
  const count = isSplit ? Math.min(availableParallelism(), MAX_COPIERS) : 1;
  try {
    await runCopies(count > 1 ? shares(from, to, count * 3) : [[from, to]], ["-a", CLONE_FLAG], count, supervision);
  } catch (error) {
    // BusyBox may not know the flag, and macOS cannot clone between volumes. Any other fault comes again.
    if (!(error instanceof Refusal)) throw error;
    rmSync(to, { recursive: true, force: true });
    await runCopies([[from, to]], ["-a"], 1, supervision);
  }
}

/** Inside the workspace, so that it is on the same disk and goes when the workspace does. */
const STAGING = ".baton-copying";
/** The coarsest clock that a disk has. */
const CLOCK_MS = 2000;

/** What a folder's own state can cause, as against a fault in Baton. */
export function isFileFault(error: unknown): boolean {
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  return error instanceof Refusal || (typeof code === "string" && /^(E[A-Z2]+|ERR_FS_\w+)$/.test(code));
}

/** Copies the entries that the workspace lacks, or has an outdated copy of. Each appears whole or not at all. */
export async function placeEntries(
  checkout: Repository,
  entries: Entry[],
  maxMegabytes: number,
  supervision: Supervision,
): Promise<Skipped[]> {
  const { root, gitDir } = checkout;
  const staging = join(root, STAGING);
  rmSync(staging, { recursive: true, force: true });
  const copied = readCopied(checkout);
  const due = dueEntries(entries, root, copied);
  if (due.length === 0) return [];
  const [ignored, sizes] = await Promise.all([ignoredAmong(checkout, due), measure(due, supervision)]);
  // Git writes this file once, before it checks anything out.
  const before = new Date(statSync(join(gitDir, "commondir")).mtimeMs - CLOCK_MS);

  async function place(entry: Entry, copy: string): Promise<string | undefined> {
    const { path, kind, from, content } = entry;
    const [bytes, destination] = [sizes.get(from) ?? 0, join(root, path)];
    const needsRule = !ignored.has(path) && !entry.ignoresItself;
    // A rule of Baton's own in a folder such as lib would hide the sources that an agent then writes there.
    if (needsRule && (kind === "build" || !entry.isFolder || lstatSync(from).isSymbolicLink())) {
      return "the workspace's .gitignore does not cover it, so it would become part of the change";
    }
    const obstacle = whyTooLarge(bytes, maxMegabytes) ?? whyNoRoom(bytes, root);
    if (obstacle) return obstacle;

    const source = kind === "build" ? undefined : stampOf(entry, from);
    if (content === undefined) await copyEntry(entry, bytes, copy, supervision);
    else writeFileSync(copy, content);
    relocate(entry, copy, { root, before });
    if (needsRule) {
      rmSync(join(copy, ".gitignore"), { force: true });
      writeFileSync(join(copy, ".gitignore"), "*\n");
    }
    mkdirSync(dirname(destination), { recursive: true });
    if (isPresent(destination)) renameSync(destination, `${copy}-old`);
    if (kind !== "build") {
      // Recorded first: packages that are there without a record count as the agent's own.
      copied[path] = { source, copy: stampOf(entry, copy) };
      writeCopied(checkout, copied);
    }
    renameSync(copy, destination);
    copied[path] ??= {};
    return undefined;
  }

  const skipped: Skipped[] = [];
  mkdirSync(staging);
  writeFileSync(join(staging, ".gitignore"), "*\n");
  try {
    for (const [index, entry] of due.entries()) {
      supervision.signal.throwIfAborted();
      const copy = join(staging, String(index));
      const reason = await place(entry, copy).catch((error) => {
        if (supervision.signal.aborted || !isFileFault(error)) throw error;
        rmSync(copy, { recursive: true, force: true });
        return `the copy failed (${messageOf(error)})`;
      });
      if (reason) skipped.push({ path: entry.path, reason });
    }
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
  writeCopied(checkout, copied);
  return skipped;
}
