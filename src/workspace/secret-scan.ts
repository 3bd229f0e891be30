import { createHash } from "node:crypto";
import { parsePatch } from "diff";
import type { Secrets } from "../core/secrets.js";
import type { FoundLeak } from "../core/workspace.js";
import { type Change, parseChange } from "./change-list.js";
import { type Checkout, git, gitChunks } from "./git.js";
import { isTooLargeToCompare, readBlob, type SizedChange, splitOffLarge, withSizes } from "./large-files.js";
import { readable } from "./latin1.js";
import { filePatches } from "./patch-format.js";
import { type SecretMatch, secretsInStream, secretsInText } from "./secret-search.js";

/** Text, whatever .gitattributes says, since an agent can edit that. */
const ADDED_LINES = [
  "-p",
  "-U0",
  "--text",
  "--no-renames",
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--diff-filter=d",
  "--no-prefix",
];

/** Names then come as ASCII, whatever the user's setting. */
const QUOTED_NAMES = ["-c", "core.quotePath=true"];
/** Of a large file, which could hold millions. */
const MAX_LEAKS = 1000;
const MAX_OLD_SECRETS = 100_000;

const fingerprintOf = (bytes: string): string =>
  createHash("sha256").update(bytes, "latin1").digest("hex").slice(0, 16);

function leakOf(path: string, { kind, value, line, text }: SecretMatch): FoundLeak {
  return { path, line, kind, text: readable(text), fingerprint: fingerprintOf(value) };
}

async function leaksInPatch(patch: AsyncIterable<Buffer>, secrets: Secrets): Promise<FoundLeak[]> {
  const leaks: FoundLeak[] = [];
  for await (const file of filePatches(patch)) {
    for (const { newFileName = "", hunks } of parsePatch(file)) {
      for (const { newStart, lines } of hunks) {
        const added = lines.flatMap((line) => (line.startsWith("+") ? line.slice(1) : [])).join("\n");
        for (const found of secretsInText(added, secrets, newStart)) leaks.push(leakOf(newFileName, found));
      }
    }
  }
  return leaks;
}

async function fingerprintsIn(checkout: Checkout, blob: string, secrets: Secrets): Promise<Set<string>> {
  const fingerprints = new Set<string>();
  for await (const { value } of secretsInStream(readBlob(checkout, blob), secrets)) {
    if (fingerprints.add(fingerprintOf(value)).size === MAX_OLD_SECRETS) break;
  }
  return fingerprints;
}

/** Its versions are not compared line by line, so a secret counts as added if the old version does not hold it. */
async function leaksInLargeFile(checkout: Checkout, change: SizedChange, secrets: Secrets): Promise<FoundLeak[]> {
  const leaks: FoundLeak[] = [];
  if (change.bytes === 0 || change.before === change.after) return leaks;
  let old = change.bytesBefore === 0 ? new Set<string>() : undefined;
  for await (const found of secretsInStream(readBlob(checkout, change.after), secrets)) {
    old ??= await fingerprintsIn(checkout, change.before, secrets);
    const leak = leakOf(readable(change.path), found);
    if (old.has(leak.fingerprint)) continue;
    // This entry stands for the rest, so excusing those that are listed does not let the rest through.
    if (leaks.length === MAX_LEAKS)
      return [...leaks, { ...leak, kind: "more secrets", text: "", fingerprint: fingerprintOf(change.after) }];
    leaks.push(leak);
  }
  return leaks;
}

export async function scanChange(checkout: Checkout, from: string, to: string, secrets: Secrets): Promise<FoundLeak[]> {
  const split = await splitOffLarge(checkout, from, to);
  const args = [...QUOTED_NAMES, "diff-tree", "-r", ...ADDED_LINES, split.from, split.to];
  const leaks = await leaksInPatch(gitChunks(checkout, args), secrets);
  for (const change of split.large) leaks.push(...(await leaksInLargeFile(checkout, change, secrets)));
  return leaks;
}

const EACH_COMMIT = ["log", "--no-show-signature", "--diff-merges=first-parent", "--root"];

interface Commit {
  id: string;
  parent?: string;
  hasLargeFile: boolean;
}

async function listCommits(checkout: Checkout, range: string[]): Promise<Commit[]> {
  const format = ["--format=%H %P", "--raw", "--no-abbrev", "--no-renames", "--no-color", "--diff-filter=AMT"];
  const commits: Commit[] = [];
  const changes: (Change & { commit: Commit })[] = [];
  for (const line of (await git(checkout, [...EACH_COMMIT, ...format, ...range, "--"])).split("\n")) {
    const [entry = "", path] = line.split("\t");
    const [id, parent] = entry.split(" ");
    if (path) changes.push({ ...parseChange(entry, path), commit: commits.at(-1) as Commit });
    else if (id) commits.push({ id, parent, hasLargeFile: false });
  }
  for (const change of await withSizes(checkout, changes)) change.commit.hasLargeFile ||= isTooLargeToCompare(change);
  return commits;
}

/** Commit by commit, since a secret that a later one removes is still pushed. */
export async function scanCommits(checkout: Checkout, range: string[], secrets: Secrets): Promise<FoundLeak[]> {
  const commits = await listCommits(checkout, range);
  const input = commits.flatMap(({ id, hasLargeFile }) => (hasLargeFile ? [] : `${id}\n`)).join("");
  const args = [...QUOTED_NAMES, ...EACH_COMMIT, "--format=", ...ADDED_LINES, "--no-walk=unsorted", "--stdin"];
  const leaks = input ? [await leaksInPatch(gitChunks(checkout, args, { input }), secrets)] : [];
  for (const { id, parent } of commits.filter((it) => it.hasLargeFile))
    leaks.push(await scanChange(checkout, parent || (await git(checkout, ["mktree"])), id, secrets));
  return leaks.flat();
}
