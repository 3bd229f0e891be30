import * as z from "zod/mini";
import type { Agent, AgentEvent, Host, Job, Outcome } from "../core/agent.js";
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

const EVENTS: Partial<Record<AgentEvent["type"], z.ZodMiniType>> = {
  conversation: z.object({ id: text }),
  delta: z.object({ text }),
  message: z.object({ text, subagent: maybeText }),
  "tool.started": z.object({ call }),
  "tool.output": z.object({ id: text, tail: text }),
  "tool.finished": z.object({ id: text, ok: flag, output: text, found: maybeText }),
  context: z.object({ use: contextUse }),
  usage: z.object({ usage }),
  windows: z.object({ windows: z.array(z.object({ name: text, usedPercent: count, resetsAt: z.nullable(count) })) }),
  checklist: z.object({ items: checklist }),
};

const outcome = z.union([
  typed("finished", { text }),
  typed("failed", { failure, text: maybeText }),
  typed("conversation-lost", {}),
]);

/** Adapters take their program at its word. A new release of it may change that word, and nothing misshapen may be stored. */
export async function runValidated(agent: Agent, job: Job, host: Host): Promise<Outcome> {
  if (agent.kind === "builtin") return agent.run(job, host);
  const odd = (what: string): string => `${agent.displayName} sent ${what} in a form that Baton does not understand.`;
  const crash = (what: string): Outcome => ({
    type: "failed",
    failure: { kind: "crashed", message: `${odd(what)} To compare its version with the tested one: baton doctor` },
  });
  const dropped = new Set<string>();
  const vetting: Host = {
    ...host,
    emit(event) {
      if (EVENTS[event.type]?.safeParse(event).success !== false) return host.emit(event);
      if (!dropped.has(event.type))
        host.emit({ type: "notice", text: `${odd(`an event (${event.type})`)} It was left out.` });
      dropped.add(event.type);
    },
    authorize: async (given, signal) =>
      call.safeParse(given).success ? host.authorize(given, signal) : { type: "deny", reason: odd("this call") },
    ask: async (given, signal) => (question.safeParse(given).success ? host.ask(given, signal) : odd("this question")),
  };
  try {
    const result = await agent.run(job, vetting);
    return outcome.safeParse(result).success ? result : crash("its result");
  } catch (error) {
    if (error instanceof TypeError || error instanceof RangeError) return crash(`a message (${error.message})`);
    throw error;
  }
}
