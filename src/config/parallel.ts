import { type ParseError, parse } from "jsonc-parser";
import { UsageError } from "../core/errors.js";
import type { Scheduling } from "../core/task.js";
import { readTextFile } from "./text-file.js";

// Every command starts queued tasks, `baton list` too, so this one setting can be read without zod.

export const DEFAULT_MAX_PARALLEL = 4;

type Limited = { maxParallel?: number };

/** A project may raise the default limit, but not one that the user has set. */
export function parallelLimits(user: Limited, project: Limited): Scheduling["parallel"] {
  const repo = project.maxParallel ?? user.maxParallel ?? DEFAULT_MAX_PARALLEL;
  return { total: user.maxParallel ?? Math.max(DEFAULT_MAX_PARALLEL, repo), repo };
}

/** What a settings file says of it. Undefined if the file has a mistake, which whoever loads it in full reports. */
export function readMaxParallel(file: string): Limited | undefined {
  const errors: ParseError[] = [];
  try {
    const source = readTextFile(file) ?? "{}";
    // An editor may be half-way through saving it.
    if (source === "") return undefined;
    const maxParallel = parse(source, errors, { allowTrailingComma: true, allowEmptyContent: true })?.maxParallel;
    const isValid = maxParallel === undefined || (Number.isInteger(maxParallel) && maxParallel >= 1);
    return errors.length === 0 && isValid ? { maxParallel } : undefined;
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}
