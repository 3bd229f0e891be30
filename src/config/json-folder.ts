import { readdirSync } from "node:fs";
import { join } from "node:path";
import type * as z from "zod/mini";
import { UsageError } from "../core/errors.js";
import { statOf } from "../system/paths.js";
import { readJsonFile } from "./json-file.js";

/** Reads a folder of JSON files that each have an id. A broken one is a problem, and the others still load. */
export function readJsonFolder<Item extends { id: string }>(
  folder: string,
  schema: z.ZodMiniType<Item>,
  noun: string,
): { found: Item[]; problems: string[] } {
  const [found, problems]: [Item[], string[]] = [[], []];
  const names = statOf(folder)?.isDirectory() ? readdirSync(folder).sort() : [];
  for (const file of names.filter((name) => /^[^.].*\.jsonc?$/i.test(name)).map((name) => join(folder, name))) {
    try {
      const item = readJsonFile(file, schema);
      if (found.some(({ id }) => id.toLowerCase() === item?.id.toLowerCase()))
        throw new UsageError(`${file}: another ${noun} already has the id "${item?.id}".`);
      if (item) found.push(item);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      problems.push(error.message);
    }
  }
  return { found, problems };
}
