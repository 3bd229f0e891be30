import { type DebateView, viewDebate } from "../features/debate/turns.js";
import { describeBundle, type Handoff } from "../features/handoff/state.js";
import { awaitsApproval, checksIn, missingSections, type Revision } from "../features/specs/state.js";
import type { Guard, Usage } from "./agent.js";
import { type CheckStatus, checkStatusOf, checksFor } from "./checks.js";
import { commitMessageOf } from "./commit-message.js";
import type { Failure } from "./failure.js";
import type { Mode } from "./mode.js";
import type { Operation } from "./operation.js";
import type { Participant } from "./opinions.js";
import { labelOf, type Review } from "./opinions.js";
import { costOf } from "./reducer.js";
import {
  type AcceptBlocker,
  type Continuity,
  type Ending,
  isExternal,
  leadRun,
  type Request,
  type Role,
  type Run,
  stateOf,
  type Task,
  type TaskState,
} from "./task.js";
import type { CheckResult } from "./workspace.js";

// These are the JSON shapes that scripts rely on. Add to them freely; never rename or remove.

export type RequestView = { id: string; run: number; summary: string } & (
  | {
      kind: "permission";
      tool: string;
      operations: Operation[];
      reason: string;
      rule: string;
      confined: boolean;
      localOnly: boolean;
    }
  | { kind: "decision"; options: string[] }
  | { kind: "spec"; revision: RevisionView }
  | { kind: "handoff"; about: "offer" | "approval"; details: string }
);

export interface RevisionView extends Revision {
  approved: boolean;
  /** The commands under "Done when". */
  checks: string[];
  missingSections: string[];
}

export interface SpecView {
  status: "drafting" | "unapproved" | "approved";
  revision: number | null;
  approved: number | null;
}

export interface RunView {
  number: number;
  agent: string;
  guard: Guard;
  role: Role;
  /** Its side in a debate, or its place in a race. */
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
  model: string | null;
  routing: string;
  startedAt: string;
  endedAt: string | null;
}

export interface RaceView {
  winner: number | null;
  candidates: {
    run: number;
    agent: string;
    node: string | null;
    added: number;
    removed: number;
    rank: number | null;
    reason: string | null;
  }[];
}

export interface TaskSummary {
  id: number;
  kind: "change" | "chat" | "debate" | "race" | "act";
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
  spec: SpecView | null;
  /** The outside worker that began it. */
  handoff: Handoff | null;
  /** The tracker's issue that it was started from. */
  issue: { reference: string; url: string } | null;
  failure: Failure | null;
  warnings: string[];
  /** Whether project settings, such as checks, are being skipped for want of trust. */
  untrusted: boolean;
  checkEdits: string[];
  obstacle: AcceptBlocker | null;
  ending: Ending | null;
  /** The ref that holds the files of a worktree that has been removed. */
  keptAt: string | null;
  costUsd: number | null;
  budgetUsd: number | null;
  /** What the next run is to use. */
  model: string | null;
  effort: string | null;
  /** When it resumes by itself, if it waits for a limit to lift. */
  wakeAt: string | null;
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
  debate: DebateView | null;
  race: RaceView | null;
  reviews: Review[];
}

const iso = (time: number): string => new Date(time).toISOString();

function nodeOf(task: Task): string | null {
  if (task.away.length > 0) return [...new Set(task.away.map((run) => task.runs[run - 1]?.node))].join(", ");
  return (task.next ? task.choices : leadRun(task))?.node ?? null;
}

export function summarize(task: Task): TaskSummary {
  const worktree = task.workspace.kind === "worktree" ? task.workspace : undefined;
  return {
    id: task.id,
    kind: task.act ? "act" : task.debate ? "debate" : task.race ? "race" : task.chat ? "chat" : "change",
    title: task.title,
    state: stateOf(task),
    mode: task.choices.mode,
    agent:
      (isExternal(task) ? task.handoff?.worker : undefined) ??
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
    commitMessage: worktree && !task.debate ? commitMessageOf(task) : null,
    notes: task.inputs
      .filter((input) => input.type === "note")
      .map(({ text, fromAgent }) => (fromAgent ? { text, fromAgent } : { text })),
    requests: task.requests.map((request) => viewRequest(task, request)),
    spec: viewSpec(task),
    handoff: task.handoff,
    issue: task.issue ? { reference: task.issue.reference, url: task.issue.url } : null,
    failure: task.failure,
    warnings: Object.values(task.warnings),
    untrusted: task.warnings.untrusted !== undefined,
    checkEdits: task.checkEdits,
    obstacle: task.obstacle,
    ending: task.ending,
    keptAt: task.worktreeRemoved ? (task.checkpoint?.ref ?? null) : null,
    costUsd: costOf(task),
    budgetUsd: task.choices.budget ?? null,
    model: task.choices.model ?? null,
    effort: task.choices.effort ?? null,
    wakeAt: task.next?.notBefore ? iso(task.next.notBefore) : null,
    createdAt: iso(task.createdAt),
    updatedAt: iso(task.updatedAt),
  };
}

export function viewTask(task: Task, workerPid: number | undefined): TaskView {
  return {
    ...summarize(task),
    request: task.request,
    checks: checksFor(task, task.checkpoint?.tree),
    runs: task.runs.map((run) => viewRun(run, workerPid)),
    leadRun: (task.act ? task.runs.at(-1) : leadRun(task))?.number ?? null,
    debate: task.debate && viewDebate(task.debate, task.runs),
    race: viewRace(task),
    reviews: task.reviews,
  };
}

function viewRace({ race, runs }: Task): RaceView | null {
  if (!race) return null;
  const candidates = runs
    .filter(({ role }) => role === "candidate")
    .map(({ number, node, seat = 0, lines = { added: 0, removed: 0 } }) => {
      const place = race.ranking.findIndex(({ run }) => run === number);
      return {
        run: number,
        agent: labelOf(race.seats[seat] as Participant),
        node: node ?? null,
        ...lines,
        rank: place + 1 || null,
        reason: race.ranking[place]?.reason ?? null,
      };
    });
  return { winner: race.winner, candidates };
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
    model: run.model,
    routing: run.routing,
    startedAt: iso(run.startedAt),
    endedAt: run.endedAt === null ? null : iso(run.endedAt),
  };
}

export function viewSpec({ spec, next, runs }: Task): SpecView | null {
  if (!spec) return null;
  const isDrafting = next?.role === "plan" || runs.some((run) => run.role === "plan" && run.outcome === null);
  const status = isDrafting ? "drafting" : awaitsApproval(spec) ? "unapproved" : "approved";
  return { status, revision: spec.revisions.at(-1)?.number ?? null, approved: spec.approved };
}

export function viewRevision({ spec }: Task, revision: Revision): RevisionView {
  const { number, text } = revision;
  return {
    ...revision,
    approved: spec?.approved === number,
    checks: checksIn(text),
    missingSections: missingSections(text),
  };
}

function viewRequest(task: Task, request: Request): RequestView {
  const { id, run, summary } = request;
  switch (request.kind) {
    case "permission": {
      const { call, reason, rule, confined } = request;
      return {
        id,
        kind: "permission",
        summary,
        run,
        tool: call.tool,
        operations: call.operations,
        reason,
        rule,
        confined,
        localOnly: request.localOnly === true,
      };
    }
    case "handoff": {
      const bundle = request.about === "offer" && task.handoff?.bundle;
      return { id, kind: "handoff", summary, run, about: request.about, details: bundle ? describeBundle(bundle) : "" };
    }
    case "spec":
      return {
        id,
        kind: "spec",
        summary,
        run,
        revision: viewRevision(task, task.spec?.revisions[request.revision - 1] as Revision),
      };
    case "decision":
      return { id, kind: "decision", summary, run, options: request.question.options };
  }
}

/** Why a ready task has no check results for its files as they are now, if that is so. */
export function whyUnchecked({ state, checks, commitMessage, runs }: TaskView): string | undefined {
  if (state !== "ready" || checks.length > 0) return undefined;
  if (runs.some((run) => run.checks.length > 0)) return "no check has run on these files. Accept runs them first";
  return commitMessage === null ? undefined : "no check has run";
}

export type NextAction = "allow" | "reject" | "answer" | "accept" | "rerun" | "close" | "stop" | "log" | "diff";

/** The task's primary action and its alternative: the same on every surface. */
export function nextActions(task: TaskSummary): NextAction[] {
  switch (task.state) {
    case "needs_you":
      return task.requests[0]?.kind === "decision" ? ["answer", "reject"] : ["allow", "reject"];
    case "ready":
      if (task.kind === "debate") return ["rerun", "close"];
      return task.obstacle?.targetMoved || task.obstacle?.hook ? ["rerun", "close"] : ["accept", "rerun"];
    case "failed":
      return ["rerun", "close"];
    case "queued":
    case "working":
      return ["log", "stop"];
    case "done":
      return [];
  }
}

/** What to tell a person who is not looking, if the task's state calls for it. */
export function alertFor(task: Task): { title: string; body: string } | undefined {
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
    case "done":
      return undefined;
  }
}
