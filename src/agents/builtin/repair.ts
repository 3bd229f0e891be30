import { jsonrepair } from "jsonrepair";
import { nearest } from "../../core/spelling.js";

export interface Schema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  enum?: unknown[];
}

/** What other agents call these tools and arguments, and so what models have learnt. */
const OTHER_NAMES: Record<string, string[]> = {
  bash: ["shell", "sh", "run", "exec", "runcommand", "execcommand", "runshellcommand"],
  read_file: ["read", "cat", "view"],
  write_file: ["write", "createfile"],
  edit_file: ["edit", "replace", "strreplace"],
  list_directory: ["ls", "listdir", "listfiles"],
  command: ["cmd"],
  path: ["filepath", "file", "filename", "dir", "directory"],
  content: ["text", "contents"],
  old_text: ["oldstring", "oldstr", "old", "search"],
  new_text: ["newstring", "newstr", "new", "replace"],
  line_start: ["startline", "start"],
  line_end: ["endline", "end"],
};

export function correctName(given: string, names: string[]): string | undefined {
  if (names.includes(given)) return given;
  const word = given.replace(/^.*[.:]/, "");
  const bare = word.toLowerCase().replace(/[-_ ]/g, "");
  return names.find((name) => OTHER_NAMES[name]?.includes(bare)) ?? nearest(word, names);
}

/** Undefined if there is no whole object in the text. */
export function parseArguments(text: string): Record<string, unknown> | undefined {
  let value: unknown;
  try {
    value = JSON.parse(text.trim() || "{}");
  } catch {
    const object = text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1);
    // Repair would also close a string that was cut off, and half a command must never run.
    const outsideStrings = object.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs, "");
    if (!object || /["']/.test(outsideStrings) || outsideStrings.split("{").length !== outsideStrings.split("}").length)
      return undefined;
    try {
      value = JSON.parse(jsonrepair(object));
    } catch {
      return undefined;
    }
  }
  if (typeof value === "string") return value.includes("{") ? parseArguments(value) : undefined;
  return isObject(value) ? value : undefined;
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function conformObject(
  value: Record<string, unknown>,
  { properties = {}, required = [] }: Schema,
): Record<string, unknown> {
  const free = Object.keys(properties).filter((name) => !(name in value));
  const entries = Object.entries(value).flatMap(([given, item]) => {
    const name = Object.hasOwn(properties, given) ? given : (correctName(given, free) ?? given);
    return item === null && !required.includes(name)
      ? []
      : [[name, conform(item, properties[name] ?? {}, name)] as const];
  });
  const missing = required.find((name) => !entries.some(([present]) => present === name));
  if (missing) throw new Error(`"${missing}" is missing`);
  return Object.fromEntries(entries);
}

function converted(value: unknown, type: Schema["type"]): unknown {
  if (type === "string") return typeof value === "number" || typeof value === "boolean" ? String(value) : value;
  if (typeof value !== "string") return type === "array" && !Array.isArray(value) ? [value] : value;
  if (type === "integer" || type === "number")
    return value.trim() && Number.isFinite(Number(value)) ? Number(value) : value;
  if (type === "boolean") return /^(true|false)$/i.test(value) ? value.toLowerCase() === "true" : value;
  if (type === "array")
    return parseArguments(`{"list":${value.trim().startsWith("[") ? value : JSON.stringify([value])}}`)?.list;
  return type === "object" ? parseArguments(value) : value;
}

/** The value with near-miss names and types put right. Throws what is wrong if that is not enough. */
export function conform(given: unknown, schema: Schema, name = "the arguments"): unknown {
  const { type } = schema;
  const value = converted(given, type);
  if (type === "object" && isObject(value)) return conformObject(value, schema);
  if (type === "array" && Array.isArray(value)) return value.map((item) => conform(item, schema.items ?? {}, name));
  if (
    typeof type === "string" &&
    type !== "null" &&
    (type === "object" || typeof value !== type.replace("integer", "number"))
  ) {
    throw new Error(`"${name}" must be of type ${type}`);
  }
  if (!schema.enum || schema.enum.includes(value)) return value;
  const option = nearest(
    String(value),
    schema.enum.filter((it) => typeof it === "string"),
  );
  if (!option) throw new Error(`"${name}" must be one of ${schema.enum.join(", ")}`);
  return option;
}
