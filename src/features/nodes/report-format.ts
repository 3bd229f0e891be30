import * as z from "zod/mini";
import {
  call,
  checklist,
  contextUse,
  count,
  failure,
  flag,
  maybeText,
  question,
  text,
  typed,
  usage,
} from "../../agents/event-validation.js";
import { PAYMENTS } from "../../core/agent.js";
import { DECISIONS } from "../../core/rule.js";

// All that home takes from a node. Any other event, and any other field, is left out.

const objectId = text.check(z.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/));
const asked = { id: text, summary: text };
const ruling = { reason: text, rule: text, confined: flag };

export const reportedEvent = z.discriminatedUnion("type", [
  typed("slot.taken", {}),
  typed("run.briefed", {
    continuity: z.enum(["fresh", "resumed", "briefed"]),
    briefed: z.object({ inputs: count, context: text }),
    brief: text,
  }),
  typed("run.conversation", { id: text.check(z.regex(/^\w[\w.:-]{0,199}$/)) }),
  typed("run.usage", { model: maybeText, usage }),
  typed("run.reported", { result: text, isPlan: z.optional(flag) }),
  typed("run.billed", { payment: z.enum(PAYMENTS) }),
  typed("run.waiting", { until: z.nullable(count) }),
  typed("run.described", { message: text, commits: maybeText }),
  typed("run.cutOff", { lastWords: text }),
  typed("run.checked", {
    tree: objectId,
    check: z.object({
      command: text,
      folder: maybeText,
      passed: flag,
      output: text,
      durationMs: count,
      tree: z.optional(objectId),
      timedOut: z.optional(flag),
      failsOnBase: z.optional(flag),
      missingProgram: maybeText,
    }),
  }),
  typed("run.ended", { failure: z.nullable(failure) }),
  typed("input.delivered", { index: count }),
  typed("request.opened", {
    request: z.discriminatedUnion("kind", [
      z.object({
        kind: z.literal("permission"),
        ...asked,
        ...ruling,
        localOnly: z.optional(flag),
        hosts: z.optional(z.array(text)),
        call,
        targets: text,
      }),
      z.object({ kind: z.literal("decision"), ...asked, question }),
    ]),
  }),
  typed("request.withdrawn", asked),
  typed("grant.used", { request: text }),
  typed("grant.ended", { request: text, summary: text, how: z.literal("finished") }),
  typed("trace.message", { text, subagent: maybeText }),
  typed("trace.tool", { call, summary: text }),
  typed("trace.result", { id: text, ok: flag, output: text, found: maybeText }),
  typed("trace.context", { use: contextUse }),
  typed("trace.verdict", { ...asked, ...ruling, decision: z.enum(DECISIONS) }),
  typed("trace.command", { purpose: z.enum(["setup", "check", "base"]), command: text }),
  typed("trace.checklist", { items: checklist }),
  typed("trace.notice", { text }),
]);

export const report = z.object({
  id: text,
  /** The files as they are now. Its objects are in the message's bundle. */
  tree: z.optional(objectId),
  events: z.array(z.looseObject({ seq: z.int() })),
});

export type ReportedEvent = z.output<typeof reportedEvent>;
export type Report = z.input<typeof report>;
