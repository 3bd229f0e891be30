import * as z from "zod/mini";
import type { Agent, AgentEvent, Host, Job, Outcome } from "../core/agent.js";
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
} from "./formats.js";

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
