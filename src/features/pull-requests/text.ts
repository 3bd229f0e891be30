import { plural } from "../../core/format.js";
import type { TaskSummary } from "../../core/view.js";
import type { PullRequestView } from "./state.js";

const REVIEWS = { none: "", approved: "approved", changes_requested: "changes requested" };
const MERGING = {
  no: "",
  auto: "merges once it can",
  queued: "sent to the merge queue",
  lapsed: "auto-merge is off, since it has a new commit",
};

function describeCi({ ci, jobs }: PullRequestView): string {
  const failed = jobs.filter(({ state }) => state === "failed");
  const names = failed.map(({ name, failsOnBase }) => (failsOnBase ? `${name} (also on the base branch)` : name));
  return ci === "none" ? "no CI result" : `CI ${ci}${ci === "failed" ? `: ${names.join(", ")}` : ""}`;
}

/** How a task's open pull request stands, in a line, and below it what is wrong. */
export function describePullRequest({ pullRequest, comments, ending }: TaskSummary): string[] {
  if (!pullRequest || ending || pullRequest.state === "merged" || pullRequest.state === "closed") return [];
  const { number, state, review, conflicts, unpushed, merging, blocker, problem, retryAt } = pullRequest;
  const facts = [
    `${state === "draft" ? "Draft" : "Pull request"} #${number}`,
    describeCi(pullRequest),
    REVIEWS[review],
    conflicts && "conflicts",
    unpushed && "has unpushed changes",
    comments.held > 0 && `${plural(comments.held, "comment")} not sent to the agent`,
    MERGING[merging],
  ];
  const retry = retryAt ? ` Baton tries again at ${new Date(retryAt).toLocaleTimeString("sv")}.` : "";
  return [facts.filter(Boolean).join(" · "), ...(blocker ? [blocker] : []), ...(problem ? [problem + retry] : [])];
}
