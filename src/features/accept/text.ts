import { plural } from "../../core/format.js";
import type { TaskView } from "../../core/view.js";
import { plain } from "../../text/format.js";
import { describeWorker } from "../handoff/flow.js";
import type { LandedPart } from "./part.js";
import type { Reverted } from "./reopen.js";

export function renderEnding(task: TaskView): string {
  const { id, issue, ending } = task;
  const offer =
    issue && ending?.how === "accepted" ? `\nTo post the result on ${issue.reference}: baton post ${id}` : "";
  return describeEnding(task) + offer;
}

function describeEnding({ id, kind, ending, target, keptAt, inPlace, pullRequest }: TaskView): string {
  if (!ending || (kind === "act" && ending.how === "accepted")) return "";
  if (pullRequest?.state === "merged" && ending.how === "accepted")
    return `Merged${ending.commit ? ` as ${ending.commit.slice(0, 10)}` : ""}: ${plain(pullRequest.url)}`;
  if (ending.how === "closed") {
    if (keptAt)
      return `Closed. Its work is kept at ${keptAt}. To get it back: baton reopen ${id}, or git switch -c rescued ${keptAt}`;
    return inPlace ? "Closed. The files stay as they are." : "Closed.";
  }
  const accepted = ending.forced ? "Accepted with --force" : "Accepted";
  if (ending.pullRequest) return `${accepted}, as a pull request: ${plain(ending.pullRequest)}`;
  if (ending.commit) return `${accepted}: ${ending.commit.slice(0, 10)} is on ${target}.`;
  return inPlace ? `${accepted}. The files stay as they are.` : `${accepted}. There was nothing to land.`;
}

/** What `accept` did: it lands a change, or takes a handoff. */
export function renderAccepted(task: TaskView & { part?: LandedPart }): string {
  if (task.part) return renderPart(task.id, task.part);
  if (task.ending || !task.handoff) return renderEnding(task);
  return `Taken. ${task.handoff.status === "busy" ? plain(describeWorker(task.handoff)) : "Baton carries on now."}`;
}

function renderPart(id: number, { branch, commit, files, forced }: LandedPart): string {
  const accepted = `Accepted ${plural(files.length, "file")}${forced ? " with --force" : ""}`;
  return plain(`${accepted}: ${commit.slice(0, 10)} is on ${branch}. Task ${id} keeps the rest: baton diff ${id}`);
}

export function renderReverted({ id, target, revertedBy, revertedPart }: TaskView & Reverted): string {
  const branch = revertedPart?.branch ?? target;
  const done = revertedBy
    ? `Reverted: ${revertedBy.slice(0, 10)} is on ${branch}.`
    : `Its change was no longer on ${branch}.`;
  const now = revertedPart
    ? `Task ${id} has ${plural(revertedPart.files.length, "file")} back in its change.`
    : `Task ${id} is open again, with its files.`;
  return plain(`${done} ${now}`);
}
