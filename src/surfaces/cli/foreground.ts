import { Refusal } from "../../core/errors.js";
import type { RequestView } from "../../core/view.js";
import { follow } from "../../engine/actions/follow.js";
import { watchUntil } from "../../engine/actions/task-queries.js";
import { logRenderer } from "../text/log.js";
import { renderRequest } from "../text/task.js";
import { readVerdict } from "../text/verdict.js";
import { prompt } from "./prompts.js";
import type { Session } from "./session.js";

const QUESTIONS = {
  permission: "Allow? y, always, n, or a reason to refuse: ",
  decision: "Your answer: ",
  spec: "Approve? y, n, or what to change: ",
  handoff: "Approve? y or n: ",
};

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
    const { requests, state } = await session.invoke("open", { task });
    if (requests[0]) await promptForRequest(session, task, requests[0]);
    else if (state !== "working" && state !== "queued") return;
  }
}

async function promptForRequest(session: Session, task: number, request: RequestView): Promise<void> {
  const { context } = session;
  const closed = new AbortController();
  const isClosed = (): boolean => !context.app.store.tasks.get(task).requests.some(({ id }) => id === request.id);
  const closing = watchUntil(context, isClosed).finally(() => closed.abort());

  async function ask(): Promise<unknown> {
    session.say((paint) => renderRequest(request, paint));
    let reply: string | undefined = "";
    while (reply?.trim() === "") reply = await prompt(QUESTIONS[request.kind], closed.signal);
    // With no reply it stays open, for another terminal to answer.
    if (reply === undefined) return undefined;
    const target = { task, request: request.id };
    if (request.kind === "decision") return session.invoke("answer", { ...target, answer: reply });
    const [action, details] = readVerdict(reply);
    return session.invoke(action, { ...target, ...details }).catch((error) => {
      // It may be that no rule can be saved for this, and then a plain yes still works.
      if (!(details.always && error instanceof Refusal) || closed.signal.aborted) throw error;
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
