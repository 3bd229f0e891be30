import type { Actor } from "../domain/events.js";
import type { Task } from "../domain/task.js";
import type { Claim } from "../store/claims.js";
import { thisProcess } from "../system/process-table.js";
import type { Baton } from "./installation.js";
import { openJournal } from "./journal.js";
import { settlingDuring } from "./settle.js";
import { duringShift, type Shift } from "./shift.js";

/** A person's command, as the runner sees it. */
export interface Command {
  baton: Baton;
  actor: Actor;
  /** Aborts when the person gives up, as with Ctrl+C. */
  signal: AbortSignal;
}

export interface Exclusive {
  task: number;
  purpose: Exclude<Claim["purpose"], "work">;
  /** Also waits for sole use of this repository. */
  lease?: string;
  /** Throws if the task's state rules the work out. It is asked again as the claim is taken. */
  require(task: Task): void;
}

/** Waits until nobody else has the task's files, then does `work` on them in this process. */
export async function exclusively<T>(
  { baton, actor, signal }: Command,
  { task: id, purpose, lease, require }: Exclusive,
  work: (shift: Shift) => Promise<T>,
): Promise<T> {
  const { db, tasks, claims } = baton.store;
  const tryToClaim = (): Claim | undefined => {
    require(tasks.get(id));
    if (!claims.isFree(id, lease)) return undefined;
    return db.write(() => {
      require(tasks.get(id));
      return claims.take(id, purpose, thisProcess(), lease);
    });
  };
  const claim = tryToClaim() ?? (await settlingDuring(baton, () => db.bell.until(tryToClaim, signal)));
  const journal = openJournal(baton, claim, actor);
  try {
    // What Baton does in the person's name, such as signing or pushing, keeps the environment of their command.
    return await duringShift(baton, journal, signal, (shift) => work({ ...shift, baton }));
  } finally {
    journal.release((task) =>
      task.stopping && purpose === "accept" ? [{ type: "accept.abandoned", reason: "It was stopped." }] : [],
    );
  }
}
