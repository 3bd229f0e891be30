import { basename } from "node:path";
import { duration, plural, withNode } from "../../../core/format.js";
import type { TaskSummary } from "../../../core/view.js";
import type { PullRequestView } from "../../../features/pull-requests/state.js";
import { progressOf } from "../../../presenters/progress.js";
import { oneLine, type Paint, stateLabel } from "../../../text/format.js";
import { selectionMark, spread } from "./drawing.js";

export interface ListedTask {
  task: TaskSummary;
  /** The name of its batch, or of the landing queue. */
  group: string | undefined;
  isFirst: boolean;
}

/** What stands in its way comes first, since the end of the line may not fit. */
function pullRequestFacts(pullRequest: PullRequestView, paint: Paint): string {
  const { number, state, ci, review, conflicts, unpushed, merging, problem } = pullRequest;
  const facts = [
    problem && paint("red", "not in sync"),
    conflicts && paint("red", "conflicts"),
    ci === "failed" && paint("red", "CI failed"),
    review === "changes_requested" && paint("yellow", "changes requested"),
    unpushed && paint("yellow", "not pushed"),
    state === "draft" && "draft",
    merging === "queued" && "merging",
    review === "approved" && paint("green", "approved"),
    ci === "pending" && "CI pending",
    ci === "passed" && paint("green", "CI passed"),
  ];
  return `#${number} ${facts.filter(Boolean).join(", ") || state}`;
}

function detailOf(task: TaskSummary, width: number, paint: Paint): string {
  const { requests, failure, pullRequest, state, checkStatus, comments } = task;
  const pressing = requests[0]?.summary ?? failure?.message;
  if (pullRequest && !pressing && state !== "done") return pullRequestFacts(pullRequest, paint);
  const facts = [
    state === "ready" && comments.pending > 0 && plural(comments.pending, "comment"),
    state === "ready" && checkStatus !== "not_checked" && `checks ${checkStatus}`,
    withNode(task.agent, task.node),
    basename(task.repo),
  ];
  return paint("dim", oneLine(pressing ?? progressOf(task).at(-1) ?? facts.filter(Boolean).join(" · "), width));
}

/** Two lines for each task, under its group's name if it needs that. */
export function taskRows(
  { task, group }: ListedTask,
  { isSelected, hasHeading, width }: { isSelected: boolean; hasHeading: boolean; width: number },
  paint: Paint,
): string[] {
  const margin = (group === undefined ? "" : paint("dim", " ┆")) + selectionMark(isSelected, paint);
  const title = `${task.id} ${oneLine(task.title, width)}`;
  const age = duration(Date.now() - Date.parse(task.updatedAt));
  return [
    ...(hasHeading ? [paint("blue", ` ▾ ${oneLine(group ?? "", width)}`)] : []),
    spread(margin + (isSelected ? paint("bold", title) : title), paint("dim", `${age.padStart(5)} `), width),
    `${margin}  ${stateLabel(task.state, paint)} ${detailOf(task, width, paint)}`,
  ];
}
