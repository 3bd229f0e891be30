import type { Actor } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import type { Claim } from "../../store/claims.js";
import { thisProcess } from "../../system/process-table.js";
import type { App } from "../app.js";
import { withRecovery } from "./recovery.js";
import { openJournal, type StepContext, withStepContext } from "./step-context.js";

/** A person's command, as the engine sees it. */
export interface CommandContext {
  app: App;
  actor: Actor;
  /** Aborts when the person gives up, as with Ctrl+C. */
  signal: AbortSignal;
}

export interface TaskLock {
  task: number;
  purpose: Exclude<Claim["purpose"], "work">;
  /** Also waits for sole use of this repository. */
  lease?: string;
  /** Throws if the task's state rules the work out. It is asked again as the claim is taken. */
  require(task: Task): void;
}

/** Waits until nobody else has the task's files, then does `work` on them in this process. */
export async function withTaskLock<T>(
  { app, actor, signal }: CommandContext,
  { task: id, purpose, lease, require }: TaskLock,
  work: (ctx: StepContext) => Promise<T>,
): Promise<T> {
  const { db, tasks, claims } = app.store;
  const tryToClaim = (): Claim | undefined => {
    require(tasks.get(id));
    if (!claims.isFree(id, lease)) return undefined;
    return db.write(() => {
      require(tasks.get(id));
      return claims.take(id, purpose, thisProcess(), lease);
    });
  };
  const claim = tryToClaim() ?? (await withRecovery(app, () => db.changes.until(tryToClaim, signal)));
  const journal = openJournal(app, claim, actor);
  try {
    // What Baton does in the person's name, such as signing or pushing, keeps the environment of their command.
    return await withStepContext(app, journal, signal, (ctx) => work({ ...ctx, app }));
  } finally {
    journal.release((task) =>
      task.stopping && purpose === "accept" ? [{ type: "accept.abandoned", reason: "It was stopped." }] : [],
    );
  }
}
