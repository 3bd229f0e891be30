import type { z } from "zod/mini";
import { jsonSchemas } from "../../src/config/schemas.js";
import { layerSettings, NEEDS_TRUST, USER_ONLY } from "../../src/config/settings.js";
import { code, GENERATED, page, plain, table } from "./markdown.js";

type Schema = z.core.JSONSchema.JSONSchema;

const INTRODUCTION = `Settings go in \`.baton/config.json\` in a repository, or in \`config.json\` in Baton's home folder.
[Configuration](configuration.md) explains how the two combine.

A dot stands for nesting: \`sandbox.setup\` is written \`{ "sandbox": { "setup": true } }\`. \`[]\` stands for each item of a
list, and \`NAME\` for a key that you choose.`;

const valuesOf = ({ additionalProperties }: Schema): Schema => (additionalProperties || {}) as Schema;

function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((it) => code(String(it))).join(", ");
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.type === "array") return `list of ${typeOf(schema.items as Schema)}`;
  if (schema.type === "object" && !schema.properties) return `map to ${typeOf(valuesOf(schema))}`;
  return String(schema.type);
}

function defaultText(value: unknown): string {
  const isEmpty = value === undefined || (value instanceof Object && Object.keys(value).length === 0);
  return isEmpty ? "" : code(JSON.stringify(value));
}

/** The row of a setting, then those of the keys inside it. A group such as `sandbox` has no row of its own. */
function rowsOf(path: string, schema: Schema, defaults?: unknown): string[][] {
  if (schema.properties)
    return Object.entries(schema.properties).flatMap(([key, inner]) =>
      rowsOf(`${path}.${key}`, inner as Schema, (defaults as Record<string, unknown> | undefined)?.[key]),
    );
  if (!schema.description) throw new Error(`The setting ${path} needs a description. Define it with key().`);
  const keys = (schema.propertyNames as Schema | undefined)?.enum;
  const meaning = plain(schema.description) + (keys ? `: ${keys.map((it) => code(String(it))).join(", ")}` : "");
  const [itemPath, item] = schema.items ? [`${path}[]`, schema.items as Schema] : [`${path}.NAME`, valuesOf(schema)];
  return [
    [code(path), typeOf(schema), defaultText(defaults), meaning],
    ...(item.properties ? rowsOf(itemPath, item) : []),
  ];
}

export function settingsPage(): string {
  const { $schema, ...properties } = (jsonSchemas()["config.schema.json"] as Schema).properties ?? {};
  const defaults: Record<string, unknown> = layerSettings();
  const restricted: readonly string[] = [...NEEDS_TRUST, ...USER_ONLY];
  const tableOf = (keys: readonly string[]): string =>
    table(
      ["Setting", "Type", "Default", "Meaning"],
      keys.flatMap((key) => rowsOf(key, properties[key] as Schema, defaults[key])),
    );
  return page([
    GENERATED,
    "# Settings",
    INTRODUCTION,
    "## Settings that need trust",
    "These work in either file. In a repository's file, they take effect once you [trust](configuration.md#trust) them.",
    tableOf(NEEDS_TRUST),
    "## General settings",
    "These work in either file. A repository's rules and permissions need trust only when they allow something.",
    tableOf(Object.keys(properties).filter((key) => !restricted.includes(key))),
    "## Personal settings",
    "These decide where your keys and work are sent, so Baton reads them only from your own file.",
    tableOf(USER_ONLY),
  ]);
}
