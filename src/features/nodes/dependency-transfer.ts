// A node has no checkout to copy dependencies from. Home packs its own into archives, each named by a fingerprint of its
// files, and leaves them in the node's object store. The node unpacks each once, and its workspaces copy from there.

import { createHash } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Environment } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import type { Worktree } from "../../core/workspace.js";
import {
  finishTool,
  isFileFault,
  measure,
  type Supervision,
  startTool,
  whyNoRoom,
  whyTooLarge,
} from "../../workspace/dependencies/copy.js";
import { findEntries } from "../../workspace/dependencies/discovery.js";
import { installsAmong } from "../../workspace/dependencies/ecosystems.js";
import { contentsOf, type DependencyPlan, type Entry, type Skipped } from "../../workspace/dependencies/entry.js";
import { namesIn } from "../../workspace/dependencies/paths.js";
import type { NodeConnection } from "./connection.js";
import type { Presence } from "./fleet.js";
import type { Assignment, DependencyArchive, DependencyTransfer } from "./protocol.js";

export const PLATFORM = `${process.platform}-${process.arch}`;

/** They change with every test run, which would have all the packages sent again. */
const CACHE = /\/(node_modules\/\.(vite|vite-temp|vitest|tmp|cache)|__pycache__)(\/|$)/;

/** tar ends by itself when the process at the other end of its pipe does. */
const UNSUPERVISED: Supervision = { signal: new AbortController().signal, track: () => undefined };

const leaveOut = (entries: Entry[], reason: string): Skipped[] => entries.map(({ path }) => ({ path, reason }));

/** Credentials are not among them, so they never leave this machine. */
function filesOf(entries: Entry[]): string[] {
  return entries.flatMap((entry) => {
    if (entry.content !== undefined) return [];
    const { folders, files, links } = contentsOf(entry, entry.from);
    return [...folders, ...files, ...links].map((inner) => entry.from + inner);
  });
}

/** It goes by sizes and times, as make and rsync do. */
function fingerprintOf(files: string[]): string {
  const digest = createHash("sha256");
  for (const file of files) {
    const stats = lstatSync(file);
    digest.update(stats.isDirectory() ? `${file}\0` : `${file}\0${stats.size} ${stats.mtimeMs} ${stats.mode}\0`);
  }
  return digest.digest("hex");
}

async function upload(link: NodeConnection, node: string, name: string, files: string[]): Promise<void> {
  const tar = await startTool(["tar", "-cf", "-", "--null", "--no-recursion", "-T", "-"], UNSUPERVISED);
  tar.child.stdin.end(files.map((file) => `.${file}\0`).join(""));
  async function* packed(): AsyncGenerator<Uint8Array> {
    yield* tar.child.stdout;
    // Thrown before the stream ends, so that the store keeps no half of an archive.
    await finishTool(tar, UNSUPERVISED);
  }
  await link.putObject(node, name, packed()).finally(() => tar.child.kill());
}

/** Stores the archives that the node's object store lacks. */
export async function sendDependencies(
  link: NodeConnection,
  node: Presence,
  { repository: prefix, policy }: Assignment,
  worktree: Worktree,
  env: Environment,
): Promise<DependencyTransfer> {
  const settings = policy.settings.dependencies;
  const found = settings.copy ? await findEntries(worktree.repository, env, worktree.path) : [];
  if (node.platform !== PLATFORM) {
    const reason = `the node ${node.name} runs on ${node.platform ?? "another system"} and your checkout is on ${PLATFORM}`;
    return { archives: [], skipped: leaveOut(found, reason) };
  }
  const { archives, skipped }: DependencyTransfer = { archives: [], skipped: [] };
  const sizes = await measure(found, UNSUPERVISED);
  const fitting = found.filter((entry) => {
    const reason = whyTooLarge(sizes.get(entry.from) ?? 0, settings.maxMegabytes);
    if (reason) skipped.push({ path: entry.path, reason });
    return !reason;
  });
  // Build output changes far more often than packages do, so it travels apart from them.
  const installs = [...installsAmong(fitting, worktree.repository.root).values()].map(({ entries }) => entries);
  for (const entries of [...installs, fitting.filter(({ kind }) => kind === "build")].filter((it) => it.length > 0)) {
    try {
      const files = filesOf(entries).filter((file) => !CACHE.test(file));
      const name = `${prefix}-${fingerprintOf(files)}`;
      if (files.length > 0 && !(await link.hasObject(node.name, name))) await upload(link, node.name, name, files);
      const bytes = entries.reduce((sum, { from }) => sum + (sizes.get(from) ?? 0), 0);
      archives.push({ name, entries, bytes });
    } catch (error) {
      if (!isFileFault(error) && !isStoreFull(error)) throw error;
      skipped.push(...leaveOut(entries, `sending to the node failed (${messageOf(error)})`));
    }
  }
  return { archives, skipped };
}

/** JetStream gives no type for these. Any other fault of the server's passes, and the run is then sent again. */
const isStoreFull = (error: unknown): boolean => /insufficient|exceeded|no space/i.test(messageOf(error));

async function download(link: NodeConnection, node: string, name: string, folder: string): Promise<void> {
  const partial = `${folder}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  const tar = await startTool(["tar", "-xf", "-", "--no-same-owner", "-C", partial], UNSUPERVISED);
  try {
    await link.readObject(node, name, (data) => pipeline(Readable.from(data), tar.child.stdin));
    await finishTool(tar, UNSUPERVISED);
    renameSync(partial, folder);
  } finally {
    tar.child.kill();
    await tar.exited;
    rmSync(partial, { recursive: true, force: true });
  }
}

/** A venv's python is a link to the one that it was made with, outside the checkout. */
const lacksItsPython = ({ kind, from }: Entry): boolean =>
  kind === "python" && !existsSync(join(from, "bin", "python"));

/** Unpacks, under `cacheFolder`, the archives that are not there yet. */
export async function receiveDependencies(
  link: NodeConnection,
  node: string,
  cacheFolder: string,
  shipment: DependencyTransfer = { archives: [], skipped: [] },
): Promise<DependencyPlan> {
  const supply: DependencyPlan = { entries: [], skipped: [...shipment.skipped] };
  async function obtain({ name, bytes, entries }: DependencyArchive): Promise<string | undefined> {
    if (existsSync(join(cacheFolder, name)) || entries.every(({ content }) => content !== undefined)) return undefined;
    const obstacle = whyNoRoom(bytes, cacheFolder);
    if (!obstacle) await download(link, node, name, join(cacheFolder, name));
    return obstacle;
  }
  for (const archive of shipment.archives) {
    const reason = await obtain(archive).catch((error) => {
      if (!isFileFault(error)) throw error;
      return `unpacking on the node failed (${messageOf(error)})`;
    });
    for (const sent of archive.entries) {
      const entry = { ...sent, from: join(cacheFolder, archive.name, sent.from) };
      const obstacle =
        reason ?? (lacksItsPython(entry) ? "the node lacks the Python that it was made with" : undefined);
      if (obstacle) supply.skipped.push({ path: entry.path, reason: obstacle });
      else supply.entries.push(entry);
    }
  }
  return supply;
}

/** Removes the unpacked archives that none of these supplies uses. */
export function clearDependencyCache(cacheFolder: string, inUse: DependencyPlan[]): void {
  const places = inUse.flatMap(({ entries }) => entries.map(({ from }) => from));
  for (const folder of namesIn(cacheFolder).map((name) => join(cacheFolder, name))) {
    if (!places.some((place) => place.startsWith(`${folder}/`))) rmSync(folder, { recursive: true, force: true });
  }
}
