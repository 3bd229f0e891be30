import { existsSync, lstatSync } from "node:fs";
import { type Change, listChanges } from "./change-list.js";
import { type Checkout, type GitOptions, git, gitChunks, gitList, pathOf, queryObjects, tryGit } from "./git.js";
import { updateIndex, withTempIndex } from "./git-index.js";
import { STREAMED_BYTES } from "./git-settings.js";
import { BYTES, onDisk } from "./latin1.js";

// Git holds both versions of a file in memory to compare them, and `--text`, `--binary` or an attribute makes it do so
// whatever core.bigFileThreshold says. So large files are taken out of what git compares, and are read as streams.

export interface SizedChange extends Change {
  /** Zero where there is no file. */
  bytes: number;
  bytesBefore: number;
}

const isBlob = (mode: string): boolean => /^1[02]0/.test(mode);

export async function withSizes<T extends Change>(checkout: Checkout, changes: T[]): Promise<(T & SizedChange)[]> {
  const blobs = new Set<string>();
  for (const { mode, modeBefore, before, after } of changes) {
    if (isBlob(modeBefore)) blobs.add(before);
    if (isBlob(mode)) blobs.add(after);
  }
  const args = ["cat-file", "--buffer", "--batch-check=%(objectsize)"];
  const input = [...blobs].map((blob) => `${blob}\n`).join("");
  const lines = input ? (await queryObjects(checkout, [...blobs], args, { input })).split("\n") : [];
  // A missing object has no size. Whatever goes on to read it reports that.
  const sizes = new Map([...blobs].map((blob, index) => [blob, Number(lines[index]) || 0]));
  return changes.map((it) => ({ ...it, bytes: sizes.get(it.after) ?? 0, bytesBefore: sizes.get(it.before) ?? 0 }));
}

export const largerSize = ({ bytes, bytesBefore }: SizedChange): number => Math.max(bytes, bytesBefore);
export const isTooLargeToCompare = (change: SizedChange): boolean => largerSize(change) > STREAMED_BYTES;

export function readBlob(checkout: Checkout, blob: string): AsyncGenerator<Buffer> {
  return gitChunks(checkout, ["cat-file", "blob", blob]);
}

/** Sets each path in the index to its old or new version, or removes it if it has none, and returns the tree. */
async function stageVersions(
  checkout: Checkout,
  changes: Change[],
  side: "before" | "after",
  index: GitOptions,
): Promise<string> {
  const entries = changes.map((it) => `${side === "before" ? it.modeBefore : it.mode} ${it[side]}\t${it.path}`);
  await updateIndex(checkout, "--index-info", entries, index);
  return git(checkout, ["write-tree"], index);
}

function treeWithout(checkout: Checkout, tree: string, changes: Change[]): Promise<string> {
  const removals = changes.map((change) => ({ ...change, mode: "0" }));
  return withTempIndex(async (index) => {
    await git(checkout, ["read-tree", tree], index);
    return stageVersions(checkout, removals, "after", index);
  });
}

export interface SplitChange {
  /** The two ends, without the large files. */
  from: string;
  to: string;
  /** Their paths are bytes, read as latin1. */
  large: SizedChange[];
}

export async function splitOffLarge(
  checkout: Checkout,
  from: string,
  to: string,
  paths: string[] = [],
): Promise<SplitChange> {
  const changes = await listChanges(checkout, from, to, { paths, encoding: "latin1" });
  const large = (await withSizes(checkout, changes)).filter(isTooLargeToCompare);
  if (large.length === 0) return { from, to, large };
  const [existed, exists] = [large.filter((it) => it.status !== "A"), large.filter((it) => it.status !== "D")];
  return {
    from: existed.length > 0 ? await treeWithout(checkout, from, existed) : from,
    to: exists.length > 0 ? await treeWithout(checkout, to, exists) : to,
    large,
  };
}

/** Swaps each file for its new version, or returns false and changes nothing if any has been edited since. */
export async function replaceLargeFiles(checkout: Checkout, large: Change[]): Promise<boolean> {
  const isThere = ({ path }: Change): boolean => existsSync(onDisk(checkout.root, path));
  // Git would overwrite an ignored file, and bring back a deleted one.
  if (large.some((it) => (it.status === "A") === isThere(it))) return false;
  const to = await withTempIndex((index) => stageVersions(checkout, large, "after", index));
  return withTempIndex(async (index) => {
    const from = await stageVersions(checkout, large, "before", index);
    if ((await tryGit(checkout, ["update-index", "--refresh"], index)).code !== 0) return false;
    await git(checkout, ["read-tree", "-m", "-u", "--no-sparse-checkout", from, to], index);
    return true;
  });
}

/**
 * The index entries for those of these files that are large and that git has stored already. Adding one would compress
 * it all over again, at every look at a task. Paths are bytes, read as latin1.
 */
export async function storedLargeFiles(
  checkout: Checkout,
  index: GitOptions,
  paths: string[],
): Promise<Map<string, string>> {
  const sizeOf = (path: string): number => lstatSync(onDisk(checkout.root, path), { throwIfNoEntry: false })?.size ?? 0;
  const large = new Set(paths.filter((path) => sizeOf(path) > STREAMED_BYTES));
  if (large.size === 0) return new Map();
  // A file's mode and line ends depend on what the index has for it.
  const entries = await withTempIndex(async (copy) => {
    await updateIndex(checkout, "--info-only --add --remove --replace --stdin", [...large], copy);
    return gitList(checkout, ["ls-files", "-z", "--stage"], { ...copy, ...BYTES });
  }, index.env?.GIT_INDEX_FILE);
  const hashed = entries
    .map((entry) => ({ entry, path: pathOf(entry), blob: entry.split(" ", 2)[1] as string }))
    .filter(({ path }) => large.has(path));
  // In a partial clone, cat-file would ask the remote for a missing object.
  const query = ["rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin"];
  const stored = await git(checkout, query, { input: hashed.map(({ blob }) => `${blob}\n`).join("") });
  return new Map(hashed.filter(({ blob }) => stored.includes(blob)).map(({ path, entry }) => [path, entry]));
}
