import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { UsageError } from "../../core/errors.js";
import type { App } from "../../engine/app.js";
import type { Collection, Transfer } from "../../store/collections.js";

/** The repository's value in each collection that travels, by topic. */
export function exportData({ store, secrets }: App, repo: string): Record<string, unknown> {
  const values = store.collections
    .filter(({ transfer }) => transfer)
    .map((definition) => [definition.topic, store.collection(definition).get(repo)]);
  return secrets.redact(Object.fromEntries(values.filter(([, value]) => value !== undefined)));
}

/** Validates now. The function that it returns merges the data in, and gives a notice for each collection that changed. */
export async function prepareDataImport(
  { store }: App,
  repo: string,
  data: Record<string, unknown>,
): Promise<() => string[]> {
  const imports: { rows: Collection<unknown>; transfer: Transfer<unknown>; value: unknown }[] = [];
  for (const definition of store.collections) {
    const { topic, transfer } = definition;
    if (!transfer || data[topic] === undefined) continue;
    const parsed = z.safeParse(await transfer.loadSchema(), data[topic]);
    if (!parsed.success) throw new UsageError(`The file's data.${topic} is not valid, so nothing was imported.`);
    imports.push({ rows: store.collection(definition), transfer, value: parsed.data });
  }
  return () =>
    imports.flatMap(({ rows, transfer, value }) => {
      const own = rows.get(repo);
      const merged = transfer.merge(own, value);
      if (isDeepStrictEqual(merged, own)) return [];
      rows.set(repo, merged);
      return transfer.notice;
    });
}
