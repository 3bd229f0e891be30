import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { listFiles } from "../core/format.js";
import type { Repository, Worktree } from "../core/workspace.js";
import { treeWithEntries } from "./files.js";
import { checkoutOf, git, gitList, pathOf, resolveRevision } from "./git.js";

/** A conflict that markers cannot show is open for as long as a file with this ending is there. */
export const CONFLICT_NOTE = ".baton-conflict";

/** What git leaves in its folder while an operation waits for conflicts to be resolved. */
const OPERATIONS = {
  MERGE_HEAD: "merge",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
};

export function unfinishedOperation({ gitDir }: Repository): string | undefined {
  return Object.entries(OPERATIONS).find(([name]) => existsSync(join(gitDir, name)))?.[1];
}

export function forgetOperation({ gitDir }: Repository): void {
  for (const name of [...Object.keys(OPERATIONS), "sequencer"])
    rmSync(join(gitDir, name), { recursive: true, force: true });
}

export async function unmergedFiles(checkout: Repository): Promise<string[]> {
  const entries = existsSync(checkout.gitDir) ? await gitList(checkout, ["ls-files", "-z", "--unmerged"]) : [];
  return [...new Set(entries.map(pathOf))];
}

/** A checkpoint holds files, not git's state. This is what whoever restores it must be told instead. */
export async function describeUnfinished(worktree: Worktree): Promise<string | undefined> {
  const checkout = checkoutOf(worktree);
  const operation = unfinishedOperation(checkout);
  if (!operation) return undefined;
  const [files, original] = await Promise.all([unmergedFiles(checkout), resolveRevision(checkout, "ORIG_HEAD")]);
  return [
    `A git ${operation} was unfinished when these files were saved, and it cannot be continued.`,
    files.length > 0 && `Nobody had chosen a side for ${listFiles(files)}.`,
    operation === "rebase" && original && `Commits that it had not yet replayed are missing. They lead to ${original}.`,
    "Put the files right, then delete this note. Or rewind the task to an earlier run.\n",
  ]
    .filter(Boolean)
    .join("\n");
}

export async function noteEntry(repository: Repository, path: string, text: string): Promise<string> {
  const blob = await git(repository, ["hash-object", "-w", "--stdin"], { input: text });
  return `100644 ${blob}\t${path}${CONFLICT_NOTE}`;
}

/** The files to restore from a checkpoint. */
export async function restorableTree(
  repository: Repository,
  { tree, unfinished }: { tree: string; unfinished?: string },
): Promise<string> {
  return unfinished ? treeWithEntries(repository, tree, [await noteEntry(repository, "git", unfinished)]) : tree;
}
