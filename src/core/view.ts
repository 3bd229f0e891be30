import type { Guard, Payment, Question, Usage } from "./agent.js";
import { type CheckStatus, checkStatusOf, checksFor } from "./checks.js";
import { commitMessageOf } from "./commit-message.js";
import type { Failure } from "./failure.js";
import { askFlows, flowOf, mergeFlows, requestHandler } from "./flow.js";
import type { PublishedPort } from "./hosts.js";
import type { Mode } from "./mode.js";
import type { Operation } from "./operation.js";
import { costOf } from "./reducer.js";
import {
  type AcceptBlocker,
  type Continuity,
  type Ending,
  leadRun,
  outsideWorker,
  type Request,
  type Role,
  type Run,
  stateOf,
  type Task,
  type TaskKind,
  type TaskState,
} from "./task.js";
import type { CheckResult } from "./workspace.js";

// These are the JSON shapes that scripts rely on. Add to them freely; never rename or remove.

/** Flows add their own kinds. */
export interface RequestViews {
  permission: {
    tool: string;
    operations: Operation[];
    reason: string;
    rule: string;
    confined: boolean;
    localOnly: boolean;
  };
  decision: Omit<Question, "text">;
}

/** A request to go one of two ways, which words can also answer. */
export interface ChoiceView {
  title: string;
  /** Shown exactly as it is. */
  details: string;
  allowLabel: string;
  rejectLabel: string;
}

export type RequestViewDetail = {
  [Kind in keyof RequestViews]: { kind: Kind } & RequestViews[Kind];
}[keyof RequestViews];
export type RequestView = { id: string; run: number; summary: string; openedAt?: string } & RequestViewDetail;

export interface RunView {
  number: number;
  agent: string;
  guard: Guard;
  role: Role;
  /** Which of the flow's participants it is. */
  seat: number | null;
  /** Null on this machine. */
  node: string | null;
  outcome: Run["outcome"];
  continuity: Continuity;
  pid: number | null;
  result: string | null;
  failure: Failure | null;
  changedFiles: string[];
  checks: CheckResult[];
  /** The tree that the run left, and that its checks ran on. */
  tree: string | null;
  costUsd: number | null;
  usage: Usage | null;
  /** Null if its agent did not say. */
  billing: Payment | null;
  model: string | null;
  routing: string;
  startedAt: string;
  endedAt: string | null;
}

export interface TaskSummary {
  id: number;
  kind: TaskKind;
  /** It answers a question, and has no change to accept. */
  answersOnly: boolean;
  title: string;
  state: TaskState;
  mode: Mode;
  agent: string;
  /** Where its runs are, or its next one is to be. Null on this machine. */
  node: string | null;
  repo: string;
  workspace: string;
  /** The subfolder that it works in, relative to `workspace`. Null at the root. */
  folder: string | null;
  inPlace: boolean;
  branch: string | null;
  target: string | null;
  /** The files as Baton last saw them. `open`, `wait` and `diff` look again. Accept takes it as `tree`. */
  tree: string | null;
  /** For those files. */
  checkStatus: CheckStatus;
  /** What accept would commit with. Null if it makes no commit. */
  commitMessage: string | null;
  notes: { text: string; fromAgent?: true }[];
  requests: RequestView[];
  /** The tracker's issue that it was started from. */
  issue: { reference: string; url: string } | null;
  failure: Failure | null;
  /** The task that it is a part of. */
  parent: number | null;
  /** What its agent or its preview listens on now. */
  ports: PublishedPort[];
  warnings: string[];
  /** Whether project settings, such as checks, are being skipped for want of trust. */
  untrusted: boolean;
  checkEdits: string[];
  obstacle: AcceptBlocker | null;
  ending: Ending | null;
  /** The latest accept of only some of its files, unless that was reverted. */
  lastPart?: { branch: string; commit: string; files: string[] };
  /** The ref that holds the files of a worktree that has been removed. */
  keptAt: string | null;
  costUsd: number | null;
  budgetUsd: number | null;
  /** What the next run is to use. */
  model: string | null;
  effort: string | null;
  /** When it resumes by itself, if it waits for a limit to lift or an outage to pass. */
  wakeAt: string | null;
  /** What it waits for until then. */
  awaits: string | null;
  createdAt: string;
  updatedAt: string;
}

export interface TaskView extends TaskSummary {
  request: string;
  /** The results for the files as they are now. */
  checks: CheckResult[];
  runs: RunView[];
  /** The run that its change last came from. */
  leadRun: number | null;
  /** What a notification would say of it now. */
  alert: Alert | null;
}

const iso = (time: number): string => new Date(time).toISOString();

function nodeOf(task: Task): string | null {
  if (task.away.length > 0) return [...new Set(task.away.map((run) => task.runs[run - 1]?.node))].join(", ");
  return (task.next ? task.choices : leadRun(task))?.node ?? null;
}

export function summarize(task: Task): TaskSummary {
  const worktree = task.workspace.kind === "worktree" ? task.workspace : undefined;
  const wakeAt = task.next?.notBefore ?? task.runs.find((run) => run.outcome === null && run.waitsUntil)?.waitsUntil;
  return {
    id: task.id,
    kind: task.kind,
    answersOnly: flowOf(task)?.answersOnly === true,
    title: task.title,
    state: stateOf(task),
    mode: task.choices.mode,
    agent:
      outsideWorker(task)?.name ??
      (task.next && task.choices.agent !== "auto" ? undefined : (leadRun(task) ?? task.runs.at(-1))?.agent) ??
      task.choices.agent,
    node: nodeOf(task),
    repo: task.repo,
    workspace: task.workspace.path,
    folder: task.folder ?? null,
    inPlace: !worktree,
    branch: worktree?.branch ?? null,
    target: worktree?.target ?? null,
    tree: task.checkpoint?.tree ?? null,
    checkStatus: checkStatusOf(checksFor(task, task.checkpoint?.tree)),
    commitMessage: worktree ? commitMessageOf(task) : null,
    notes: task.inputs
      .filter((input) => input.type === "note")
      .map(({ text, fromAgent }) => (fromAgent ? { text, fromAgent } : { text })),
    requests: task.requests.map((request) => viewRequest(task, request)),
    issue: task.issue ? { reference: task.issue.reference, url: task.issue.url } : null,
    failure: task.failure,
    parent: task.parent ?? null,
    ports: (task.ports ?? []).map(({ port, url }) => ({ port, url })),
    warnings: Object.values(task.warnings),
    untrusted: task.warnings.untrusted !== undefined,
    checkEdits: task.checkEdits,
    obstacle: task.obstacle,
    ending: task.ending,
    ...viewLastPart(task),
    keptAt: task.worktreeRemoved ? (task.checkpoint?.ref ?? null) : null,
    costUsd: costOf(task),
    budgetUsd: task.choices.budget ?? null,
    model: task.choices.model ?? null,
    effort: task.choices.effort ?? null,
    wakeAt: wakeAt ? iso(wakeAt) : null,
    awaits: wakeAt ? awaitedBy(task) : null,
    createdAt: iso(task.createdAt),
    updatedAt: iso(task.updatedAt),
    ...mergeFlows((flow) => flow.summary?.(task)),
  } as TaskSummary;
}

export function viewTask(task: Task, workerPid: number | undefined): TaskView {
  return {
    ...summarize(task),
    request: task.request,
    checks: checksFor(task, task.checkpoint?.tree),
    runs: task.runs.map((run) => viewRun(run, workerPid)),
    leadRun: leadRun(task)?.number ?? null,
    alert: alertFor(task) ?? null,
    ...mergeFlows((flow) => flow.view?.(task)),
  } as TaskView;
}

function viewRun(run: Run, workerPid: number | undefined): RunView {
  return {
    number: run.number,
    agent: run.agent,
    guard: run.guard,
    role: run.role,
    seat: run.seat ?? null,
    node: run.node ?? null,
    outcome: run.outcome,
    continuity: run.continuity,
    pid: run.outcome === null ? (workerPid ?? null) : null,
    result: run.result,
    failure: run.failure,
    changedFiles: run.changedFiles,
    checks: run.checks,
    tree: run.after?.tree ?? null,
    costUsd: run.usage?.costUsd ?? null,
    usage: run.usage,
    billing: run.payment ?? null,
    model: run.model,
    routing: run.routing,
    startedAt: iso(run.startedAt),
    endedAt: run.endedAt === null ? null : iso(run.endedAt),
  };
}

function viewRequest(task: Task, request: Request): RequestView {
  const { id, kind, run, summary, openedAt } = request;
  const detail = requestHandler(kind)?.view(task, request) ?? viewOwnRequest(request);
  return { id, summary, run, ...(openedAt && { openedAt: iso(openedAt) }), ...detail };
}

function viewOwnRequest(request: Request): RequestViewDetail {
  if (request.kind === "decision") {
    const { text: _, ...choices } = request.question;
    return { kind: "decision", ...choices };
  }
  const { call, reason, rule, confined, localOnly = false } = request as Extract<Request, { kind: "permission" }>;
  return { kind: "permission", tool: call.tool, operations: call.operations, reason, rule, confined, localOnly };
}

/** Why a ready task has no check results for its files as they are now, if that is so. */
export function whyUnchecked({ state, checks, commitMessage, runs }: TaskView): string | undefined {
  if (state !== "ready" || checks.length > 0) return undefined;
  if (runs.some((run) => run.checks.length > 0)) return "no check has run on these files. Accept runs them first";
  return commitMessage === null ? undefined : "no check has run";
}

export interface Alert {
  title: string;
  body: string;
}

/** What to tell a person who is not looking, if the task's state calls for it. */
export function alertFor(task: Task): Alert | undefined {
  const own = askFlows((flow) => flow.alert?.(task));
  if (own !== undefined) return own ?? undefined;
  switch (stateOf(task)) {
    case "needs_you":
      return { title: `Task ${task.id} needs you`, body: task.requests.at(-1)?.summary ?? "" };
    case "failed":
      if (task.failure?.kind === "stopped") return undefined;
      return { title: `Task ${task.id} failed`, body: `${task.title}\n${task.failure?.message}` };
    case "ready":
      return { title: `Task ${task.id} is ready`, body: task.title };
    case "queued":
    case "working":
    case "in_review":
    case "done":
      return undefined;
  }
}

function awaitedBy({ next }: Task): string {
  return next?.notBefore ? (next.awaits ?? "a limit to lift") : "its model service";
}

function viewLastPart({ acceptedParts }: Task): Pick<TaskView, "lastPart"> {
  const part = acceptedParts?.at(-1);
  return part ? { lastPart: { branch: part.branch, commit: part.commit, files: part.files } } : {};
}
