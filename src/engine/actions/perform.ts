import type { z } from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { loadTaskSecrets } from "../environment/task-environment.js";
import { audienceOf, checkAccess } from "./access.js";
import type { Action, ActionContext } from "./action.js";
import { recoverFor, startQueuedWork } from "./task-queries.js";

function describeMistake(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return "is missing";
  return issue.code === "invalid_type" ? `must be of type ${issue.expected}` : "is not valid";
}

function describeIssue({ path, message }: z.core.$ZodIssue): string {
  return `The ${path.filter((it) => typeof it === "string").join(".") || "input"} ${message}.`;
}

/** Checks the caller's rights and the input, then runs the action. */
export async function perform(action: Action, input: unknown, context: ActionContext): Promise<unknown> {
  const { kind } = context.actor;
  function refuse(what: string): never {
    if (!context.app.fault) context.app.store.log.record({ type: "access.refused", action: what }, context.actor);
    const who = kind === "agent" ? "an agent, or anything else that a run starts" : "a remote device";
    throw new Refusal(`${what} is for the person at this computer, and is refused to ${who}.`);
  }
  if (!action.access.some((it) => it === audienceOf(context.actor))) refuse(`"${action.name}"`);
  const parsed = action.input.safeParse(input, { error: describeMistake });
  if (!parsed.success) throw new UsageError(parsed.error.issues.map(describeIssue).join("\n"));
  const excess = await checkAccess(action, parsed.data as object, context);
  if (excess) refuse(excess);

  await recoverFor(context, { refresh: !action.command?.startsTask });
  try {
    // Whatever is said to a task or shown of it may hold one of its secrets, which this shell need not have.
    const { task } = parsed.data as { task?: unknown };
    if (typeof task === "number") loadTaskSecrets(context.app, task);
    const result = await action.run(parsed.data, context);
    return action.unredacted ? result : context.app.secrets.redact(result);
  } catch (error) {
    if (error instanceof Error) error.message = context.app.secrets.redact(error.message);
    throw error;
  } finally {
    startQueuedWork(context, { supply: true });
  }
}
