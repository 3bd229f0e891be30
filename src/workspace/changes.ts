import { rmSync } from "node:fs";
import { join } from "node:path";
import { megabytes, OMITTED_MARK } from "../core/diff.js";
import type { Repository } from "../core/workspace.js";
import { type Change, listChanges } from "./change-list.js";
import { gitChunks, gitList, gitOutput, tryGit } from "./git.js";
import { largerSize, replaceLargeFiles, type SplitChange, splitOffLarge, withSizes } from "./large-files.js";
import { readable } from "./latin1.js";
import { filePatches, largePatches } from "./patch-format.js";
import { hasCommit, isReachable, movedSubmodules } from "./submodules.js";

export { type Change, listChanges };

export interface Comparison {
  repository: Repository;
  from: string;
  to: string;
  /** Where this repository lies in the outermost one: empty, or a path with a final slash. */
  prefix: string;
}

/** The comparison itself, and one for each submodule that has edits. A move between published commits is not opened up. */
export async function comparisons(
  repository: Repository,
  from: string,
  to: string,
  prefix = "",
): Promise<Comparison[]> {
  const found = [{ repository, from, to, prefix }];
  for (const { path, before, after, clone: inner } of await movedSubmodules(repository, from, to)) {
    if (!(await hasCommit(inner, before)) || !(await hasCommit(inner, after))) continue;
    if ((await isReachable(inner, after, ["remotes"])) && (await isReachable(inner, before, ["remotes"]))) continue;
    found.push(...(await comparisons(inner, before, after, `${prefix}${path}/`)));
  }
  return found;
}

/** The comparison that holds `path`, which may be a submodule's, and the path within it. */
export async function comparisonAt(
  repository: Repository,
  { from, to }: { from: string; to: string },
  path: string,
): Promise<Comparison & { path: string }> {
  const compared = await comparisons(repository, from, to);
  const found = compared.findLast(({ prefix }) => path.startsWith(prefix)) as Comparison;
  return { ...found, path: path.slice(found.prefix.length) };
}

/** Lists something for each file, with a submodule's files in place of the submodule. */
async function perFile<Compared extends Comparison, File extends { path: string }>(
  compared: Compared[],
  list: (comparison: Compared) => Promise<File[]>,
): Promise<File[]> {
  const parts = await Promise.all(
    compared.map(async (it) => ({
      prefix: it.prefix,
      files: (await list(it)).map((file) => ({ ...file, path: it.prefix + file.path })),
    })),
  );
  const opened = parts.flatMap(({ prefix, files }) => (files.length > 0 ? prefix : []));
  return parts.flatMap(({ files }) => files).filter(({ path }) => !opened.includes(`${path}/`));
}

export async function fileChanges(repository: Repository, from: string, to: string): Promise<Change[]> {
  return perFile(await comparisons(repository, from, to), (it) => listChanges(it.repository, it.from, it.to));
}

export async function changedFiles(repository: Repository, from: string, to: string): Promise<string[]> {
  return (await fileChanges(repository, from, to)).map(({ path }) => path);
}

/** Where GitHub begins to warn. At twice this it refuses the push. */
const LARGE_FILE_BYTES = 50 * 1024 * 1024;

/** The added or changed files that are larger than `LARGE_FILE_BYTES`. One that LFS holds counts as its pointer. */
export async function largeFiles(
  repository: Repository,
  from: string,
  to: string,
): Promise<{ path: string; bytes: number }[]> {
  const sized = await withSizes(repository, await listChanges(repository, from, to));
  return sized.flatMap(({ path, bytes }) => (bytes > LARGE_FILE_BYTES ? { path, bytes } : []));
}

/** The comparisons that reach into `paths`, each with those of the paths that concern it. No paths means all. */
export async function partsOf(repository: Repository, from: string, to: string, paths: string[]): Promise<Part[]> {
  const parts: Part[] = [];
  for (const comparison of await comparisons(repository, from, to)) {
    const { prefix } = comparison;
    const isWhole = paths.length === 0 || paths.some((path) => prefix.startsWith(`${path}/`));
    const inner = isWhole ? [] : paths.flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : []));
    if (!isWhole && inner.length === 0) continue;
    const split = await splitOffLarge(comparison.repository, comparison.from, comparison.to, inner);
    parts.push({ ...comparison, ...split, paths: inner });
  }
  return parts;
}

/** A comparison that is ready for git: its large files are set apart. */
export type Part = Comparison & SplitChange & { paths: string[] };

function patchArguments({ from, to, prefix, paths }: Omit<Part, "large">, ...options: string[]): string[] {
  const prefixes = [`--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`];
  // An empty line that had lost its mark would not be counted.
  const settings = ["-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false"];
  return [...settings, "diff-tree", "-r", "-p", ...prefixes, ...options, from, to, "--", ...paths];
}

/** Git's patch for each file that is not large, as bytes. */
export function patchesOf(part: Part, ...options: string[]): AsyncGenerator<string> {
  // A rename's own lines lack the prefix.
  const renames = part.prefix ? "--no-renames" : "-M";
  return filePatches(gitChunks(part.repository, patchArguments(part, renames, ...options)));
}

/** Of a diff that is held in memory, to be sent or shown. */
const MAX_DIFF_BYTES = 16e6;

/** The first line makes `git apply` refuse the patch. Without it, a new file would be made empty. */
function leftOutNote(reason: string): string {
  return `Files before and after differ\n${OMITTED_MARK}${reason}. To get all of it, send baton diff to a file.\n`;
}

/** The change for reading. Large files, and those that would make it too long, are listed without their content. */
export async function diffText(
  repository: Repository,
  from: string,
  to: string,
  paths: string[] = [],
): Promise<string> {
  const files: string[] = [];
  let room = MAX_DIFF_BYTES;
  for (const part of await partsOf(repository, from, to, paths)) {
    for await (const patch of patchesOf(part)) {
      const content = patch.indexOf("\n--- ") + 1;
      const fits = content === 0 || patch.length <= room;
      if (fits) room -= patch.length;
      const tooLong = `the diff would be over ${megabytes(MAX_DIFF_BYTES)}`;
      files.push(readable(fits ? patch : patch.slice(0, content) + leftOutNote(tooLong)));
    }
    for (const { header, change, hasContent } of largePatches(part.large, part.prefix)) {
      const note = hasContent ? leftOutNote(`the file has ${megabytes(largerSize(change))}`) : "";
      files.push(readable(header) + note);
    }
  }
  return files.join("");
}

export interface FileStat {
  path: string;
  /** Null for a binary or a large file. */
  added: number | null;
  removed: number | null;
  /** Only for a large file. */
  bytes?: number;
}

async function countLines({ repository, from, to, paths, large }: Part): Promise<FileStat[]> {
  const count = (field: string | undefined): number | null => (field === "-" ? null : Number(field));
  const entries = await gitList(repository, ["diff-tree", "-r", "-z", "--numstat", from, to, "--", ...paths]);
  const counted = entries.map((entry) => {
    const [added, removed, ...path] = entry.split("\t");
    return { path: path.join("\t"), added: count(added), removed: count(removed) };
  });
  const uncounted = large.map((it) => ({ path: readable(it.path), added: null, removed: null, bytes: largerSize(it) }));
  return [...counted, ...uncounted];
}

export async function diffStat(
  repository: Repository,
  from: string,
  to: string,
  paths: string[] = [],
): Promise<FileStat[]> {
  return perFile(await partsOf(repository, from, to, paths), countLines);
}

/** By new path, the old one of each file that the diff shows as renamed. */
export async function renamedFiles(repository: Repository, from: string, to: string): Promise<Map<string, string>> {
  const split = await splitOffLarge(repository, from, to);
  const list = (similarity: string, ends: { from: string; to: string }): Promise<string[]> =>
    gitList(repository, ["diff-tree", "-r", "-z", similarity, "--name-status", "--diff-filter=R", ends.from, ends.to]);
  // Git would read large files to compare them, so those count only if they moved unedited.
  const fields = [...(await list("-M", split)), ...(split.large.length > 0 ? await list("-M100%", { from, to }) : [])];
  const renamed = new Map<string, string>();
  for (let at = 0; at < fields.length; at += 3) renamed.set(fields[at + 2] as string, fields[at + 1] as string);
  return renamed;
}

/** Makes in the files the change from one tree to another: all of it, or nothing if a later edit is in the way. */
export async function applyChange(checkout: Repository, from: string, to: string): Promise<boolean> {
  const [, ...submodules] = await comparisons(checkout, from, to);
  const split = await splitOffLarge(checkout, from, to);
  const parts = [{ repository: checkout, prefix: "", ...split }, ...submodules];
  // Through files, since a patch need not be UTF-8.
  const patches = parts.map((_, index) => join(checkout.gitDir, `baton-change-${index}.patch`));
  try {
    for (const [index, part] of parts.entries()) {
      const options = ["--binary", "--ignore-submodules", `--output=${patches[index]}`];
      await gitOutput(part.repository, patchArguments({ ...part, paths: [] }, ...options));
    }
    const apply = ["apply", "--allow-empty", "--whitespace=nowarn", ...patches];
    const hasSeveralSteps = parts.length > 1 || split.large.length > 0;
    if (hasSeveralSteps && (await tryGit(checkout, [...apply, "--check"])).code !== 0) return false;
    if (split.large.length > 0 && !(await replaceLargeFiles(checkout, split.large))) return false;
    return (await tryGit(checkout, apply)).code === 0;
  } finally {
    for (const patch of patches) rmSync(patch, { force: true });
  }
}
