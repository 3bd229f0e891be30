import * as z from "zod/mini";
import { FAILURE_KINDS } from "../../core/failure.js";
import { isRole } from "../../core/flow.js";
import type { Role } from "../../core/task.js";

// docs/export.md describes this. It may grow, but a file that was once written must always open.

const text = z.string();
const count = z.number();
const objectId = text.check(z.regex(/^[0-9a-f]{40,64}$/));
const failure = z.nullable(z.object({ kind: z.enum(FAILURE_KINDS), message: text }));

const input = z.discriminatedUnion("type", [
  z.object({ type: z.literal("note"), text, fromAgent: z.boolean() }),
  z.object({ type: z.literal(["message", "fact"]), text }),
  z.object({ type: z.literal("answer"), request: text, question: text, text }),
  z.object({ type: z.literal("refusal"), request: text, summary: text, reason: z.optional(text) }),
]);

const run = z.object({
  role: text.check(z.refine(isRole, "is no role that this Baton knows")) as z.ZodMiniType<Role>,
  agent: text,
  guard: z.enum(["full", "partial", "none"]),
  routing: text,
  model: z.nullable(text),
  continuity: z.enum(["fresh", "resumed", "briefed"]),
  startedAt: count,
  endedAt: z.nullable(count),
  result: z.nullable(text),
  failure,
  changedFiles: z.array(text),
  checks: z.array(z.object({ command: text, passed: z.boolean(), output: text, durationMs: count })),
  usage: z.nullable(
    z.object({ inputTokens: count, cachedTokens: count, outputTokens: count, costUsd: z.nullable(count) }),
  ),
});

export const archivedTask = z.object({
  id: count,
  createdAt: count,
  title: text,
  request: text,
  checks: z.array(text),
  inputs: z.array(input),
  spec: z.nullable(
    z.object({
      revisions: z.array(z.object({ number: count, text, author: text })),
      approved: z.nullable(count),
      wanted: z.boolean(),
    }),
  ),
  runs: z.array(run),
  failure,
  ending: z.nullable(
    z.object({ how: z.enum(["accepted", "closed"]), commit: z.optional(objectId), pullRequest: z.optional(text) }),
  ),
  messages: z.array(z.object({ run: count, text })),
  work: z.nullable(z.object({ target: z.nullable(text), base: objectId, commit: objectId })),
});

export const ARCHIVE_VERSION = 1;

export const archive = z.object({
  format: z.literal("baton-export", "this is no file from baton export"),
  version: z.literal(ARCHIVE_VERSION, "it was written by a newer Baton"),
  tasks: z.array(archivedTask),
  bundle: z.nullable(text),
  /** By topic. Each is validated by its own collection. */
  data: z.optional(z.record(text, z.unknown())),
});

export type Archive = z.output<typeof archive>;
