// Decides which entries to copy into a workspace now.

import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Repository } from "../../core/workspace.js";
import { gitFailure, splitList, tryGit } from "../git.js";
import { type Install, installsAmong, stampOf } from "./ecosystems.js";
import type { Entry } from "./entry.js";
import { type Comparison, compareWithLockfile } from "./lockfiles.js";
import { isPresent, readPlainFile, resolveLinks } from "./paths.js";

const RECORD = "baton-dependencies.json";

/** What was copied, by path, with the stamps of both sides at the time. It is how an agent's own install is told apart. */
export type Copied = Record<string, { source?: string; copy?: string }>;

export function readCopied({ gitDir }: Repository): Copied {
  const file = join(gitDir, RECORD);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
}

export function writeCopied({ gitDir }: Repository, copied: Copied): void {
  const file = join(gitDir, RECORD);
  writeFileSync(`${file}.new`, JSON.stringify(copied));
  renameSync(`${file}.new`, file);
}

/** The entry that holds the installer's receipt. */
function mainEntryOf({ entries, folder }: Install): Entry {
  return entries.find(({ path }) => path === join(folder, "node_modules")) ?? (entries[0] as Entry);
}

const compareSource = (install: Install, root: string): Comparison | undefined =>
  compareWithLockfile(install, mainEntryOf(install).from, root);

const compareCopy = (install: Install, root: string): Comparison | undefined =>
  compareWithLockfile(install, join(root, mainEntryOf(install).path), root);

function dueOf(install: Install, root: string, copied: Copied): Entry[] {
  const states = install.entries.map((entry) => ({
    entry,
    source: stampOf(entry, entry.from),
    copy: stampOf(entry, join(root, entry.path)),
    earlier: copied[entry.path],
  }));
  const isAgentsOwn = states.some(({ copy, earlier }) => copy !== undefined && copy !== earlier?.copy);
  if (isAgentsOwn) return [];
  const missing = states.filter(({ source, copy }) => source !== undefined && copy === undefined);
  const hasMovedOn = states.some(({ source, copy, earlier }) => copy !== undefined && source !== earlier?.source);
  if (!hasMovedOn) return missing.map(({ entry }) => entry);
  // The user may have installed for another branch, which is no reason to spoil a copy that is right.
  const isWorse =
    compareSource(install, root)?.verdict === "differs" && compareCopy(install, root)?.verdict !== "differs";
  return isWorse ? [] : install.entries;
}

/** A folder above it must not be a link that leads elsewhere, nor a package that this commit lacks. */
function hasPlace({ path, kind, submodule }: Entry, root: string): boolean {
  // Git checks a submodule out only into an empty folder.
  if (submodule && !existsSync(join(root, submodule, ".git"))) return false;
  const parent = dirname(join(root, path));
  return resolveLinks(parent) === parent && (!path.endsWith("node_modules") || kind === "build" || existsSync(parent));
}

export function dueEntries(entries: Entry[], root: string, copied: Copied): Entry[] {
  const placeable = entries.filter((entry) => hasPlace(entry, root));
  // Build output that the agent has cleaned away stays away, since it was built from other sources.
  const built = placeable.filter(({ kind, path }) => kind === "build" && !copied[path] && !isPresent(join(root, path)));
  return [...[...installsAmong(placeable, root).values()].flatMap((it) => dueOf(it, root, copied)), ...built];
}

/** A task's own packages take the place of the user's, unless only the user's fit the lockfile under `root`. */
export function preferInstalled(users: Entry[], tasks: Entry[], root: string): Entry[] {
  const installs = installsAmong(users, root);
  for (const [key, own] of installsAmong(tasks, root)) {
    const other = installs.get(key);
    const isEmpty = own.entries.every((entry) => stampOf(entry, entry.from) === undefined);
    const isOutdated =
      other && compareSource(own, root)?.verdict === "differs" && compareSource(other, root)?.verdict !== "differs";
    if (!isEmpty && !isOutdated) installs.set(key, own);
  }
  return [...[...installs.values()].flatMap(({ entries }) => entries), ...users.filter(({ kind }) => kind === "build")];
}

/** The paths that the workspace's own rules ignore. Its commit may have other rules than the user's checkout. */
export async function ignoredAmong(checkout: Repository, entries: Entry[]): Promise<Set<string>> {
  const byRepository = new Map<string, string[]>();
  for (const { path, isFolder } of entries) {
    let root = dirname(join(checkout.root, path));
    while (root !== checkout.root && !existsSync(join(root, ".git"))) root = dirname(root);
    const paths = byRepository.get(root) ?? [];
    paths.push(`./${relative(root, join(checkout.root, path))}${isFolder ? "/" : ""}`);
    byRepository.set(root, paths);
  }
  const ignored = new Set<string>();
  for (const [root, paths] of byRepository) {
    // A submodule's rules are read through the workspace's own git folder, since its .git file is the agent's to edit.
    const args = ["check-ignore", "--no-index", "-z", "--stdin"];
    const options = { input: paths.join("\0"), env: { GIT_LITERAL_PATHSPECS: "0" } };
    const result = await tryGit({ ...checkout, root }, args, options);
    if (result.code !== 0 && result.code !== 1) throw gitFailure(args, result);
    for (const path of splitList(result.stdout)) ignored.add(relative(checkout.root, join(root, path)));
  }
  return ignored;
}

export interface Stale extends Comparison {
  path: string;
  /** Where to install. */
  folder: string;
  /** True if installing in the user's checkout brings the copy up to date. */
  followsCheckout: boolean;
}

export function staleInstalls(entries: Entry[], root: string, copied: Copied): Stale[] {
  return [...installsAmong(entries, root).values()].flatMap((install) => {
    const entry = mainEntryOf(install);
    const stamp = stampOf(entry, join(root, entry.path));
    const comparison = stamp === undefined ? undefined : compareCopy(install, root);
    if (!comparison || comparison.verdict === "matches") return [];
    const isCopy = stamp === copied[entry.path]?.copy;
    const theirs = readPlainFile(join(entry.checkouts[0] as string, comparison.lockfile));
    const isOtherLock = theirs !== undefined && theirs !== readPlainFile(join(root, comparison.lockfile));
    if (comparison.verdict === "unknown" && !(isCopy && isOtherLock)) return [];
    return { ...comparison, path: entry.path, folder: install.folder, followsCheckout: isCopy && !isOtherLock };
  });
}
