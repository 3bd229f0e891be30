// Turns positions in the bundle into lines of the source. The maps are read only when a stack trace is written down.

import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { join } from "node:path";

/** A chunk's name in stack traces. Unlike its path, this says which build a process loaded before an upgrade. */
export const scriptName = (digest: string): string => `baton:${digest}`;

const POSITION = /\bbaton:([0-9a-f]+):(\d+):(\d+)/g;

function readMap(program: string, digest: string): SourceMap | undefined {
  try {
    // An import would add to the start of every command.
    const { gunzipSync } = process.getBuiltinModule("node:zlib");
    return new SourceMap(JSON.parse(gunzipSync(readFileSync(join(program, "maps", `${digest}.json.gz`))).toString()));
  } catch {
    // An upgrade has replaced it. The error that is being reported matters more.
    return undefined;
  }
}

/**
 * `program` is the folder of the bundle. A position that has no map is left as it is. The prefix stays, and tells Baton's
 * frames from any that an error's message quotes.
 */
export function withSourceLines(text: string, program: string): string {
  const maps = new Map<string, SourceMap | undefined>();
  return text.replace(POSITION, (position, digest: string, line: string, column: string) => {
    if (!maps.has(digest)) maps.set(digest, readMap(program, digest));
    const entry = maps.get(digest)?.findEntry(Number(line) - 1, Number(column) - 1);
    if (!entry || !("originalSource" in entry) || !entry.originalSource) return position;
    return `baton:${entry.originalSource}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  });
}
