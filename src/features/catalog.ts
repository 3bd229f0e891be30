import * as z from "zod/mini";
import type { Action, Flag } from "../engine/actions/action.js";
import { FLAG_SPECS } from "../engine/actions/fields.js";
import type { Features } from "../engine/feature.js";
import * as features from "./index.js";

// The build replaces this module with the value of CATALOG, so that a command loads only the action that it uses.

/** All that a surface needs to know of an action before it calls it. */
export interface CatalogEntry
  extends Pick<
    Action,
    "name" | "summary" | "command" | "tool" | "needsOwnProcess" | "needsRepository" | "runsWithoutStore"
  > {
  source: { feature: string; module: number; exported: string };
  flags: Flag[];
  /** The input fields for which typed words must be converted. */
  types: Record<string, "number" | "list">;
}

const isAction = (value: unknown): value is Action => value instanceof Object && "access" in value && "run" in value;

function flagsOf({ input }: Action): Flag[] {
  return Object.entries((input as z.ZodMiniObject).shape).flatMap(([field, schema]) => {
    const specs = FLAG_SPECS.get(schema) ?? [];
    const help = z.globalRegistry.get(schema)?.description ?? "";
    return specs.map((spec, index) => ({ spec, field, help: index === 0 ? help : `the same as ${specs[0]}` }));
  });
}

function typesOf({ input }: Action): CatalogEntry["types"] {
  const { properties = {} } = z.toJSONSchema(input, { io: "input" });
  const types = Object.entries(properties).flatMap(([field, schema]) => {
    const { anyOf, type = anyOf?.[0]?.type } = schema as z.core.JSONSchema.BaseSchema;
    if (type === "integer" || type === "number") return [[field, "number"]];
    return type === "array" ? [[field, "list"]] : [];
  });
  return Object.fromEntries(types);
}

async function describeActions(): Promise<CatalogEntry[]> {
  const entries: CatalogEntry[] = [];
  for (const [feature, { actions = [] }] of Object.entries(features as Features)) {
    for (const [module, load] of actions.entries()) {
      for (const [exported, action] of Object.entries(await load())) {
        if (!isAction(action)) continue;
        const { name, summary, command, tool, needsOwnProcess, needsRepository, runsWithoutStore } = action;
        if (entries.some((it) => it.name === name)) throw new Error(`Two actions are named "${name}".`);
        entries.push({
          name,
          summary,
          command,
          tool,
          needsOwnProcess,
          needsRepository,
          runsWithoutStore,
          source: { feature, module, exported },
          flags: flagsOf(action),
          types: typesOf(action),
        });
      }
    }
  }
  return entries;
}

export const CATALOG = await describeActions();
