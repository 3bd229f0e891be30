import { Cron } from "croner";
import { messageOf, Refusal, UsageError } from "../../core/errors.js";
import { type Actor, BATON } from "../../core/events.js";
import type { App } from "../../engine/app.js";
import { explainError } from "../../engine/errors.js";
import { notifyDesktop } from "../../system/desktop.js";
import type { Created } from "../tasks/create.js";
import { prepareOneOfMany, resolveOptions } from "../tasks/new-task.js";
import { environmentOf } from "./environment.js";
import { SCHEDULES, type Schedule } from "./storage.js";

/** Counted from now, so however many firings were missed, only one is made up. Null if there is no other. */
export function nextFiring({ cron, timezone }: Pick<Schedule, "cron" | "timezone">): number | null {
  try {
    // The library reads anything with a colon as one date, however loosely.
    if (cron.includes(":")) throw new Error("its fields are minute, hour, day, month and weekday.");
    return new Cron(cron, { timezone }).nextRun(new Date())?.getTime() ?? null;
  } catch (error) {
    const cause = messageOf(error).replace(/^Cron\w+: /, "");
    throw new UsageError(`"${cron}" is no cron expression, such as "0 3 * * 1-5" or @daily: ${cause}`);
  }
}

class LastStillOpen extends Refusal {}

function refuseIfLastIsOpen({ store }: App, { lastTask }: Schedule): void {
  const last = lastTask === null ? undefined : store.tasks.find(lastTask);
  if (last && !last.ending)
    throw new LastStillOpen(`Its last task, ${lastTask}, is still open, so no other was started.`);
}

/** What it returns makes the schedule's next task, and can be part of a transaction. */
export async function prepareFiring(app: App, id: number, schedule: Schedule, actor: Actor): Promise<() => Created> {
  const { cwd, configFile, request, options } = schedule;
  refuseIfLastIsOpen(app, schedule);
  const signal = new AbortController().signal;
  const context = {
    app: { ...app, env: environmentOf(app, id) },
    actor: { ...actor, surface: "schedule" },
    signal,
    cwd,
    configFile,
    warn: () => undefined,
  };
  const events = () => [{ type: "schedule.fired" as const, schedule: id }];
  const resolved = await resolveOptions(options, context);
  const create = await prepareOneOfMany(context, { ...resolved, text: request }, { events });
  return () =>
    app.store.db.write(() => {
      const current = app.store.collection(SCHEDULES).get(id);
      if (!current) throw new Refusal(`Schedule ${id} has been removed.`);
      refuseIfLastIsOpen(app, current);
      const created = create();
      app.store.collection(SCHEDULES).set(id, { ...current, lastTask: created.task.id, problem: null });
      return created;
    });
}

/** Several processes may find it due at once. The one that moves its time on is the one that fires it. */
export async function fireIfDue(app: App, id: number): Promise<void> {
  const schedules = app.store.collection(SCHEDULES);
  const due = schedules.get(id);
  if (!due?.nextAt || due.nextAt > Date.now()) return;
  const once = (act: () => unknown): void =>
    app.store.db.write(() => {
      if (schedules.get(id)?.nextAt !== due.nextAt) return;
      act();
      schedules.set(id, { ...(schedules.get(id) as Schedule), nextAt: nextFiring(due) });
    });
  try {
    once(await prepareFiring(app, id, due, BATON));
  } catch (error) {
    const problem = app.secrets.redact(explainError(app.home, error));
    once(() => {
      schedules.set(id, { ...(schedules.get(id) as Schedule), problem });
      if (!(error instanceof LastStillOpen) && problem !== due.problem)
        notifyDesktop(`Schedule ${id} could not start`, problem, app.env);
    });
  }
}
