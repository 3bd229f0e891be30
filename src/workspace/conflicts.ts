import { existsSync, lstatSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { listFiles } from "../domain/wording.js";
import type { Checkpoint, Repository, Worktree } from "../domain/workspace.js";
import { listChanges } from "./changes.js";
import { restoreCheckpoint, UNFINISHED } from "./checkpoint.js";
import { treeWithEntries } from "./files.js";
import { checkoutOf, git, gitList, splitList, tryGit } from "./git.js";
import { readable } from "./git-stream.js";
import { readBlob, splitOffLarge } from "./large-files.js";
import { type Conflict, mergeTrees } from "./merge.js";
import { targetOf } from "./target.js";

// Markers cannot show a conflict in a binary file, or one between an edit and a deletion. Doing nothing would then look
// like a decision, so a note is put beside the file, and the conflict is open for as long as the note is there.

export const CONFLICT_NOTE = ".baton-conflict";
const OTHER_VERSION = ".baton-theirs";
const MARKER = "^(<{7}|>{7}) ";
const CHANGED_NAMES = ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=d"];

async function filesWithMarkers(repository: Repository, tree: string, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const { stdout } = await tryGit(repository, ["grep", "-I", "-l", "-z", "-E", MARKER, tree, "--", ...paths]);
  return splitList(stdout).map((match) => match.slice(tree.length + 1));
}

/** None in a binary file, which git tells by a zero byte near the start. */
async function countMarkers(repository: Repository, blob: string): Promise<number> {
  const starts = ["<", ">"].map((char) => `\n${char.repeat(7)} `);
  let [count, read, tail] = [0, 0, "\n"];
  for await (const chunk of readBlob(repository, blob)) {
    if (read < 8000 && chunk.subarray(0, 8000 - read).includes(0)) return 0;
    const text = tail + chunk.toString("latin1");
    for (const start of starts) count += text.split(start).length - 1;
    // It is too short to hold a whole marker, so none is counted twice.
    tail = text.slice(-8);
    read += chunk.length;
  }
  return count;
}

/** The files that hold markers, if the change touches any of them. */
async function filesMarkedBy(repository: Repository, base: string, tree: string): Promise<string[]> {
  const { from, to, large } = await splitOffLarge(repository, base, tree);
  const suspects = await gitList(repository, [...CHANGED_NAMES, `-G${MARKER}`, "--no-textconv", from, to]);
  const marked = await filesWithMarkers(repository, to, suspects);
  for (const { path, before, after, bytes, bytesBefore } of large) {
    const count = bytes > 0 ? await countMarkers(repository, after) : 0;
    if (count > 0 && (bytesBefore === 0 || count !== (await countMarkers(repository, before))))
      marked.push(readable(path));
  }
  return marked;
}

function describeChoice({ path, ours, theirs }: Conflict, branch: string): string {
  const cause =
    ours && theirs
      ? `Both this task and ${branch} changed ${path}. It holds the task's version, and ${path}${OTHER_VERSION} holds the other.`
      : `${ours ? "This task" : branch} changed or moved ${path}, and ${ours ? branch : "this task"} deleted or replaced it.`;
  return `${cause}\nTo keep ${path} as it is now, delete this note. Otherwise replace or delete ${path}.\n`;
}

/** Brings the target's new commits into the worktree, with markers or a note where they clash. */
export async function mergeTargetIn(
  worktree: Worktree,
  from: Checkpoint,
): Promise<{ base: string; conflicts: string[] }> {
  const { repository } = worktree;
  const { tip: base, branch } = await targetOf(worktree);
  const merged = await mergeTrees(repository, worktree.base, from.tree, base);
  const conflicts = merged.conflicts.map(({ path }) => path);
  const marked = await filesWithMarkers(repository, merged.tree, conflicts);
  const entries: string[] = [];
  for (const conflict of merged.conflicts.filter(
    ({ path, ours, theirs }) => !(ours && theirs && marked.includes(path)),
  )) {
    const { path, ours, theirs } = conflict;
    const note = await git(repository, ["hash-object", "-w", "--stdin"], { input: describeChoice(conflict, branch) });
    entries.push(`100644 ${note}\t${path}${CONFLICT_NOTE}`);
    if (ours && theirs && !theirs.startsWith("16")) entries.push(`${theirs}\t${path}${OTHER_VERSION}`);
  }
  const tree = entries.length > 0 ? await treeWithEntries(repository, merged.tree, entries) : merged.tree;
  await restoreCheckpoint(worktree, from, { tree, base });
  return { base, conflicts };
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

/** Git's own way to say that a file holds markers on purpose is to give it longer ones. */
async function withoutExempt(checkout: Repository, paths: string[]): Promise<string[]> {
  if (paths.length === 0 || !existsSync(checkout.gitDir)) return paths;
  const query = ["check-attr", "-z", "--stdin", "conflict-marker-size"];
  const fields = await gitList(checkout, query, { input: paths.join("\0") });
  return paths.filter((_, index) => !(Number(fields[3 * index + 2]) > 7));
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
  const [suspects, changed, unmerged] = await Promise.all([
    filesMarkedBy(repository, base, tree),
    gitList(repository, [...CHANGED_NAMES, base, tree]),
    existsSync(checkout.gitDir) ? gitList(checkout, ["ls-files", "-z", "--unmerged"]) : [],
  ]);
  const marked = await withoutExempt(checkout, suspects);
  const noted = changed.flatMap((path) => (path.endsWith(CONFLICT_NOTE) ? path.slice(0, -CONFLICT_NOTE.length) : []));
  const waiting = [...new Set(unmerged.map((entry) => entry.slice(entry.indexOf("\t") + 1)))];
  const operation = Object.entries(UNFINISHED).find(([name]) => existsSync(join(checkout.gitDir, name)))?.[1];
  const problems = [
    marked.length > 0 &&
      `Conflict markers remain in ${listFiles(marked)}. If a file is meant to hold them, set conflict-marker-size=32 for it in .gitattributes.`,
    noted.length > 0 &&
      `Nobody has chosen a side for ${listFiles(noted)}. The file ending in ${CONFLICT_NOTE} beside it says how.`,
    operation && `A git ${operation} is unfinished in the worktree. Finish it, or run git ${operation} --abort.`,
    !operation &&
      waiting.length > 0 &&
      `Git still has ${listFiles(waiting)} as unmerged. Once that is resolved, run git add on it.`,
  ].filter(Boolean);
  return { files: [...new Set([...marked, ...noted, ...waiting])], message: problems.join("\n") || undefined };
}
