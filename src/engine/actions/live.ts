// What a screen needs in order to stay current.

import type { LoggedEvent } from "../../core/events.js";
import { isBusy, OPEN_STATES, stateOf, TASK_STATES } from "../../core/task.js";
import { summarize, type TaskSummary, type TaskView, viewTask } from "../../core/view.js";
import { thisProcess } from "../../system/process-table.js";
import { COMMAND_OUTPUT, TYPED_HISTORY, VIEWERS } from "../storage.js";
import type { ActionContext } from "./action.js";
import { recoverFor, watchUntil } from "./task-queries.js";

export type Update = LoggedEvent | { type: "draft"; task: number; run: number; text: string };

/** Where a reader has got to. `readUpdates` moves it on, so a reader can stop and carry on later. */
export interface Cursor {
  event: number;
  draft: number;
}

export function* readUpdates({ app }: ActionContext, task: number, cursor: Cursor): Generator<Update> {
  const { log, drafts } = app.store;
  for (const event of log.read(task, cursor.event)) {
    cursor.event = event.seq;
    yield event;
  }
  for (const { id, run, text } of drafts.read(task, cursor.draft)) {
    cursor.draft = id;
    yield { type: "draft", task, run, text };
  }
}

/** Passes on a task's history. With `live` it goes on until the task is neither queued nor working. */
export async function follow(
  context: ActionContext,
  { task, cursor, live }: { task: number; cursor: Cursor; live: boolean },
  show: (update: Update) => void,
): Promise<void> {
  await recoverFor(context);
  await watchUntil(context, () => {
    // The state is read first, so that nothing which led to it can be missed.
    const busy = isBusy(stateOf(context.app.store.tasks.get(task)));
    for (const update of readUpdates(context, task, cursor)) show(update);
    return !(live && busy);
  });
}

/** Calls `look` now and whenever anything may have changed, until the context's signal aborts. */
export async function watchChanges(context: ActionContext, look: () => void): Promise<void> {
  await watchUntil(context, () => void look()).catch((error) => {
    if (!context.signal.aborted) throw error;
  });
}

export function findTaskView({ app }: ActionContext, id: number): TaskView | undefined {
  const task = app.store.tasks.find(id);
  return task && app.secrets.redact(viewTask(task, app.store.claims.of(id)?.owner.pid));
}

/** By call: the last lines of the task's running commands. */
export function commandOutput({ app }: ActionContext, task: number): Record<string, string> {
  return app.store.collection(COMMAND_OUTPUT).get(task) ?? {};
}

export function cursorBack({ app }: ActionContext, task: number, events: number): Cursor {
  return { event: app.store.log.cursorBack(task, events), draft: 0 };
}

/** The desktop is not told about a task while this process shows it. */
export function markOnScreen({ app }: ActionContext, task: number, isShown: boolean): void {
  if (isShown) app.store.collection(VIEWERS).set(task, thisProcess());
  else app.store.collection(VIEWERS).remove(task);
}

const TYPED_KEPT = 100;

/** What the person has sent from a composer here, oldest first, after adding `text`. */
export function typedHistory({ app, cwd }: ActionContext, text?: string): string[] {
  const earlier = app.store.collection(TYPED_HISTORY).get(cwd) ?? [];
  if (text) app.store.collection(TYPED_HISTORY).set(cwd, [...earlier, app.secrets.redact(text)].slice(-TYPED_KEPT));
  return earlier;
}

export const byUrgency = (a: TaskSummary, b: TaskSummary): number =>
  TASK_STATES.indexOf(a.state) - TASK_STATES.indexOf(b.state) || b.id - a.id;

/** The open tasks. After the first look, it reads only those that have changed. */
export class LiveInbox {
  readonly #open = new Map<number, TaskSummary>();
  #seq: number | undefined;
  tasks: TaskSummary[] = [];

  constructor(private readonly context: ActionContext) {}

  /** Says whether the log has grown. */
  refresh(): boolean {
    const { store, secrets } = this.context.app;
    const [since, seq] = [this.#seq, store.log.lastSeq()];
    if (seq === since) return false;
    this.#seq = seq;
    const changed =
      since === undefined
        ? store.tasks.inStates(OPEN_STATES)
        : store.log.changedTasks(since).flatMap((id) => store.tasks.find(id) ?? []);
    for (const task of changed) {
      if (task.ending) this.#open.delete(task.id);
      else this.#open.set(task.id, secrets.redact(summarize(task)));
    }
    if (changed.length > 0) this.tasks = [...this.#open.values()].sort(byUrgency);
    return true;
  }
}
