/** An expected refusal. Its message names the cause and the next step, and is shown as it is. */
export class Refusal extends Error {}

/** The command line, an input or a settings file is wrong. */
export class UsageError extends Refusal {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
