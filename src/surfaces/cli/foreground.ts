import { Refusal } from "../../core/errors.js";
import { isBusy } from "../../core/task.js";
import type { RequestView, TaskView } from "../../core/view.js";
import { follow } from "../../engine/actions/live.js";
import { watchUntil } from "../../engine/actions/task-queries.js";
import { meaningOf } from "../../presenters/reply.js";
import { requestCard } from "../../presenters/request-card.js";
import { logRenderer } from "../text/log.js";
import { renderRequest } from "../text/task.js";
import { prompt } from "./prompts.js";
import type { Session } from "./session.js";

/** Prints a task's work as it goes and, if a person is there, puts its requests to them. */
export async function runInForeground(session: Session, task: number, { quietly = false } = {}): Promise<void> {
  const { context } = session;
  const render = logRenderer(session.paint);
  const cursor = { event: 0, draft: 0 };
  for (;;) {
    await follow(context, { task, cursor, live: true }, (update) => {
      const isPrompted = session.interactive && update.type === "request.opened";
      if (!session.json && !isPrompted && !quietly) process.stdout.write(render(update));
    });
    if (!session.interactive) return;
    const view = await session.invoke("open", { task });
    if (view.requests[0]) await promptForRequest(session, view, view.requests[0]);
    else if (!isBusy(view.state)) return;
  }
}

async function promptForRequest(session: Session, view: TaskView, request: RequestView): Promise<void> {
  const task = view.id;
  const { context } = session;
  const closed = new AbortController();
  const isClosed = (): boolean => !context.app.store.tasks.get(task).requests.some(({ id }) => id === request.id);
  const closing = watchUntil(context, isClosed).finally(() => closed.abort());

  async function ask(): Promise<unknown> {
    session.say((paint) => renderRequest(request, paint));
    let reply: string | undefined = "";
    while (reply?.trim() === "") reply = await prompt(`${requestCard(request).prompt}: `, closed.signal);
    // With no reply it stays open, for another terminal to answer.
    if (reply === undefined) return undefined;
    const { action, input } = meaningOf(view, reply, request);
    if (action === "steer") return ask();
    return session.invoke(action, input).catch((error) => {
      // It may be that no rule can be saved for this, and then a plain yes still works.
      if (!(input.always && error instanceof Refusal) || closed.signal.aborted) throw error;
      context.warn(error.message);
      return ask();
    });
  }

  const asking = ask().catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    context.warn(error.message);
  });
  await Promise.all([closing, asking]);
}
