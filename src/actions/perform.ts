import type { z } from "zod/mini";
import { Refusal, UsageError } from "../domain/errors.js";
import { learnSecretsOf } from "../runner/environment.js";
import type { Action, Context } from "./action.js";
import { settleFor, startQueuedWork } from "./inbox.js";
import { overreach } from "./rights.js";

function describeMistake(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return "is missing";
  return issue.code === "invalid_type" ? `must be of type ${issue.expected}` : "is not valid";
}

/** Checks the caller's rights and the input, then runs the action. */
export async function perform(name: string, action: Action, input: unknown, context: Context): Promise<unknown> {
  const { kind } = context.actor;
  function refuse(what: string): never {
    if (!context.baton.fault) context.baton.store.log.record({ type: "access.refused", action: what }, context.actor);
    const who = kind === "agent" ? "an agent, or anything else that a run starts" : "a remote device";
    throw new Refusal(`${what} is for the person at this computer, and is refused to ${who}.`);
  }
  if (kind === "baton" || !action.callers.includes(kind)) refuse(`"${name}"`);
  const parsed = action.input.safeParse(input, { error: describeMistake });
  if (!parsed.success) {
    throw new UsageError(
      parsed.error.issues
        .map(
          ({ path, message }) => `The ${path.filter((it) => typeof it === "string").join(".") || "input"} ${message}.`,
        )
        .join("\n"),
    );
  }
  const excess = await overreach(name, parsed.data as object, context);
  if (excess) refuse(excess);

  await settleFor(context);
  try {
    // Whatever is said to a task or shown of it may hold one of its secrets, which this shell need not have.
    const { task } = parsed.data as { task?: unknown };
    if (typeof task === "number") learnSecretsOf(context.baton, task);
    const result = await action.run(parsed.data, context);
    return action.unredacted ? result : context.baton.secrets.redact(result);
  } catch (error) {
    if (error instanceof Error) error.message = context.baton.secrets.redact(error.message);
    throw error;
  } finally {
    startQueuedWork(context, { supply: true });
  }
}
