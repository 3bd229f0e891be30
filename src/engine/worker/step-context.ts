import type { Configuration } from "../../config/load.js";
import type { Environment } from "../../core/agent.js";
import { type Actor, BATON, isTrace, type TaskEvent } from "../../core/events.js";
import { RunFailure } from "../../core/failure.js";
import { STOPPED, whenIdle } from "../../core/lifecycle.js";
import { activeRun, type Task } from "../../core/task.js";
import type { Claim } from "../../store/claims.js";
import { ProcessFamily } from "../../system/process-family.js";
import { type App, logError, TASK_VARIABLE } from "../app.js";
import { liveConfiguration } from "../configuration.js";
import { taskEnvironment } from "../environment/task-environment.js";

type Decide = (task: Task) => TaskEvent[];

/** The store as the owner of a claim sees it. Every write fails once the claim has passed to another. */
export interface Journal {
  readonly processes: ProcessFamily;
  task(): Task;
  append(...events: TaskEvent[]): void;
  update(decide: Decide): Task;
  draft(run: number, text: string): void;
  /** A write to one of the tables beside the log. Like a trace, it skips the sync. */
  keep(write: () => void): void;
  newRequestId(): string;
  until<T>(look: (task: Task) => T | undefined | false, signal: AbortSignal): Promise<T>;
  /** Waits for sole use of a repository, and has it while `work` runs. */
  withLease<T>(lease: string, signal: AbortSignal, work: () => Promise<T>): Promise<T>;
  /** Appends and gives up the claim in one step, so that a task is never seen at rest while still held. */
  release(decide?: Decide): void;
  /** The same, but keeps the claim if there is more work to do. Says whether it did. */
  conclude(decide: Decide, options?: { isLeaving?: boolean }): boolean;
}

/** Losing one of these to a power cut costs a line of history, never work, so they skip the sync. */
function skipsSync(event: TaskEvent): boolean {
  return isTrace(event) || event.type === "run.usage";
}

export function openJournal({ store }: App, claim: Claim, actor: Actor = BATON): Journal {
  const { db, tasks, claims, drafts } = store;

  function fenced<T>(write: () => T, durable = true): T {
    const checked = (): T => {
      if (!claims.holds(claim)) throw new Error(`This process no longer holds task ${claim.task}`);
      return write();
    };
    return db.write(checked, { durable });
  }

  /** A whole message replaces its draft, and a run that ends mid-message keeps what there was. */
  function resolveDrafts(event: TaskEvent): TaskEvent[] {
    if (event.type === "trace.message" && !event.subagent) drafts.take(claim.task, event.run);
    const text = event.type === "run.ended" && drafts.take(claim.task, event.run);
    return text ? [{ type: "trace.message", run: event.run, text }, event] : [event];
  }

  function update(decide: Decide): Task {
    return fenced(() => tasks.update(claim.task, actor, (task) => decide(task).flatMap(resolveDrafts)));
  }

  function release(decide: Decide = () => []): void {
    fenced(() => {
      if (update(decide).hasSlot) update(() => [{ type: "slot.released" }]);
      claims.release(claim);
    });
  }

  // An assignment's id is a request id that home has set aside, so a node's ids never meet home's.
  const newRequestId = (): string =>
    tasks.newRequestId(tasks.get(claim.task).assignment?.replace(/.*\./, "").concat("-"));

  return {
    processes: new ProcessFamily(claim.processes, (members) => claims.recordProcesses(claim, members)),
    task: () => tasks.get(claim.task),
    append: (...events) =>
      fenced(() => tasks.append(claim.task, actor, events.flatMap(resolveDrafts)), !events.every(skipsSync)),
    update,
    draft: (run, text) => fenced(() => drafts.add(claim.task, run, text), false),
    keep: (write) => fenced(write, false),
    newRequestId,
    until: (look, signal) => db.changes.until(() => look(tasks.get(claim.task)), signal),
    async withLease(lease, signal, work) {
      await db.changes.until(() => !claims.isLeased(lease) && fenced(() => claims.setLease(claim, lease)), signal);
      return work().finally(() => fenced(() => claims.setLease(claim, null)));
    },
    release,
    conclude: (decide, { isLeaving = false } = {}) =>
      fenced(() => {
        update(decide);
        const task = update((it) => whenIdle(it, newRequestId));
        const goesOn =
          !isLeaving && (task.next ? !task.next.isHeld : activeRun(task) !== undefined) && task.away.length === 0;
        if (!goesOn) release();
        return goesOn;
      }),
  };
}

const PROCESS_SCAN_MS = 500;

/** One process's time in charge of a task. */
export interface StepContext {
  app: App;
  journal: Journal;
  /** The task's own, for agents, checks, hooks and setup. */
  env: Environment;
  /** The settings as they are now. While a file has a mistake, the last good ones. */
  configuration(): Configuration;
  /** Aborts when the work must end now, with the reason. */
  signal: AbortSignal;
  abort(reason: unknown): void;
}

/** How a step ends. It is applied to the task as it is by then. */
export type StepResult = (task: Task) => TaskEvent[];

/** Runs `work` so that a stop reaches it from any process, and nothing that it starts outlives it. */
export async function withStepContext<T>(
  app: App,
  journal: Journal,
  interrupt: AbortSignal,
  work: (ctx: StepContext) => Promise<T>,
): Promise<T> {
  const ending = new AbortController();
  const abort = (reason: unknown): void => ending.abort(reason);
  const signal = AbortSignal.any([ending.signal, interrupt]);
  journal.until((task) => task.stopping, signal).then(() => abort(new RunFailure(STOPPED)), abort);

  const processScan = setInterval(() => {
    try {
      journal.processes.refresh();
    } catch (error) {
      logError(app.home, error);
      abort(error);
    }
  }, PROCESS_SCAN_MS);

  try {
    const { id } = journal.task();
    const own = taskEnvironment(app, id);
    const env = { ...own, [TASK_VARIABLE]: String(id) };
    const notice = (text: string): void => journal.append({ type: "trace.notice", text });
    const configuration = liveConfiguration(app, journal.task, notice);
    return await work({ app: { ...app, env: own }, journal, env, configuration, signal, abort });
  } finally {
    clearInterval(processScan);
    abort(new Error("The step is over"));
    await journal.processes.end();
  }
}
