// What the keys do while a change is reviewed: comment on it, mark its files, and try it out.

import { join } from "node:path";
import type { ActionContext } from "../../../engine/actions/action.js";
import type { CommentView } from "../../../features/comments/actions.js";
import { invoke } from "../../../features/registry.js";
import { openBrowser } from "../../../system/desktop.js";
import { plain } from "../../../text/format.js";
import { Prompt } from "./dialogs.js";
import type { DiffItem } from "./diff-pane.js";
import type { Interaction } from "./interaction.js";
import { visiblePath } from "./review.js";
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
  const toggle = async (): Promise<undefined> => {
    await review.toggleViewed(file);
    if (review.isViewed(file)) review.move(1);
  };
  void ui.attempt("", toggle, { holdsKeys: true });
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

/** Gives the terminal to a program, and reads the files again once it has ended. */
function visit(ui: Interaction, { review }: Selection, run: (context: ActionContext) => Promise<undefined>): void {
  function warn(text: string): void {
    process.stdout.write(`${plain(text)}\n`);
    ui.context.warn(text);
  }
  const away = (): Promise<undefined> => ui.screen.suspend(() => run({ ...ui.context, warn }));
  void ui.attempt("", () => away().finally(() => review.invalidate()), { holdsKeys: true });
}

export function openShell(ui: Interaction, selection: Selection): void {
  const { id: task } = selection.task;
  visit(ui, selection, async (context) => {
    process.stdout.write(
      ui.paint("dim", `\nA shell in the folder of task ${task}. Leave it to return to the board.\n`),
    );
    await invoke("shell", { task }, context);
  });
}

/** Without a `file`, it opens the task's folder. */
export function openEditor(ui: Interaction, selection: Selection, file?: string): void {
  visit(ui, selection, async (context) => {
    const { exitCode } = await invoke("edit", { task: selection.task.id, file }, context);
    if (exitCode !== 0) ui.tell(`The editor ended with code ${exitCode}.`, "red");
  });
}

export function openPreview(ui: Interaction, task: number): void {
  void ui.attempt(`Starting the preview of task ${task}…`, async () => {
    const { url } = await invoke("preview", { task }, ui.context);
    if (!url) return "The preview runs, but has opened no port yet. O stops it.";
    openBrowser(url, ui.context.app.env);
    return `The preview is at ${url}  O stops it.`;
  });
}

export function stopPreview(ui: Interaction, task: number): void {
  void ui.attempt("", async () => {
    await invoke("preview", { task, stop: true }, ui.context);
    return `The preview of task ${task} is stopped.`;
  });
}
