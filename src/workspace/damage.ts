import { isUtf8 } from "node:buffer";
import type { Repository } from "../core/workspace.js";
import { listChanges } from "./change-list.js";
import { gitOutput } from "./git.js";
import { largerSize, withSizes } from "./large-files.js";
import { GITLINK } from "./submodules.js";

const MAX_FILE_BYTES = 1e6;
const MAX_TOTAL_BYTES = 8e6;
const REPLACEMENT_CHARACTER = "\xef\xbf\xbd";
const BOM = "\xef\xbb\xbf";
const UTF_16 = /^(\xff\xfe|\xfe\xff)/;
/** Such as Ã© for é, or â€™ for an apostrophe. */
const ENCODED_TWICE = /\xc3\x83\xc2|\xc3\xa2\xe2\x82\xac/;

export interface Damage {
  path: string;
  what: string;
}

const count = (text: string, part: string): number => text.split(part).length - 1;

function lineEndings(text: string): "CRLF" | "LF" | undefined {
  const [all, crlf] = [count(text, "\n"), count(text, "\r\n")];
  if (all < 2) return undefined;
  return crlf >= 0.9 * all ? "CRLF" : crlf <= 0.1 * all ? "LF" : undefined;
}

/** The texts hold one character for each byte. */
export function damageBetween(before: string, after: string): string | undefined {
  if (before.includes("\0")) return UTF_16.test(before) && !UTF_16.test(after) ? "it is no longer UTF-16" : undefined;
  const [wasUtf8, isNowUtf8] = [before, after].map((text) => isUtf8(Buffer.from(text, "latin1")));
  const hasMore = (part: string): boolean => count(after, part) > count(before, part);
  const [lettersBefore = 0, lettersAfter = 0] = [before, after].map(
    (text) => text.replaceAll(REPLACEMENT_CHARACTER, "").match(/[\x80-\xff]/g)?.length,
  );
  if (hasMore(REPLACEMENT_CHARACTER) && lettersAfter < lettersBefore) return "characters became U+FFFD";
  if (wasUtf8 && !isNowUtf8) return "it is no longer valid UTF-8";
  if (!wasUtf8 && isNowUtf8 && lettersAfter > 0) return "its encoding became UTF-8";
  if (!wasUtf8 && lettersAfter === 0 && hasMore("?")) return "characters became ?";
  if (lettersBefore > 0 && ENCODED_TWICE.test(after) && !ENCODED_TWICE.test(before)) return "it was encoded twice";
  if (after && before.startsWith(BOM) !== after.startsWith(BOM))
    return `its BOM was ${before.startsWith(BOM) ? "removed" : "added"}`;
  if (hasMore("\r\r\n")) return "its line endings were doubled";
  const [from, to] = [before, after].map(lineEndings);
  return from && to && from !== to ? `its line endings went from ${from} to ${to}` : undefined;
}

/** Edits that an agent's tools make without its meaning to. It looks at files of up to 1 MB, and 8 MB of them. */
export async function findDamage(repository: Repository, from: string, to: string): Promise<Damage[]> {
  const changes = await listChanges(repository, from, to);
  const edits = changes.filter(({ status, mode }) => status === "M" && mode !== GITLINK);
  let total = 0;
  const small = (await withSizes(repository, edits)).filter((edit) => {
    const bytes = largerSize(edit);
    if (bytes > MAX_FILE_BYTES) return false;
    total += bytes;
    return total <= MAX_TOTAL_BYTES;
  });
  if (small.length === 0) return [];
  const input = small.map(({ before, after }) => `${before}\n${after}\n`).join("");
  const output = await gitOutput(repository, ["cat-file", "--batch=%(objectsize)"], { input, encoding: "latin1" });
  let position = 0;
  function nextBlob(): string {
    const start = output.indexOf("\n", position) + 1;
    const size = Number(output.slice(position, start));
    // A partial clone may lack the old version.
    position = Number.isNaN(size) ? start : start + size + 1;
    return output.slice(start, Math.max(start, position - 1));
  }
  return small.flatMap(({ path }) => {
    const what = damageBetween(nextBlob(), nextBlob());
    return what ? { path, what } : [];
  });
}
