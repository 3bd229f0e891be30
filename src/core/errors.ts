/** An expected refusal. Its message names the cause and the next step, and is shown as it is. */
export class Refusal extends Error {}

/** A refusal whose message already names the task, so that a caller need not add it. */
export class TaskRefusal extends Refusal {
  constructor(task: number, predicate: string, options?: ErrorOptions) {
    super(`Task ${task} ${predicate}`, options);
  }
}

/** The command line, an input or a settings file is wrong. */
export class UsageError extends Refusal {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
