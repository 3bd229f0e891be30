import { plural } from "../../core/format.js";
import type { Task } from "../../core/task.js";
import type { TaskSummary } from "../../core/view.js";
import type { Job, RemotePullRequest } from "../../forges/forge.js";

export interface Problem {
  message: string;
  /** It should pass by itself, as an outage or a rate limit does. */
  isTransient: boolean;
  retryAt?: number;
}

/** The wish to push the task's change, and how that stands. */
export interface Publishing {
  /** It is pushed as soon as its checks pass, with nobody asked. */
  whenChecked?: boolean;
  draft?: boolean;
  noVerify?: boolean;
  /** The agent has worked since the last push and its replies. */
  isDue: boolean;
  /** The remote branch, once one has been pushed to. */
  branch?: string;
  /** A commit that may have reached the remote unrecorded, and the checkpoint that it was made from. */
  pushing?: { commit: string; checkpoint: string } | null;
  problem?: Problem | null;
  /** In a row. */
  failures: number;
}

/** A branch, by the name of a git remote. `project` is a fork for which the user has no remote, beside that one. */
export interface BranchLocation {
  remote: string;
  project?: string;
  branch: string;
}

export interface PullRequest extends Pick<RemotePullRequest, "number" | "url" | "state"> {
  /** The forge's address, and the project on it. */
  site: string;
  project: string;
  source: BranchLocation;
  base: BranchLocation;
  /** Of one that Baton did not open. */
  description?: string;
  /** The branch's tip, as last seen. */
  head: string;
  /** The newest commit of the branch that the task's files include. */
  synced: { commit: string; tree: string };
  /** How many runs and rewinds the task had when other commits were last merged into its files. */
  lastMerge?: { runs: number; rewinds: number };
  jobs: (Job & { failsOnBase?: boolean })[];
  /** Some head has had a job, so a head with none is still waiting for them. */
  hasCi: boolean;
  review: "none" | "approved" | "changes_requested";
  conflicts: boolean;
  /** The head and base for which git has settled `conflicts`. */
  conflictsChecked: string | null;
  /** The events that have been acted on. */
  handled: string[];
  /** The keys of the failed jobs that also fail on the base. */
  baseFailures: string[];
  /** How often the agent has been sent back since the person last spoke. */
  rounds: number;
  /** The head to merge once it can be. */
  autoMerge: string | null;
  /** The head that is in the forge's merge queue. */
  enqueued: string | null;
  /** The head that left the merge queue without being merged. */
  dequeued?: string | null;
  /** What the forge said when it last refused to merge the head by auto-merge. */
  refusal?: string | null;
  /** Why the forge could not be read. */
  problem: Problem | null;
  isPolled: boolean;
}

export const CI_STATES = ["none", "pending", "passed", "failed"] as const;
/** `lapsed`: it was to be merged by itself, but has had another commit since. */
export const MERGING_STATES = ["no", "auto", "queued", "lapsed"] as const;

export interface PullRequestView
  extends Pick<PullRequest, "url" | "number" | "head" | "state" | "review" | "conflicts"> {
  ci: (typeof CI_STATES)[number];
  jobs: { name: string; state: Job["state"]; url: string | null; failsOnBase: boolean }[];
  /** The task's files have changes that the pull request lacks. */
  unpushed: boolean;
  merging: (typeof MERGING_STATES)[number];
  /** What keeps it from being merged, where the other fields do not show that. */
  blocker: string | null;
  problem: string | null;
  retryAt: string | null;
}

export function newPullRequest(
  { number, url, state }: RemotePullRequest,
  known: Pick<PullRequest, "site" | "project" | "source" | "base" | "synced" | "isPolled" | "description">,
): PullRequest {
  return {
    number,
    url,
    state,
    ...known,
    head: known.synced.commit,
    jobs: [],
    hasCi: false,
    review: "none",
    conflicts: false,
    conflictsChecked: null,
    handled: [],
    baseFailures: [],
    rounds: 0,
    autoMerge: null,
    enqueued: null,
    problem: null,
  };
}

/** What is known of one head says nothing of the next. */
export const atHead = (head: string): Partial<PullRequest> => ({
  head,
  jobs: [],
  conflicts: false,
  conflictsChecked: null,
});

export function ciOf({ jobs }: Pick<PullRequest, "jobs">): PullRequestView["ci"] {
  const states = jobs.map(({ state }) => state);
  return (["failed", "pending", "passed"] as const).find((it) => states.includes(it)) ?? "none";
}

/** Why nothing more will happen until the person acts, if so. */
export function whyStalled(id: number, { head, jobs, dequeued, autoMerge, enqueued }: PullRequest): string | null {
  if (dequeued === head && autoMerge !== head && enqueued !== head)
    return `It left the merge queue without being merged. To send it again: baton pr ${id} merge`;
  const unfinished = jobs.filter(({ state }) => state !== "passed");
  if (unfinished.length === 0 || !unfinished.every(({ isCancelled }) => isCancelled)) return null;
  return `CI was cancelled (${unfinished.map(({ name }) => name).join(", ")}). Run it again on the forge.`;
}

export function viewPullRequest({ id, pullRequest, publishing, checkpoint, ending }: Task): PullRequestView | null {
  if (!pullRequest) return null;
  const { url, number, head, state, review, conflicts, autoMerge, enqueued, synced } = pullRequest;
  const refusal = autoMerge === head && pullRequest.refusal ? `Not merged yet. ${pullRequest.refusal}` : null;
  const problem = ending ? null : (pullRequest.problem ?? publishing?.problem);
  return {
    url,
    number,
    head,
    state,
    review,
    conflicts,
    ci: ciOf(pullRequest),
    jobs: pullRequest.jobs.map(({ name, state, url, failsOnBase = false }) => ({ name, state, url, failsOnBase })),
    unpushed: checkpoint !== null && checkpoint.tree !== synced.tree,
    merging: ending ? "no" : enqueued === head ? "queued" : autoMerge === head ? "auto" : autoMerge ? "lapsed" : "no",
    blocker: ending ? null : (whyStalled(id, pullRequest) ?? refusal),
    problem: problem?.message ?? null,
    retryAt: problem?.retryAt ? new Date(problem.retryAt).toISOString() : null,
  };
}

/** Nothing that Baton can see stands against it. The forge's protection may still. */
export function isMergeable({ state, ci, review, conflicts, unpushed }: PullRequestView): boolean {
  return (
    state === "open" && (ci === "passed" || ci === "none") && review !== "changes_requested" && !conflicts && !unpushed
  );
}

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
