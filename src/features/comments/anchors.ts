import { diffArrays } from "diff";
import type { TaskEvent } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import type { Ends, Repository } from "../../core/workspace.js";
import { changeOf } from "../../engine/files/snapshots.js";
import { comparisonAt } from "../../workspace/changes.js";
import { gitOutput, resolveRevision, tryGit } from "../../workspace/git.js";
import { STREAMED_BYTES } from "../../workspace/git-settings.js";
import { type Anchor, type Comment, type CommentPlace, sendComments, withStatus } from "./flow.js";

const QUOTED_CHARS = 2000;
const DIFF_TIMEOUT_MS = 1000;

type LocatedComment = Comment & { outdated: boolean };

/** The file at a place, and the repository that has it, which may be a submodule's. */
async function objectAt(
  outermost: Repository,
  ends: Ends,
  place: CommentPlace,
): Promise<{ repository: Repository; object?: string }> {
  const { repository, from, to, path } = await comparisonAt(outermost, ends, place.path);
  return { repository, object: await resolveRevision(repository, `${place.side === "old" ? from : to}:${path}`) };
}

/** Undefined for a folder, a submodule or a file that is too large to compare. */
async function linesOf(repository: Repository, object: string): Promise<string[] | undefined> {
  const { stdout } = await tryGit(repository, ["cat-file", "--batch-check"], { input: `${object}\n` });
  const [, type, size] = stdout.split(" ");
  if (type !== "blob" || Number(size) > STREAMED_BYTES) return undefined;
  return (await gitOutput(repository, ["cat-file", "blob", object])).replace(/\r?\n$/, "").split(/\r?\n/);
}

/** Undefined if there is no such file or line. */
export async function anchorAt(outermost: Repository, ends: Ends, place: CommentPlace): Promise<Anchor | undefined> {
  const { line, endLine } = place;
  const { repository, object } = await objectAt(outermost, ends, place);
  if (!object || line === null) return object ? { object, code: "" } : undefined;
  const lines = await linesOf(repository, object);
  if (!lines || (endLine ?? line) > lines.length) return undefined;
  const code = lines.slice(line - 1, endLine ?? line).join("\n");
  return { object, code: [...code.slice(0, 2 * QUOTED_CHARS)].slice(0, QUOTED_CHARS).join("") };
}

/** Where lines `first` to `last` of `before` start in `after`. Undefined if any of them has changed. */
export function followLines(before: string[], after: string[], first: number, last: number): number | undefined {
  let [oldLine, newLine] = [1, 1];
  for (const { added, removed, count } of diffArrays(before, after, { timeout: DIFF_TIMEOUT_MS }) ?? []) {
    if (!added && !removed && first >= oldLine && last < oldLine + count) return newLine + first - oldLine;
    if (!added) oldLine += count;
    if (!removed) newLine += count;
  }
  return undefined;
}

/** The comment at the place where its code is now. It is outdated if that has gone. */
async function locate(outermost: Repository, ends: Ends, comment: Comment): Promise<LocatedComment> {
  const { place, anchor } = comment;
  if (!place || !anchor) return { ...comment, outdated: place !== null };
  const { repository, object } = await objectAt(outermost, ends, place);
  if (!object || object === anchor.object || place.line === null) return { ...comment, outdated: !object };
  const [before = [], after = []] = await Promise.all([anchor.object, object].map((it) => linesOf(repository, it)));
  const line = followLines(before, after, place.line, place.endLine ?? place.line);
  if (!line) return { ...comment, outdated: true };
  const endLine = place.endLine && place.endLine + line - place.line;
  return { ...comment, place: { ...place, line, endLine }, outdated: false };
}

/** The comments at their places in the task's files as they are now. */
export async function locateComments(task: Task, comments = task.comments): Promise<LocatedComment[]> {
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
  const places = new Map(located.map(({ id, place }) => [id, place]));
  const atPlace = (it: Comment): Comment => ({ ...it, place: places.get(it.id) ?? it.place });
  return (current) => sendComments(withStatus(current, "pending").map(atPlace));
}
