import { listTasks } from "../../../engine/actions/task-queries.js";
import { renderInbox } from "../../text/inbox.js";
import type { Input } from "../../usage.js";
import type { Session } from "../session.js";

/** It goes round the action, whose validation would be a tenth of its time. */
export async function list(session: Session, input: Input): Promise<void> {
  const tasks = await listTasks(session.context, { ...input, folder: session.folder });
  session.show(tasks, renderInbox);
  // Node would otherwise wait for its compiler's threads, and free its heap.
  process.once("beforeExit", () => {
    session.context.app.store.db.close();
    process.exit();
  });
  if (tasks.length > 0 || session.json) return;
  session.say(input.state ? "No task is in that state." : 'No open tasks. Start one: baton new "what you want done"');
}
