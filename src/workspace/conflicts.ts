import { existsSync, lstatSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { listFiles } from "../core/format.js";
import type { Snapshot } from "../core/task.js";
import type { Repository, Worktree } from "../core/workspace.js";
import { listChanges } from "./changes.js";
import { restoreCheckpoint } from "./checkpoint.js";
import { treeWithEntries } from "./files.js";
import { checkoutOf, gitList } from "./git.js";
import { readBlob, splitOffLarge } from "./large-files.js";
import { asBytes, readable } from "./latin1.js";
import { type Conflict, type Merged, mergeTrees } from "./merge.js";
import { GITLINK } from "./submodules.js";
import { targetOf } from "./target.js";
import { CONFLICT_NOTE, noteEntry, unfinishedOperation, unmergedFiles } from "./unfinished.js";

// Markers cannot show a conflict in a binary file, or one between an edit and a deletion. Doing nothing would then look
// like a decision, so a note is put beside the file, and the conflict is open for as long as the note is there.

const OTHER_VERSION = ".baton-theirs";
const MARKER_SIZE = 7;
const ANY_MARKER = "^(<{7,}|>{7,}) ";

function describeCause({ path, ours, theirs, message }: Conflict, branch: string): string {
  if (message) return `Git could not merge ${branch} into this task. ${message.trim()}`;
  if (ours && theirs)
    return `Both this task and ${branch} changed ${path}. It holds the task's version, and ${path}${OTHER_VERSION} holds the other.`;
  const [one, other] = ours ? ["this task", branch] : [branch, "this task"];
  // Git adds the commit's id to the name of a file that has to give way.
  const name = /^(.*)~[0-9a-f]{40,}$/s.exec(path)?.[1];
  if (name)
    return `${name} is a file in ${one}, but a folder or a link in ${other}. The file has been moved to ${path}.`;
  return `${path} was changed or moved in ${one}, and deleted or replaced in ${other}.`;
}

function describeChoice(conflict: Conflict, branch: string): string {
  const { path, message } = conflict;
  const choice = message
    ? "Put the files where they belong, then delete this note."
    : `To keep ${path} as it is now, delete this note. Otherwise replace, move or delete ${path}.`;
  return `${describeCause(conflict, branch)}\n${choice}\n`;
}

/** Brings the target's new commits into the worktree, with markers or a note where they clash. */
export async function mergeTargetIn(
  worktree: Worktree,
  from: Snapshot,
): Promise<{ base: string; conflicts: string[] }> {
  const { tip: base, branch } = await targetOf(worktree);
  const merged = await mergeTrees(worktree.repository, worktree.base, from.tree, base);
  return { base, conflicts: await checkOutMerge(worktree, from, merged, { base, branch }) };
}

/** Turns the files into the result of a merge with `branch`, on a new base. Returns the files in conflict. */
export async function checkOutMerge(
  worktree: Worktree,
  from: Snapshot,
  merged: Merged,
  { base, branch }: { base: string; branch: string },
): Promise<string[]> {
  const { repository } = worktree;
  const changedByBoth = merged.conflicts
    .filter(({ ours, theirs }) => ours && theirs && !ours.startsWith(GITLINK))
    .map(({ path }) => path);
  const marked = await filesWithMarkers(worktree, merged.tree, changedByBoth);
  const entries: string[] = [];
  for (const conflict of merged.conflicts.filter(({ path }) => !marked.includes(path))) {
    const { path, ours, theirs } = conflict;
    entries.push(await noteEntry(repository, path, describeChoice(conflict, branch)));
    if (ours && theirs && !theirs.startsWith(GITLINK)) entries.push(`${theirs}\t${path}${OTHER_VERSION}`);
  }
  const tree = entries.length > 0 ? await treeWithEntries(repository, merged.tree, entries.map(asBytes)) : merged.tree;
  await restoreCheckpoint(worktree, from, { tree, base, unfinished: from.unfinished });
  return merged.conflicts.map(({ path }) => path);
}

export function describeConflicts(files: string[]): string {
  return `Resolve the conflicts in these files, leaving no conflict markers:\n${files.join("\n")}\nWhere markers cannot show a conflict, a file ending in ${CONFLICT_NOTE} stands beside it and says how to choose.`;
}

/** Removes Baton's own files beside each conflict that has been decided. Says whether there were any. */
export async function clearSettledNotes(
  worktree: Worktree,
  conflicts: string[],
  handed: string,
  tree: string,
): Promise<boolean> {
  const has = (path: string): boolean => {
    const folder = dirname(join(worktree.path, path));
    // A link in place of its folder could lead anywhere.
    const isInside = existsSync(folder) && lstatSync(folder).isDirectory() && realpathSync(folder) === folder;
    return isInside && lstatSync(join(worktree.path, path), { throwIfNoEntry: false })?.isDirectory() === false;
  };
  const noted = conflicts.filter((path) => has(path + CONFLICT_NOTE) || has(path + OTHER_VERSION));
  if (noted.length === 0) return false;
  const changed = new Set((await listChanges(worktree.repository, handed, tree)).map(({ path }) => path));
  const settled = noted.filter((path) => changed.has(path) || !has(path + CONFLICT_NOTE));
  for (const file of settled.flatMap((path) => [path + CONFLICT_NOTE, path + OTHER_VERSION]).filter(has))
    rmSync(join(worktree.path, file));
  return settled.length > 0;
}

export interface Conflicts {
  files: string[];
  /** Undefined if there are none. */
  message?: string;
}

/** The conflicts in these files, and in the worktree's own git state, that nobody has decided. */
export async function findConflicts(worktree: Worktree, tree: string): Promise<Conflicts> {
  const { repository, base } = worktree;
  const checkout = checkoutOf(worktree);
  const [changes, waiting] = await Promise.all([listChanges(repository, base, tree), unmergedFiles(checkout)]);
  const changed = changes.flatMap(({ status, path }) => (status === "D" ? [] : path));
  const marked = changed.length > 0 ? await filesMarkedBy(worktree, tree) : [];
  const noted = changed.flatMap((path) => (path.endsWith(CONFLICT_NOTE) ? path.slice(0, -CONFLICT_NOTE.length) : []));
  const operation = unfinishedOperation(checkout);
  const problems = [
    marked.length > 0 &&
      `Conflict markers remain in ${listFiles(marked)}. If a file is meant to hold them, set conflict-marker-size=32 for it in .gitattributes.`,
    noted.length > 0 &&
      `A conflict is still to be decided. To see how, read ${listFiles(noted.map((path) => path + CONFLICT_NOTE))}.`,
    operation && `A git ${operation} is unfinished in the worktree. Finish it, or run git ${operation} --abort.`,
    !operation &&
      waiting.length > 0 &&
      `Git still has ${listFiles(waiting)} as unmerged. Once that is resolved, run git add on it.`,
  ].filter(Boolean);
  return { files: [...new Set([...marked, ...noted, ...waiting])], message: problems.join("\n") || undefined };
}

/** Git's own way to say that a file holds markers on purpose is to give its real ones another length. */
async function markerSizes(worktree: Worktree, paths: string[]): Promise<number[]> {
  const checkout = checkoutOf(worktree);
  const query = ["check-attr", "-z", "--stdin", "conflict-marker-size"];
  const canAsk = paths.length > 0 && existsSync(checkout.gitDir);
  const fields = canAsk ? await gitList(checkout, query, { input: paths.join("\0") }) : [];
  return paths.map((_, index) => Number(fields[3 * index + 2]) || MARKER_SIZE);
}

/** None in a binary file. That is told by a zero byte near the start, since a text file may have the attribute `-diff`. */
async function countMarkers(repository: Repository, blob: string, size = MARKER_SIZE): Promise<number> {
  const starts = ["<", ">"].map((char) => `\n${char.repeat(size)} `);
  let [count, read, tail] = [0, 0, "\n"];
  for await (const chunk of readBlob(repository, blob)) {
    if (read < 8000 && chunk.subarray(0, 8000 - read).includes(0)) return 0;
    const text = tail + chunk.toString("latin1");
    for (const start of starts) count += text.split(start).length - 1;
    // It is too short to hold a whole marker, so none is counted twice.
    tail = text.slice(-size - 1);
    read += chunk.length;
  }
  return count;
}

async function filesWithMarkers(worktree: Worktree, tree: string, paths: string[]): Promise<string[]> {
  const sizes = await markerSizes(worktree, paths);
  const marked: string[] = [];
  for (const [index, path] of paths.entries())
    if ((await countMarkers(worktree.repository, `${tree}:${path}`, sizes[index])) > 0) marked.push(path);
  return marked;
}

/** The files that hold markers, if the change touches any of them. */
async function filesMarkedBy(worktree: Worktree, tree: string): Promise<string[]> {
  const { repository, base } = worktree;
  const { from, to, large } = await splitOffLarge(repository, base, tree);
  const search = ["--name-only", "--diff-filter=d", `-G${ANY_MARKER}`, "--text", "--no-textconv"];
  const suspects = await gitList(repository, ["diff-tree", "-r", "-z", ...search, from, to]);
  const marked = await filesWithMarkers(worktree, to, suspects);
  const paths = large.map(({ path }) => readable(path));
  const sizes = await markerSizes(worktree, paths);
  for (const [index, { path, before, after, bytes, bytesBefore }] of large.entries()) {
    const count = (blob: string): Promise<number> => countMarkers(repository, blob, sizes[index]);
    const found = bytes > 0 ? await count(after) : 0;
    if (found > 0 && (bytesBefore === 0 || found !== (await count(before)))) marked.push(readable(path));
  }
  return marked;
}
