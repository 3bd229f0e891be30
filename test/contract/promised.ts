import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

const REQUIRED = " is required";

/** A required input may become optional. That is a further promise, so it can never be required again. */
export function compareWithPromises(promised: string[], offered: string[]) {
  const relaxed = promised.filter((line) => {
    if (!line.endsWith(REQUIRED) || offered.includes(line)) return false;
    const input = line.slice(0, -REQUIRED.length);
    return offered.some((it) => it === input || it.startsWith(`${input}: `));
  });
  const kept = [...offered, ...relaxed, ...relaxed.map((line) => line.replace(REQUIRED, " has become optional"))];
  const without = (some: string[], others: string[]) => [...new Set(some)].filter((it) => !others.includes(it));
  return { broken: without(promised, kept), unrecorded: without(kept, promised) };
}

/** Each line of the file is a promise. RECORD=1 adds the new ones, and never takes one away. */
export function expectPromised(name, lines) {
  const file = join(import.meta.dirname, "promised", `${name}.txt`);
  const read = () => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []);
  if (process.env.RECORD) {
    const { unrecorded } = compareWithPromises(read(), lines);
    writeFileSync(file, `${[...new Set([...read(), ...unrecorded])].sort().join("\n")}\n`);
  }
  expect(compareWithPromises(read(), lines)).toEqual({ broken: [], unrecorded: [] });
}

/** Where each field of a value is, and its type. */
export function shapeOf(value, path) {
  if (value === null || value === undefined) return [path];
  if (typeof value !== "object") return [path, `${path}: ${typeof value}`];
  if (Array.isArray(value)) return [path, ...value.flatMap((it) => shapeOf(it, `${path}[]`))];
  return [path, ...Object.entries(value).flatMap(([key, it]) => shapeOf(it, `${path}.${key}`))];
}

/** What a JSON Schema accepts and demands, a line for each field and each allowed value. */
export function termsOf(
  { type, properties = {}, required = [], items, additionalProperties: rest, anyOf = [], enum: values = [] },
  path,
) {
  return [
    ...(type ? [`${path}: ${type}`] : []),
    ...values.map((it) => `${path} = ${it}`),
    ...required.map((it) => `${path}.${it} is required`),
    ...Object.entries(properties).flatMap(([key, it]) => termsOf(it, `${path}.${key}`)),
    ...(items ? termsOf(items, `${path}[]`) : []),
    ...(rest ? termsOf(rest, `${path}.*`) : []),
    ...anyOf.flatMap((it) => termsOf(it, path)),
  ];
}
