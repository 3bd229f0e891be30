import { posix } from "node:path";
import type { TaskEvent } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import type { Ends, Repository } from "../../core/workspace.js";
import { changedFiles } from "../../workspace/changes.js";
import { anchorAt } from "../comments/anchors.js";
import type { NewComment } from "../comments/flow.js";
import type { Review, ReviewFinding } from "./flow.js";

/** A model may write a path from anywhere, and name a line that the file lacks. The finding is then on the whole file. */
async function placeOf(
  { file, line }: ReviewFinding,
  repository: Repository,
  ends: Ends,
): Promise<Pick<NewComment, "place" | "anchor">> {
  if (!file.trim()) return { place: null };
  const given = posix.normalize(file);
  const endings = (await changedFiles(repository, ends.from, ends.to)).filter((it) => given.endsWith(`/${it}`));
  const at = (path: string, line: number | null) => ({ path, line, endLine: null, side: "new" }) as const;
  for (const path of [given, ...endings.sort((a, b) => b.length - a.length)])
    for (const place of [...(line > 0 ? [at(path, line)] : []), at(path, null)]) {
      const anchor = await anchorAt(repository, ends, place);
      if (anchor) return { place, anchor };
    }
  return { place: at(given, line > 0 ? line : null) };
}

/** Shows a review's findings in the diff. Those that block have gone to the agent; the person decides on the rest. */
export async function findingsAsComments(
  { comments }: Task,
  { reviewer, findings }: Review,
  repository: Repository,
  ends: Ends,
): Promise<TaskEvent[]> {
  const events: TaskEvent[] = [];
  for (const finding of findings) {
    const [{ summary: text, blocking }, { place, anchor }] = [finding, await placeOf(finding, repository, ends)];
    if (comments.some((it) => it.source === "review" && it.text === text && it.place?.path === place?.path)) continue;
    const status = blocking ? "sent" : "held";
    const comment: NewComment = { source: "review", author: reviewer, text, place, anchor, status };
    events.push({ type: "comment.added", comment });
  }
  return events;
}
