import { join } from "node:path";
import * as z from "zod/mini";
import { APPROVAL_LEVELS, type Capability } from "../core/pack.js";
import { readJsonFolder } from "./json-file.js";
import shipped from "./shipped-packs.json" with { type: "json" };

const name = z.string().check(z.regex(/^[a-z][a-z0-9-]*$/, "use small letters, digits and dashes"));
const patterns = z.optional(z.array(z.string().check(z.minLength(1))));

const action = z.strictObject({
  description: z.string(),
  risk: z.enum(["low", "medium", "high"]),
  mutates: z.boolean(),
  approval: z.enum(APPROVAL_LEVELS),
  input: z.looseObject({ type: z.literal("object") }),
  rollback: z.string(),
  covers: z._default(z.strictObject({ tool: patterns, command: patterns, write: patterns }), {}),
  backend: z.optional(
    z.union(
      [
        z.strictObject({ builtin: z.string() }),
        z.strictObject({ run: z.array(z.string()).check(z.minLength(1)) }),
        z.strictObject({ server: z.string(), tool: z.string() }),
      ],
      'give "run", "builtin", or "server" and "tool"',
    ),
  ),
});

export const packFile = z.strictObject({ $schema: z.optional(z.string()), id: name, actions: z.record(name, action) });
export type Pack = z.output<typeof packFile>;

export const readPacks = (folder: string): { found: Pack[]; problems: string[] } =>
  readJsonFolder(join(folder, "packs"), packFile, "pack");

const actionsOf = (packs: Pack[], isShipped: boolean): Capability[] =>
  packs.flatMap(({ id, actions }) =>
    Object.entries(actions).map(([key, it]) => ({ ...it, name: `${id}.${key}`, shipped: isShipped })),
  );

const SHIPPED = actionsOf(shipped as unknown as Pack[], true);

/** An action replaces an earlier one of the same name. */
export function capabilitiesOf(packs: Pack[]): Capability[] {
  return [...new Map([...SHIPPED, ...actionsOf(packs, false)].map((it) => [it.name, it])).values()];
}
