import type { TaskEvent } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import type { Repository } from "../../core/workspace.js";
import { anchorAt, type Ends } from "../comments/anchors.js";
import type { NewComment } from "../comments/flow.js";
import type { Review } from "./flow.js";

/** Shows a review's findings in the diff. Those that block have gone to the agent; the person decides on the rest. */
export async function findingsAsComments(
  { comments }: Task,
  { reviewer, findings }: Review,
  repository: Repository,
  ends: Ends,
): Promise<TaskEvent[]> {
  const events: TaskEvent[] = [];
  for (const { file: path, line, summary: text, blocking } of findings) {
    if (comments.some((it) => it.source === "review" && it.text === text && it.place?.path === path)) continue;
    const place = { path, line: line > 0 ? line : null, endLine: null, side: "new" } as const;
    const anchor = await anchorAt(repository, ends, place);
    const status = blocking ? "sent" : "held";
    const comment: NewComment = { source: "review", author: reviewer, text, place, anchor, status };
    events.push({ type: "comment.added", comment });
  }
  return events;
}
