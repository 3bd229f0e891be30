import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../core/errors.js";
import { TEMPLATES } from "./documents.js";
import { manifestSchema } from "./manifests.js";
import type { Move } from "./moving-in.js";

const routing = z.object({ default: z.optional(z.string()), prefer: z.optional(z.array(z.string())) });

export function moveFromWork(move: Move, agentNames: string[]): void {
  const manifestFile = manifestSchema(agentNames);
  move.each(".work", /^(project|rules|knowledge|decisions)\.md$/i, (path) => {
    const name = basename(path).toLowerCase();
    if (move.text(`.baton/${name}`) === TEMPLATES[name]) rmSync(join(move.root, ".baton", name));
    move.put(path, `.baton/${name}`);
  });
  move.each(".work", /^routing\.json$/i, (path) => move.setting(path, "routing", move.json(path, routing)));
  move.each(".work/providers", /\.json$/i, (path) => {
    const given = move.json(path, z.record(z.string(), z.unknown()));
    const known = Object.entries(given).filter(([key]) => key in manifestFile.shape);
    const manifest = z.safeParse(manifestFile, { transport: "command", ...Object.fromEntries(known) });
    if (!manifest.success)
      throw new UsageError(
        `${path}: its "${manifest.error.issues[0]?.path.join(".")}" does not fit an agent manifest.`,
      );
    move.put(path, `.baton/agents/${basename(path)}`, `${JSON.stringify(manifest.data, null, 2)}\n`);
  });
  move.each(".work/tasks", /^[^/]+\/prompt\.md$/i, (path) =>
    move.tasks.push({ source: path, request: move.text(path).trim() || path, history: [] }),
  );
}
