import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../core/errors.js";
import { TEMPLATES } from "./documents.js";
import type { LegacyImport } from "./legacy-import.js";
import { manifestSchema } from "./manifests.js";

const routing = z.object({ default: z.optional(z.string()), prefer: z.optional(z.array(z.string())) });

export function importWork(legacy: LegacyImport, agentNames: string[]): void {
  const manifestFile = manifestSchema(agentNames);
  legacy.each(".work", /^(project|rules|knowledge|decisions)\.md$/i, (path) => {
    const name = basename(path).toLowerCase();
    if (legacy.text(`.baton/${name}`) === TEMPLATES[name]) rmSync(join(legacy.root, ".baton", name));
    legacy.put(path, `.baton/${name}`);
  });
  legacy.each(".work", /^routing\.json$/i, (path) => legacy.setting(path, "routing", legacy.json(path, routing)));
  legacy.each(".work/providers", /\.json$/i, (path) => {
    const given = legacy.json(path, z.record(z.string(), z.unknown()));
    const known = Object.entries(given).filter(([key]) => key in manifestFile.shape);
    const manifest = z.safeParse(manifestFile, { transport: "command", ...Object.fromEntries(known) });
    if (!manifest.success)
      throw new UsageError(
        `${path}: its "${manifest.error.issues[0]?.path.join(".")}" does not fit an agent manifest.`,
      );
    legacy.put(path, `.baton/agents/${basename(path)}`, `${JSON.stringify(manifest.data, null, 2)}\n`);
  });
  legacy.each(".work/tasks", /^[^/]+\/prompt\.md$/i, (path) =>
    legacy.tasks.push({ source: path, request: legacy.text(path).trim() || path, history: [] }),
  );
}
