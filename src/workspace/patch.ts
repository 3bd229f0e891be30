import { diffLines, OMITTED_MARK, patchesIn } from "../core/diff.js";
import type { Secrets } from "../core/secrets.js";
import type { Repository } from "../core/workspace.js";
import { type Part, partsOf, patchesOf } from "./changes.js";
import { readBlob } from "./large-files.js";
import { readable } from "./latin1.js";
import { BINARY_MARK, binaryPatch, carriedBytes, largePatches } from "./patch-format.js";
import { secretsInStream } from "./secret-search.js";

export interface Redaction {
  secrets: Secrets;
  /** Hears of each file that the patch does not give exactly. */
  onRedacted(path: string): void;
}

export interface PatchOptions {
  paths?: string[];
  redaction?: Redaction;
}

const pathIn = (header: string): string => diffLines(readable(header))[0]?.text ?? "";

/** Redacting would damage a binary file, so its content is left out. `git apply` refuses such a patch. */
function withoutContent(header: string): string {
  // Given the full ids, git would look for the content among its own objects, and so work only in some repositories.
  const shortened = header.replace(/^index (\w{7})\w*\.\.(\w{7})\w*/m, "index $1..$2");
  return `${shortened}Files before and after differ\n${OMITTED_MARK}it holds a secret.\n`;
}

/** Keeps every line and its mark, so that the hunks stay whole. */
function redactHunks(hunks: string, secrets: Secrets): string {
  const lines = hunks.split("\n");
  const content = lines.map((line) => line.slice(1)).join("\n");
  const redacted = secrets.redactLines(content);
  if (redacted === content) return hunks;
  return redacted
    .split("\n")
    .map((line, index) => lines[index]?.charAt(0) + line)
    .join("\n");
}

function redactFile(patch: string, { secrets, onRedacted }: Redaction): string {
  const contentAt = patch.search(/(?<=\n)(@@ |GIT binary patch\n)|$/);
  const [header, content] = [patch.slice(0, contentAt), patch.slice(contentAt)];
  let result = secrets.redactLines(header);
  if (!content.startsWith(BINARY_MARK)) result += redactHunks(content, secrets);
  else if (carriedBytes(content.slice(BINARY_MARK.length)).some((it) => secrets.find(it).length > 0))
    result = withoutContent(result);
  else result += content;
  if (result !== patch) onRedacted(pathIn(header));
  return result;
}

/** Redacts a diff that is for reading. Its lines keep their numbers, since comments count by them. */
export function redactDiff(diff: string, secrets: Secrets): string {
  const redaction = { secrets, onRedacted: () => undefined };
  return patchesIn(diff)
    .map((patch) => redactFile(patch, redaction))
    .join("");
}

async function holdsSecret(repository: Repository, blob: string, secrets: Secrets): Promise<boolean> {
  for await (const _ of secretsInStream(readBlob(repository, blob), secrets)) return true;
  return false;
}

/** They travel as binary files do, whatever they hold. */
async function* largeFilesOf({ repository, large, prefix }: Part, redaction?: Redaction): AsyncGenerator<Buffer> {
  for (const { header: exact, change, hasContent } of largePatches(large, prefix)) {
    const header = redaction ? redactFile(exact, redaction) : exact;
    const isRead = hasContent && change.bytes > 0;
    if (isRead && redaction && (await holdsSecret(repository, change.after, redaction.secrets))) {
      redaction.onRedacted(pathIn(exact));
      yield Buffer.from(withoutContent(header), "latin1");
      continue;
    }
    yield Buffer.from(header, "latin1");
    if (hasContent) yield* binaryPatch(isRead ? readBlob(repository, change.after) : [], change.bytes);
  }
}

/** A submodule's files follow in the patch. Its own entry would only have `git apply` try to remove the folder. */
function isOpenedSubmodule(patch: string, prefixes: string[]): boolean {
  return /^.*\nindex \S+ 160000\n/.test(patch) && prefixes.includes(`${pathIn(patch)}/`);
}

/** The change as a patch that `git apply` turns into the same bytes, in memory that does not grow with its size. */
export async function* streamPatch(
  repository: Repository,
  from: string,
  to: string,
  { paths = [], redaction }: PatchOptions = {},
): AsyncGenerator<Buffer> {
  const parts = await partsOf(repository, from, to, paths);
  const prefixes = parts.map(({ prefix }) => prefix);
  for (const part of parts) {
    for await (const patch of patchesOf(part, "--binary")) {
      if (isOpenedSubmodule(patch, prefixes)) continue;
      yield Buffer.from(redaction ? redactFile(patch, redaction) : patch, "latin1");
    }
    yield* largeFilesOf(part, redaction);
  }
}
