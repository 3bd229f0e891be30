import type { TaskSummary } from "../core/view.js";
import { describePullRequest } from "../features/pull-requests/text.js";

/** What is happening to a task beyond its state, in a line for each thing. */
export function progressOf(task: TaskSummary): string[] {
  return describePullRequest(task);
}
