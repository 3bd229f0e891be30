import { join } from "node:path";
import {
  applyEdits,
  findNodeAtLocation,
  getNodeValue,
  modify,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import type * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { UsageError } from "../core/errors.js";
import { nearest } from "../core/spelling.js";
import { listFolder } from "./documents.js";
import { readTextFile } from "./text-file.js";

type Problem = { offset: number; text: string };
type Path = (string | number)[];

/** Reads JSON with comments and trailing commas. Every problem names the file and line. Undefined if there is no file. */
export function readJsonFile<Schema extends z.ZodMiniType>(
  file: string,
  schema: Schema,
  maxMegabytes?: number,
): z.output<Schema> | undefined {
  const source = readTextFile(file, maxMegabytes);
  if (source === undefined) return undefined;
  const refuse = (problems: Problem[]): UsageError => {
    const lineAt = (offset: number): number => source.slice(0, offset).split("\n").length;
    return new UsageError(problems.map(({ offset, text }) => `${file}:${lineAt(offset)}: ${text}`).join("\n"));
  };

  const errors: ParseError[] = [];
  const tree = parseTree(source, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) throw refuse([{ offset: errors[0].offset, text: describeSyntax(errors[0], source) }]);
  const repeated = tree ? repeatedKeys(tree) : [];
  if (repeated.length > 0) throw refuse(repeated);

  const parsed = schema.safeParse(tree ? getNodeValue(tree) : {}, { error: english().localeError });
  if (parsed.success) return parsed.data;
  const offsetOf = (path: Path): number =>
    (tree && findNodeAtLocation(tree, path)?.offset) ?? (path.length > 0 ? offsetOf(path.slice(0, -1)) : 0);
  const problems = parsed.error.issues.flatMap((issue) => describeIssue(issue, schema));
  throw refuse(problems.map(({ path, text }) => ({ offset: offsetOf(path), text })));
}

/** Reads a folder of JSON files that each have an id. A broken one is a problem, and the others still load. */
export function readJsonFolder<Item extends { id: string }>(
  folder: string,
  schema: z.ZodMiniType<Item>,
  noun: string,
): { found: Item[]; problems: string[] } {
  const [found, problems]: [Item[], string[]] = [[], []];
  const names = listFolder(folder).filter((name) => /^[^.].*\.jsonc?$/i.test(name));
  for (const file of names.map((name) => join(folder, name))) {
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

/** A settings file's text with one value set, or removed if undefined. Comments stay. */
export function withSetting(source: string, path: string[], value: unknown): string {
  return applyEdits(source, modify(source, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
}

function describeSyntax({ error, offset, length }: ParseError, source: string): string {
  const problem = printParseErrorCode(error)
    .replace(/(?<=.)[A-Z]/g, " $&")
    .toLowerCase();
  const found = source.slice(offset, offset + Math.min(length, 20)).split("\n")[0] ?? "";
  // A no-break space or a curly quote looks like the right character.
  const odd = /[^ -~]/u.exec(found)?.[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return `This is not valid JSON: ${problem}${found && ` at ${found}`}${odd ? ` (character U+${odd})` : ""}.`;
}

function repeatedKeys(node: Node): Problem[] {
  const keys = node.type === "object" ? (node.children ?? []).flatMap((property) => property.children?.[0] ?? []) : [];
  const repeats = keys.filter((key, index) => keys.findIndex(({ value }) => value === key.value) < index);
  return [
    ...repeats.map(({ offset, value }) => ({ offset, text: `"${value}" is set twice. Keep one.` })),
    ...(node.children ?? []).flatMap(repeatedKeys),
  ];
}

function describeIssue(issue: z.core.$ZodIssue, schema: z.ZodMiniType): { path: Path; text: string }[] {
  const path = issue.path as Path;
  if (issue.code !== "unrecognized_keys") {
    const message = issue.message
      .replace(/^Invalid (input|option): /, "")
      .replace(/, received undefined$/, ", but it is missing");
    return [{ path, text: `${path.length > 0 ? `"${path.join(".")}": ` : ""}${message}.` }];
  }
  const known = keysAt(schema, path);
  return issue.keys.map((key) => {
    const guess = nearest(key, known);
    const advice = guess ? `Did you mean "${guess}"?` : `The keys here are: ${known.join(", ")}.`;
    return { path: [...path, key], text: `Unknown key "${key}". ${advice}` };
  });
}

function keysAt(schema: z.core.$ZodType, path: Path): string[] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const [step, ...rest] = path;
  switch (def.type) {
    case "optional":
      return keysAt(def.innerType, path);
    case "array":
      return keysAt(def.element, rest);
    case "record":
      return keysAt(def.valueType, rest);
    case "object":
      if (step !== undefined) return keysAt(def.shape[step] as z.core.$ZodType, rest);
      return Object.keys(def.shape).filter((key) => key !== "$schema");
    default:
      return [];
  }
}
