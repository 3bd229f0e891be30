import * as z from "zod/mini";
import { FAILURE_KINDS } from "../core/failure.js";

// The shapes of what comes from outside Baton's own code: from an agent's program, or from a node.

export const [text, flag, maybeText] = [z.string(), z.boolean(), z.optional(z.string())];
export const count = z.number().check(z.nonnegative());
export const typed = <Type extends string, Shape extends z.core.$ZodLooseShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

export const call = z.object({
  id: text,
  tool: text,
  subagent: maybeText,
  subagentTitle: maybeText,
  title: maybeText,
  confinable: z.optional(flag),
  operations: z.array(
    z.discriminatedUnion("type", [
      typed("read", { path: text, recursive: z.optional(flag) }),
      typed("write", { path: text, diff: maybeText }),
      typed("command", { command: text, cwd: text, outside: z.optional(flag) }),
      typed("fetch", { url: text }),
      typed("tool", { name: text, input: z.optional(z.unknown()) }),
    ]),
  ),
});

export const question = z.object({
  text,
  options: z.array(text),
  descriptions: z.optional(z.array(text)),
  multiple: z.optional(flag),
});
export const usage = z.object({
  inputTokens: count,
  cachedTokens: count,
  outputTokens: count,
  costUsd: z.nullable(z.number()),
  listPriceUsd: z.optional(z.number()),
});
export const failure = z.object({
  kind: z.enum(FAILURE_KINDS),
  message: text,
  resetsAt: z.optional(count),
  transient: z.optional(flag),
});
export const checklist = z.array(
  z.object({ title: text, status: z.enum(["pending", "in_progress", "done", "failed"]) }),
);
export const contextUse = z.object({ model: text, window: count, parts: z.record(text, count) });
