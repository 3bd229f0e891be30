import { lstatSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, Refusal } from "../../core/errors.js";
import type { Repository } from "../../core/workspace.js";
import { copyEntry, measure, type Supervision, whyNoRoom, whyTooLarge } from "./copy.js";
import type { Entry, Skipped } from "./entry.js";
import { stampOf } from "./installs.js";
import { isPresent } from "./paths.js";
import { dueEntries, ignoredAmong, readCopied, writeCopied } from "./plan.js";
import { relocate } from "./relocation.js";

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
