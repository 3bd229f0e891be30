import type { ContextUse } from "../../core/conversation.js";
import { isPrimaryRun, leadRun, runsSinceCompaction, type Task } from "../../core/task.js";
import type { App } from "../../engine/app.js";

/** Who gets the task's next message. Undefined while that is left to routing. */
export const nextAgent = (task: Task): string | undefined =>
  task.choices.agent === "auto" ? leadRun(task)?.agent : task.choices.agent;

/** How full the conversation is that the next message continues. A reviewer's, say, is another one. */
export function contextUseOf({ store }: App, task: Task): ContextUse | undefined {
  const own = runsSinceCompaction(task).filter((run) => isPrimaryRun(run) && run.agent === nextAgent(task));
  const [first] = own;
  if (!first || !store.log.latest(task.id, "trace.context")) return undefined;
  for (const event of store.log.newestFirst(task.id)) {
    if (event.type === "trace.context" && own.some(({ number }) => number === event.run)) return event.use;
    if (event.type === "run.started" && event.run === first.number) break;
  }
  return undefined;
}
