import type { Repository } from "../core/workspace.js";
import { commitAsBaton, git, gitFailure, splitList, tryGit } from "./git.js";

export interface Conflict {
  path: string;
  /** Each side's `mode object`. A side that deleted the file has none. */
  ours?: string;
  theirs?: string;
  /** Git's own words, for a conflict that belongs to no one file, such as a folder that was split. */
  message?: string;
}

export interface Merged {
  tree: string;
  conflicts: Conflict[];
}

/** Merges in memory. Both sides are put on `base`, so a rebased or amended branch merges as well. */
export async function mergeTrees(repository: Repository, base: string, ours: string, theirs: string): Promise<Merged> {
  if ([ours, theirs].includes(base))
    return { tree: await treeOf(repository, ours === base ? theirs : ours), conflicts: [] };
  const onBase = (side: string): Promise<string> => commitAsBaton(repository, `${side}^{tree}`, [base], "Baton merge");
  const args = ["merge-tree", "--write-tree", "-z", ...(await Promise.all([ours, theirs].map(onBase)))];
  const result = await tryGit(repository, args);
  const [files = "", messages = ""] = result.stdout.split("\0\0");
  const [tree, ...stages] = splitList(files);
  if (!tree || (result.code !== 0 && result.code !== 1)) throw gitFailure(args, result);
  const conflicts = new Map<string, Conflict>();
  for (const entry of stages) {
    const [, file, stage, path = ""] = /^(\d+ \w+) (\d)\t(.*)$/s.exec(entry) ?? [];
    const conflict = conflicts.get(path) ?? { path };
    if (stage === "2") conflict.ours = file;
    if (stage === "3") conflict.theirs = file;
    conflicts.set(path, conflict);
  }
  for (const { paths, message } of conflictMessages(messages)) {
    const [path] = paths;
    if (path && !paths.some((it) => conflicts.has(it))) conflicts.set(path, { path, message });
  }
  return { tree, conflicts: [...conflicts.values()] };
}

/** Each message is the number of its paths, those paths, its type and its text. */
function conflictMessages(output: string): { paths: string[]; message: string }[] {
  const fields = output.split("\0");
  const messages = [];
  for (let at = 0; Number(fields[at]) > 0; at += Number(fields[at]) + 3) {
    const end = at + 1 + Number(fields[at]);
    if (fields[end]?.startsWith("CONFLICT"))
      messages.push({ paths: fields.slice(at + 1, end), message: fields[end + 1] ?? "" });
  }
  return messages;
}

/** Undefined if they share no history. */
export async function commonAncestor(repository: Repository, one: string, other: string): Promise<string | undefined> {
  return (await tryGit(repository, ["merge-base", one, other])).stdout.trim() || undefined;
}

/** Whether git's own merge of two commits would stop. */
export async function commitsConflict(repository: Repository, one: string, other: string): Promise<boolean> {
  return (await tryGit(repository, ["merge-tree", "--write-tree", "--name-only", one, other])).code === 1;
}

export const treeOf = (repository: Repository, commit: string): Promise<string> =>
  git(repository, ["rev-parse", `${commit}^{tree}`]);
