import type { TaskEvent } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import { changeOf } from "../../engine/files/snapshots.js";
import { locate } from "./anchors.js";
import { type Comment, sendComments, withStatus } from "./flow.js";

/** The comments at their places in the task's files as they are now. */
export async function locateComments(
  task: Task,
  comments = task.comments,
): Promise<(Comment & { outdated: boolean })[]> {
  const { workspace } = task;
  const ends = workspace.kind !== "folder" && comments.some(({ place }) => place) && (await changeOf(task));
  const located = [];
  for (const comment of comments)
    located.push(ends ? await locate(workspace.repository, ends, comment) : { ...comment, outdated: false });
  return located;
}

/** Finds their lines now. What it returns sends the pending comments, and can be part of a transaction. */
export async function preparePendingComments(task: Task): Promise<(current: Task) => TaskEvent[]> {
  const located = await locateComments(task, withStatus(task, "pending"));
  const atPlace = (it: Comment): Comment => ({
    ...it,
    place: located.find(({ id }) => id === it.id)?.place ?? it.place,
  });
  return (current) => sendComments(withStatus(current, "pending").map(atPlace));
}
