import { createReadStream, readdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { FoundConversation } from "../core/agent.js";
import { titleOf } from "../core/task.js";
import { isInside, statOf } from "../system/paths.js";

export function filesUnder(folder: string, name: RegExp, recursive = false): string[] {
  const names = statOf(folder)?.isDirectory() ? (readdirSync(folder, { recursive }) as string[]) : [];
  return names.filter((it) => name.test(it)).map((it) => join(folder, it));
}

export interface Facts {
  id?: string;
  cwd?: string;
  /** Something that the person said. */
  said?: string;
}

/** Reads a transcript of JSON lines, unless it turns out to have begun outside `folder`. */
export async function readTranscript<Row>(
  file: string,
  folder: string,
  factsIn: (row: Row) => Facts,
): Promise<Omit<FoundConversation, "live"> | undefined> {
  const input = createReadStream(file);
  let [first, damaged]: [Facts, boolean] = [{}, false];
  for await (const line of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) {
    try {
      const facts = line.trim() ? factsIn(JSON.parse(line)) : {};
      first = { id: first.id ?? facts.id, cwd: first.cwd ?? facts.cwd, said: first.said ?? facts.said };
      damaged &&= !line.trim();
    } catch {
      damaged = true;
    }
    if (first.cwd && !isInside(first.cwd, folder)) return void input.destroy();
  }
  const { id, cwd, said } = first;
  const updatedAt = (statOf(file)?.mtime ?? new Date()).toISOString();
  return id && cwd && said ? { id, title: titleOf(said), updatedAt, damaged } : undefined;
}
