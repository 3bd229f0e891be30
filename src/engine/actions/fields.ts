import * as z from "zod/mini";
import { EFFORTS } from "../../core/agent.js";
import { MAX_TEXT_BYTES, TEXT_TOO_LONG } from "../../core/limits.js";
import { MODES } from "../../core/mode.js";

const NOT_A_TASK = "must be a task's number, as `baton list` shows it";

export const taskId = z.int(NOT_A_TASK).check(z.positive(NOT_A_TASK));
export const runNumber = z.int("must be a run's number").check(z.nonnegative("must be a run's number"));

/** Kept exactly as written, so it is checked but never trimmed. */
export const text = z.string().check(
  z.refine((value) => Buffer.byteLength(value) <= MAX_TEXT_BYTES, TEXT_TOO_LONG),
  z.refine((value) => value.trim() !== "", "is empty"),
  z.refine((value) => !value.includes("\0"), "holds NUL bytes: give it as UTF-8 text"),
);

export const mode = z.enum(MODES, `must be one of ${MODES.join(", ")}`);

export const choices = {
  agent: z.optional(text),
  model: z.optional(text),
  effort: z.optional(z.enum(EFFORTS, `must be one of ${EFFORTS.join(", ")}`)),
  mode: z.optional(mode),
  budget: z.optional(z.number("must be a number of dollars").check(z.positive("must be above 0"))),
  maxSteps: z.optional(z.int("must be a number").check(z.positive("must be above 0"))),
};

/** A node's name, `auto`, or `local` for this machine. */
export const node = z.optional(text.check(z.toLowerCase()));
