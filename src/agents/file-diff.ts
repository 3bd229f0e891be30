import { readFileSync, statSync } from "node:fs";
import { createPatch } from "diff";
import { isCredentialPath } from "../core/secrets.js";

const MAX_FILE_BYTES = 2 * 1024 * 1024;
/** Past this, finding the shortest diff would hold up the run. */
const MAX_EDITS = 2000;

export function hunksBetween(before: string, after: string): string {
  const patch = createPatch("", before, after, undefined, undefined, { maxEditLength: MAX_EDITS, context: 3 });
  if (patch === undefined) return `@@ the whole file is replaced @@\n${after.replace(/^/gm, "+")}`;
  const start = patch.indexOf("\n@@");
  return start === -1 ? "" : patch.slice(start + 1);
}

/** What a person needs to see before a file is written. A credential file's present content is never shown. */
export function plannedDiff(path: string, rewrite: (before: string) => string): string {
  let before = "";
  try {
    const stats = statSync(path);
    if (stats.isFile() && stats.size <= MAX_FILE_BYTES && !isCredentialPath(path)) before = readFileSync(path, "utf8");
  } catch {
    // A new file, or one that the agent cannot read either.
  }
  return hunksBetween(before, rewrite(before));
}
