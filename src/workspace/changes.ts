import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../domain/workspace.js";
import { type Change, listChanges } from "./change-list.js";
import { gitList, gitOutput, tryGit } from "./git.js";
import { withSizes } from "./large-files.js";
import { GITLINK, hasCommit, isReachable, mayHaveSubmodules, submodulesAt } from "./submodules.js";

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
  if (!mayHaveSubmodules(repository)) return found;
  const moved = (await listChanges(repository, from, to)).filter((it) => it.mode === GITLINK && it.status === "M");
  const submodules = moved.length > 0 ? await submodulesAt(repository, to) : [];
  for (const { path, before, after } of moved) {
    const inner = submodules.find((it) => it.path === path)?.repository;
    if (!inner || !(await hasCommit(inner, before)) || !(await hasCommit(inner, after))) continue;
    if ((await isReachable(inner, after, ["remotes"])) && (await isReachable(inner, before, ["remotes"]))) continue;
    found.push(...(await comparisons(inner, before, after, `${prefix}${path}/`)));
  }
  return found;
}

/** Lists something for each file, with a submodule's files in place of the submodule. */
async function perFile<File extends { path: string }>(
  { repository, from, to }: Omit<Comparison, "prefix">,
  list: (repository: Repository, from: string, to: string) => Promise<File[]>,
): Promise<File[]> {
  const parts = await Promise.all(
    (await comparisons(repository, from, to)).map(async ({ repository, from, to, prefix }) => ({
      prefix,
      files: (await list(repository, from, to)).map((file) => ({ ...file, path: prefix + file.path })),
    })),
  );
  const opened = parts.flatMap(({ prefix, files }) => (files.length > 0 ? prefix : []));
  return parts.flatMap(({ files }) => files).filter(({ path }) => !opened.includes(`${path}/`));
}

export function fileChanges(repository: Repository, from: string, to: string): Promise<Change[]> {
  return perFile({ repository, from, to }, listChanges);
}

export async function changedFiles(repository: Repository, from: string, to: string): Promise<string[]> {
  return (await fileChanges(repository, from, to)).map(({ path }) => path);
}

/** Where GitHub begins to warn. At twice this it refuses the push. */
export const LARGE_FILE_BYTES = 50 * 1024 * 1024;

/** The added or changed files that are larger than `LARGE_FILE_BYTES`. One that LFS holds counts as its pointer. */
export async function largeFiles(
  repository: Repository,
  from: string,
  to: string,
): Promise<{ path: string; bytes: number }[]> {
  const sized = await withSizes(repository, await listChanges(repository, from, to));
  return sized.flatMap(({ path, bytes }) => (bytes > LARGE_FILE_BYTES ? { path, bytes } : []));
}

function patchArguments({ from, to, prefix }: Comparison, ...options: string[]): string[] {
  return ["diff-tree", "-r", "-p", `--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`, ...options, from, to];
}

export async function diffText(repository: Repository, from: string, to: string): Promise<string> {
  const patches = (await comparisons(repository, from, to)).map((it) =>
    // A rename's own lines lack the prefix.
    gitOutput(it.repository, ["-c", "core.quotePath=false", ...patchArguments(it, it.prefix ? "--no-renames" : "-M")]),
  );
  return (await Promise.all(patches)).join("");
}

export interface FileStat {
  path: string;
  /** Null for a binary file. */
  added: number | null;
  removed: number | null;
}

async function countLines(repository: Repository, from: string, to: string): Promise<FileStat[]> {
  const count = (field: string | undefined): number | null => (field === "-" ? null : Number(field));
  return (await gitList(repository, ["diff-tree", "-r", "-z", "--numstat", from, to])).map((entry) => {
    const [added, removed, ...path] = entry.split("\t");
    return { path: path.join("\t"), added: count(added), removed: count(removed) };
  });
}

export function diffStat(repository: Repository, from: string, to: string): Promise<FileStat[]> {
  return perFile({ repository, from, to }, countLines);
}

/** Makes in the files the change from one tree to another: all of it, or nothing if a later edit is in the way. */
export async function applyChange(checkout: Repository, from: string, to: string): Promise<boolean> {
  const parts = await comparisons(checkout, from, to);
  // Through files, since a patch need not be UTF-8.
  const patches = parts.map((_, index) => join(checkout.gitDir, `baton-change-${index}.patch`));
  try {
    for (const [index, part] of parts.entries())
      await gitOutput(
        part.repository,
        patchArguments(part, "--binary", "--ignore-submodules", `--output=${patches[index]}`),
      );
    const apply = ["apply", "--allow-empty", "--whitespace=nowarn", ...patches];
    if (parts.length > 1 && (await tryGit(checkout, [...apply, "--check"])).code !== 0) return false;
    return (await tryGit(checkout, apply)).code === 0;
  } finally {
    for (const patch of patches) rmSync(patch, { force: true });
  }
}
