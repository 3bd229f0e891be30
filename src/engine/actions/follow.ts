import type { LoggedEvent } from "../../core/events.js";
import { isBusy, stateOf } from "../../core/task.js";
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
