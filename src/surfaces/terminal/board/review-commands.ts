import { join } from "node:path";
import type { CommentView } from "../../../features/comments/actions.js";
import { invoke } from "../../../features/registry.js";
import type { DiffItem } from "./diff-rows.js";
import { visiblePath } from "./files-pane.js";
import type { Interaction } from "./interaction.js";
import { Prompt } from "./prompt.js";
import type { Selection } from "./selection.js";

/** Comments on the line, or on the whole file if `item` is no line that the task's change has. */
export function writeComment(ui: Interaction, { task, review }: Selection, item: DiffItem | undefined): void {
  const { file, change } = review;
  if (!file || !change) return;
  const place = item?.kind === "comment" && !item.comment.outdated ? item.comment.place : undefined;
  const isOld = item?.kind === "removed" || place?.side === "old";
  const number = item?.kind === "comment" ? place?.line : (item?.after ?? item?.before);
  // Since a run, the removed lines are not numbered as they were before the change.
  const line = isOld && change.since ? undefined : number;
  const removed = file.status === "deleted" || (isOld && Boolean(line));
  const where = (removed ? file.oldPath : file.path) + (line ? `:${line}` : "");
  async function submit(text: string): Promise<string> {
    const input = { task: task.id, place: join(task.workspace, where), text, removed, tree: change?.tree ?? undefined };
    const { id } = await invoke("comment", input, ui.context);
    return `Comment ${id} goes to the agent when you send the task back.`;
  }
  const title = `Task ${task.id}: comment on ${visiblePath(where)}${removed ? ", as it was" : ""}`;
  ui.open(new Prompt(ui, { title, submit }));
}

/** Dismisses a comment that waits to be sent. Any other is made to wait. */
export function toggleComment(ui: Interaction, { task }: Selection, { id, status }: CommentView): void {
  const input = { task: task.id, ids: [id], status: status === "pending" ? "dismissed" : "pending" };
  void ui.attempt("", () => invoke("mark-comments", input, ui.context).then(() => undefined), { holdsKeys: true });
}

export function toggleLeftOut(ui: Interaction, { task, review: { file } }: Selection, leftOut: Set<string>): void {
  if (!file) return;
  if (task.inPlace) ui.tell("It ran in place, so accept makes no commit to leave a file out of.");
  else if (task.state === "in_review") ui.tell("Its pull request gets every file, so none can be left out.");
  else if (leftOut.delete(file.path)) ui.tell(`Accept includes ${visiblePath(file.path)} again.`, "green");
  else {
    leftOut.add(file.path);
    ui.tell(`Accept leaves out ${visiblePath(file.path)}.`);
  }
}

/** Marking a file moves on to the next. */
export function toggleViewed(ui: Interaction, { review }: Selection): void {
  const { file } = review;
  if (!file) return;
  async function toggle(viewed: NonNullable<typeof file>): Promise<undefined> {
    await review.toggleViewed(viewed);
    if (review.isViewed(viewed)) review.move(1);
  }
  void ui.attempt("", () => toggle(file), { holdsKeys: true });
}

export function toggleSince(ui: Interaction, { task, review }: Selection): void {
  async function toggle(): Promise<undefined> {
    // A run may have ended since the change was read.
    const { since } = await invoke("review-progress", { task: task.id }, ui.context);
    if (since || review.change?.since) review.toggleSince();
    else ui.tell("There is no earlier review to compare with.");
  }
  void ui.attempt("", toggle, { holdsKeys: true });
}
