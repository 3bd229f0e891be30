import { type Checkout, type GitOptions, queryObjects, splitList } from "./git.js";

// `diff-tree` is plumbing: it ignores the user's diff settings and runs no external program.

export interface Change {
  path: string;
  /** Added, deleted, modified, or of another type. */
  status: "A" | "D" | "M" | "T";
  mode: string;
  modeBefore: string;
  before: string;
  after: string;
}

export interface ListOptions extends Pick<GitOptions, "encoding"> {
  /** Only these files and folders. Empty means all. */
  paths?: string[];
}

/** A submodule counts as one entry. */
export async function listChanges(
  checkout: Checkout,
  from: string,
  to: string,
  { paths = [], encoding }: ListOptions = {},
): Promise<Change[]> {
  if (from === to) return [];
  const args = ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", from, to, "--", ...paths];
  return parseChanges(splitList(await queryObjects(checkout, [from, to], args, { encoding })));
}

/** Reads git's `--raw -z` format, in which each entry is followed by its path. */
export function parseChanges(fields: string[]): Change[] {
  return fields.flatMap((field, index) => (index % 2 === 1 ? [] : parseChange(field, fields[index + 1] as string)));
}

/** Reads an entry of git's `--raw` format. */
export function parseChange(entry: string, path: string): Change {
  const [modeBefore = "", mode = "", before = "", after = "", status] = entry.slice(1).split(" ");
  return { path, status: status as Change["status"], mode, modeBefore, before, after };
}
