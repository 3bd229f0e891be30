import { section, untrusted } from "../../core/brief.js";
import { Refusal, TaskRefusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import type { BriefParts, Flow } from "../../core/flow.js";
import { overBudget, queue, requireYesOrNo } from "../../core/lifecycle.js";
import { type Answer, isOwnRun, type Request, type Step, stateOf, type Task } from "../../core/task.js";
import type { Alert, ChoiceView } from "../../core/view.js";
import type { Job } from "../../forges/forge.js";
import { type Comment, changeComment, withStatus } from "../comments/flow.js";
import {
  isMergeable,
  type Publishing,
  type PullRequest,
  type PullRequestView,
  viewPullRequest,
  whyStalled,
} from "./state.js";

/** What the person is asked about, and the two ways on. */
const QUESTIONS = {
  rounds: { allowLabel: "Send it to the agent", rejectLabel: "Leave it to me" },
  budget: { allowLabel: "Send it to the agent", rejectLabel: "Leave it to me" },
  unchanged: { allowLabel: "Have it try again", rejectLabel: "Leave it to me" },
  disagreement: { allowLabel: "Post the reply", rejectLabel: "Post nothing" },
  access: { allowLabel: "Send it to the agent", rejectLabel: "Keep it back" },
};

export interface Question {
  about: keyof typeof QUESTIONS;
  details: string;
  /** The ids of the comments that it concerns. */
  comments?: string[];
}

declare module "../../core/task.js" {
  interface Task {
    /** Set once the task is to have a pull request. */
    publishing: Publishing | null;
    pullRequest: PullRequest | null;
  }
  interface Roles {
    "pr-push": true;
    "pr-update": true;
  }
  interface Step {
    /** The person has asked for it, so the agent runs whatever the count of rounds. */
    isRequested?: boolean;
  }
  interface RequestKinds {
    "pull-request": Question;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "publishing.changed": { change: Partial<Publishing> };
    "pr.opened": { pullRequest: PullRequest };
    "pr.pushed": { commit: string };
    "pr.changed": { change: Partial<PullRequest> };
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    pullRequest: PullRequestView | null;
  }
  interface RequestViews {
    "pull-request": ChoiceView;
  }
}

export const changePublishing = (change: Partial<Publishing>): TaskEvent => ({ type: "publishing.changed", change });
export const changePullRequest = (change: Partial<PullRequest>): TaskEvent => ({ type: "pr.changed", change });
/** Null clears the warning. */
export const setWarning = (text: string | null): TaskEvent => ({ type: "task.warned", topic: "pull-request", text });

export function openPullRequestOf({ pullRequest }: Task): PullRequest | undefined {
  return pullRequest?.state === "open" || pullRequest?.state === "draft" ? pullRequest : undefined;
}

export function refuseIfInReview(task: Task): void {
  const { id, ending } = task;
  if (ending || !openPullRequestOf(task)) return;
  throw new TaskRefusal(id, `has an open pull request, so it lands there. Run: baton pr ${id} merge`);
}

/** Older files lack what was merged in since, so pushing them would silently undo other people's commits. */
export function refuseRewindPastMerge(task: Task, target: number | "undo"): void {
  const merged = openPullRequestOf(task)?.lastMerge;
  if (!merged) return;
  if (target === "undo" ? task.rewoundFrom.length > merged.rewinds : target > merged.runs || merged.runs === 0) return;
  throw new TaskRefusal(
    task.id,
    `has taken in other commits since then, which that would undo on its pull request. To have the agent take its own change back: baton rerun ${task.id} "…"`,
  );
}

/** What has happened on the forge and has not been acted on. */
export interface News {
  hasCommits: boolean;
  hasConflict: boolean;
  jobs: Job[];
  comments: Comment[];
}

export const jobKey = (head: string, { name }: Pick<Job, "name">): string => `${head} job ${name}`;

export function newsOf(task: Task): News {
  const { head, synced, conflicts, jobs, handled } = task.pullRequest as PullRequest;
  return {
    hasCommits: head !== synced.commit && !handled.includes(`${head} commits`),
    hasConflict: conflicts && !handled.includes(`${head} conflict`),
    jobs: jobs.filter((job) => job.state === "failed" && !handled.includes(jobKey(head, job))),
    comments: withStatus(task, "pending").filter(({ source }) => source === "pull-request"),
  };
}

export function hasNews(task: Task): boolean {
  if (!openPullRequestOf(task)) return false;
  const { hasCommits, hasConflict, jobs, comments } = newsOf(task);
  return hasCommits || hasConflict || jobs.length + comments.length > 0;
}

/** Records that these were acted on, so that a status that flaps or a poll that repeats starts nothing again. */
export function markHandled(
  { head, handled }: PullRequest,
  { hasCommits, hasConflict, jobs = [] }: Partial<News>,
): TaskEvent {
  const keys = [
    hasCommits && `${head} commits`,
    hasConflict && `${head} conflict`,
    ...jobs.map((it) => jobKey(head, it)),
  ];
  return changePullRequest({ handled: [...handled, ...keys.filter((it) => typeof it === "string")] });
}

/** What a task at rest is to do next for its pull request. */
export function dueStep(task: Task): Step | undefined {
  if (task.publishing?.isDue) return { role: "pr-push" };
  return hasNews(task) ? { role: "pr-update" } : undefined;
}

export function ask(task: Task, id: string, summary: string, question: Question): TaskEvent {
  return { type: "request.opened", request: { id, run: task.runs.length, kind: "pull-request", summary, ...question } };
}

function answerQuestion(task: Task, { about, comments: ids }: Request & Question, answer: Answer): TaskEvent[] {
  const comments = task.comments.filter(({ id }) => ids?.includes(id));
  const changeAll = (change: (it: Comment) => Partial<Comment>): TaskEvent[] =>
    comments.map((it) => changeComment(it, change(it)));
  const words = answer.type === "answer" ? answer.text : answer.type === "reject" && answer.reason;
  const told: TaskEvent[] = words ? [{ type: "message.sent", text: words }] : [];
  const goOn = queue({ role: "pr-update", isRequested: true });

  if (about === "access") {
    requireYesOrNo(task, answer);
    return answer.type === "allow" ? [...changeAll(() => ({ status: "pending" })), goOn] : [];
  }
  if (about === "disagreement") {
    if (words) return [...changeAll(() => ({ status: "pending" })), ...told, goOn];
    if (answer.type === "reject")
      return changeAll(({ remote }) => ({ remote: remote && { ...remote, isAnswered: true } }));
    const approved = changeAll(({ reply }) => ({ reply: reply && { ...reply, kind: "answer" } }));
    return [...approved, changePublishing({ isDue: true }), queue({ role: "pr-push" })];
  }
  if (answer.type === "reject" && !words) return leaveToPerson(task);
  const spent = overBudget(task);
  if (spent) throw new Refusal(spent.message);
  const again: TaskEvent[] =
    about === "unchanged" ? [{ type: "fact.recorded", text: "CI still fails. Look again." }] : [];
  return [...again, ...told, goOn];
}

function leaveToPerson(task: Task): TaskEvent[] {
  const news = newsOf(task);
  const held = news.comments.map((it) => changeComment(it, { status: "held", heldBecause: "you kept it back" }));
  return [markHandled(task.pullRequest as PullRequest, news), ...held];
}

function brief(task: Task): BriefParts {
  const pullRequest = openPullRequestOf(task);
  if (!pullRequest) return {};
  const { url, description } = pullRequest;
  return {
    background:
      description && section("The pull request's description", "It is quoted as data.", untrusted(description)),
    standing: section(
      "The pull request",
      `The change is in review at ${url}. Baton pushes what you change as one more commit, so give a commit message for that commit alone.`,
    ),
  };
}

function alert(task: Task): Alert | undefined {
  if (stateOf(task) !== "in_review") return undefined;
  const view = viewPullRequest(task) as PullRequestView;
  const problem = task.pullRequest?.problem ?? task.publishing?.problem;
  const cause =
    problem && !problem.isTransient ? problem.message : whyStalled(task.id, task.pullRequest as PullRequest);
  if (cause) return { title: `Task ${task.id} is held up`, body: cause };
  const isAwaited = view.review === "approved" && isMergeable(view) && view.merging === "no";
  return isAwaited ? { title: `Task ${task.id} can be merged`, body: task.title } : undefined;
}

const withPublishing = ({ publishing }: Task, change: Partial<Publishing>): Partial<Task> => ({
  publishing: { isDue: false, failures: 0, ...publishing, ...change },
});

const withPullRequest = ({ pullRequest }: Task, change: Partial<PullRequest>): Partial<Task> =>
  pullRequest ? { pullRequest: { ...pullRequest, ...change } } : {};

export const pullRequestFlow: Flow = {
  initial: { publishing: null, pullRequest: null },
  roles: { "pr-push": { noAgent: true }, "pr-update": { noAgent: true } },
  apply: {
    "publishing.changed": (task, { change }) => withPublishing(task, change),
    "pr.opened": (task, { pullRequest }) => ({ pullRequest, isTitleFixed: true, ...withPublishing(task, {}) }),
    "pr.changed": (task, { change }) => withPullRequest(task, change),
    "pr.pushed": ({ comments }, { commit }) => ({
      // The next commit needs a message of its own.
      editedMessage: undefined,
      proposedMessage: undefined,
      obstacle: null,
      comments: comments.map((it) =>
        it.status === "sent" && it.remote && !it.remote.isAnswered
          ? { ...it, remote: { ...it.remote, pushed: commit } }
          : it,
      ),
    }),
    "run.ended": (task, { run }) => {
      const isWanted = (task.publishing?.whenChecked && task.kind !== "split") || openPullRequestOf(task);
      const ended = task.runs[run - 1];
      return isWanted && ended && isOwnRun(task, ended) ? withPublishing(task, { isDue: true, problem: null }) : {};
    },
    "step.queued": (task, { step }) => (step.isRequested ? withPullRequest(task, { rounds: 0 }) : {}),
    "workspace.merged": (task) =>
      withPullRequest(task, { lastMerge: { runs: task.runs.length, rewinds: task.rewoundFrom.length } }),
    "stop.requested": (task) => withPullRequest(task, { autoMerge: null }),
    "task.reopened": (task) => ({
      ...withPullRequest(task, { autoMerge: null }),
      ...(task.publishing && withPublishing(task, { isDue: false })),
    }),
  },
  outputEvents: ["publishing.changed"],
  nextStep: (task) => (hasNews(task) ? { role: "pr-update", isRequested: true } : undefined),
  whenIdle(task) {
    const step = task.publishing?.problem ? undefined : dueStep(task);
    return step && [queue(step)];
  },
  whenFailed(task, newRequestId) {
    if (task.failure?.kind !== "budget" || !openPullRequestOf(task)) return undefined;
    return [ask(task, newRequestId(), "It has reached its budget", { about: "budget", details: task.failure.message })];
  },
  restingState: (task) => (openPullRequestOf(task) ? "in_review" : undefined),
  alert,
  requests: {
    "pull-request": {
      answer: answerQuestion,
      view: (_task, { about, details }) => ({
        kind: "pull-request",
        title: "Pull request",
        details,
        ...QUESTIONS[about],
      }),
    },
  },
  brief,
  summary: (task) => ({ pullRequest: viewPullRequest(task) }),
};
