// The parts of a bug report. Free text may hold anything, so none is copied and then cleaned: each part picks out only
// numbers, switches and words that Baton chose.

import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import * as z from "zod/mini";
import { stateOf, type Task } from "../../core/task.js";

const LOG_TAIL_BYTES = 256 * 1024;
const LOG_LINES = 200;
const RUNS = 10;

/** Numbers, switches and choices from a fixed list. Of the rest, only whether or how often it is set. */
export function outlineSetting(schema: z.core.$ZodType, value: unknown): unknown {
  if (value === undefined || typeof value === "number" || typeof value === "boolean") return value;
  if (schema instanceof z.ZodMiniOptional) return outlineSetting(schema.def.innerType, value);
  if (schema instanceof z.ZodMiniEnum) return value;
  if (!(value instanceof Object)) return "(set)";
  if (!(schema instanceof z.ZodMiniObject)) return `(${Object.keys(value).length} set)`;
  const fields = Object.entries<z.core.$ZodType>(schema.shape);
  return Object.fromEntries(fields.map(([name, field]) => [name, outlineSetting(field, Reflect.get(value, name))]));
}

export function outlineTask(task: Task): Record<string, unknown> {
  return {
    id: task.id,
    kind: task.kind,
    state: stateOf(task),
    mode: task.choices.mode,
    workspace: task.workspace.kind,
    next: task.next?.role,
    failure: task.failure?.kind,
    requests: task.requests.map(({ kind }) => kind),
    warnings: Object.keys(task.warnings),
    runs: task.runs.slice(-RUNS).map(({ role, agent, node, outcome, failure, startedAt, endedAt, checks }) => ({
      role,
      agent,
      onNode: Boolean(node),
      outcome,
      failure: failure?.kind,
      seconds: endedAt && Math.round((endedAt - startedAt) / 1000),
      checksPassed: checks.map(({ passed }) => passed),
    })),
  };
}

function tailOf(file: string): string {
  const descriptor = openSync(file, "r");
  try {
    const buffer = Buffer.alloc(LOG_TAIL_BYTES);
    const position = Math.max(0, fstatSync(descriptor).size - buffer.length);
    return buffer.toString("utf8", 0, readSync(descriptor, buffer, { position }));
  } finally {
    closeSync(descriptor);
  }
}

const ERROR_CLASS = /(?:Type|Range|Reference|Syntax|Sqlite|Git|Abort|Aggregate)?Error\b/.source;
const SAFE_PARTS = [
  new RegExp(`^(\\d{4}-[\\d-]+T[\\d:.]+Z) \\[\\d+\\]( ${ERROR_CLASS})?`),
  new RegExp(`^(${ERROR_CLASS})`),
  /^ +(at )(?:.* \()?((?:baton|node):[\w@./-]+:\d+:\d+)\)?(?: \{)?$/,
  /^ +(code: '(?:E[A-Z]{2,14}|(?:ERR|SQLITE)_[A-Z_]+)')/,
];

/** The times, classes, codes and stack frames of the latest errors, without their messages. */
export function outlineLog(file: string): string[] {
  let lines: string[];
  try {
    lines = existsSync(file) ? tailOf(file).split("\n") : [];
  } catch (error) {
    return [`The log can't be read: ${(error as NodeJS.ErrnoException).code}`];
  }
  const kept = lines.flatMap((line) => SAFE_PARTS.flatMap((part) => part.exec(line)?.slice(1).join("") ?? []));
  return kept.slice(-LOG_LINES);
}
