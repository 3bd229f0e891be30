import { escapeInvisible, plural } from "../../../core/format.js";
import { type TaskView, whyUnchecked } from "../../../core/view.js";
import type { ChangedFile } from "../../../presenters/changed-files.js";
import { progressOf } from "../../../presenters/progress.js";
import { indent, type Paint, paragraphs, plain } from "../../../text/format.js";
import { renderCheck, renderWarnings } from "../../text/task.js";
import { lineCounts, statusMark, visiblePath } from "./files-pane.js";

/** What an accept would put on the branch. */
export interface Landing {
  task: TaskView;
  tree: string | null;
  included: ChangedFile[];
  leftOut: ChangedFile[];
  message: string | null;
  /** These are not the files whose diff the person last saw. */
  hasChanged: boolean;
}

function checksOf({ task, tree, leftOut }: Landing, paint: Paint): string {
  if (tree !== null && task.tree !== tree) return "No check has run on these files.";
  const unchecked = whyUnchecked(task);
  if (task.checks.length === 0) return `Not checked${unchecked ? `: ${unchecked}` : ""}.`;
  const results = task.checks.map((check) => renderCheck({ ...check, output: "" }, paint));
  const remark = leftOut.length > 0 ? ["Those ran with every file. Accept runs them on this part first."] : [];
  return [...results, ...remark].join("\n");
}

export function describeLanding(landing: Landing, paint: Paint): string {
  const { task, included, leftOut, message, hasChanged } = landing;
  const { pending, held } = task.comments;
  const section = (title: string, body: string | null): string =>
    body ? `${paint("bold", title)}\n${indent(body)}` : "";
  const files = (some: ChangedFile[]): string =>
    some.map((file) => `${statusMark(file, paint)} ${visiblePath(file.path)}  ${lineCounts(file, paint)}`).join("\n");
  const branch = paint(["bold", "cyan"], plain(task.target ?? "no branch"));
  const commit =
    included.length > 0
      ? `One commit of ${plural(included.length, "file")} goes on ${branch}.`
      : "There is nothing to land, so the task just ends.";
  const warnings = [
    hasChanged && "The files have changed since you looked at the diff.",
    pending + held > 0 && `The agent has not been sent ${plural(pending + held, "comment")}.`,
    leftOut.length > 0 && "The task stays open with the rest.",
    ...progressOf(task),
  ].flatMap((text) => (text ? paint("yellow", `! ${plain(text)}`) : []));
  const opening = task.inPlace ? "It ran in place, so the files stay as they are and no commit is made." : commit;
  return paragraphs(
    [opening, ...warnings, renderWarnings(task, paint)].filter(Boolean).join("\n"),
    section("Message", message && escapeInvisible(message)),
    section("Checks", checksOf(landing, paint)),
    section(`Left out: ${plural(leftOut.length, "file")}`, files(leftOut)),
    section("Files", files(included)),
  );
}
