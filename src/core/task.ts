import type { Attachment, Effort, Guard, Payment, Question, Usage } from "./agent.js";
import type { Failure } from "./failure.js";
import { askFlows, flowOf, traitsOf } from "./flow.js";
import type { PublishedPort } from "./hosts.js";
import type { Mode } from "./mode.js";
import type { ToolCall } from "./operation.js";
import type { Act } from "./pack.js";
import type {
  BaseCheck,
  BranchUpdate,
  Checkpoint,
  CheckResult,
  HookFailure,
  Leak,
  Workspace,
  Worktree,
} from "./workspace.js";

/** In the order that an inbox lists them. */
export const TASK_STATES = ["needs_you", "failed", "ready", "working", "queued", "in_review", "done"] as const;
export type TaskState = (typeof TASK_STATES)[number];
export const OPEN_STATES = TASK_STATES.filter((it) => it !== "done");

/** Flows add their own to these two. */
export interface TaskKinds {
  change: true;
  chat: true;
}
export interface Roles {
  work: true;
  repair: true;
}
export type TaskKind = keyof TaskKinds;
export type Role = keyof Roles;
export type Continuity = "fresh" | "resumed" | "briefed";

/** The stored position of a task's flow: what the next worker should do. */
export interface Step {
  role: Role;
  /** It waits until then, for a limit to lift. */
  notBefore?: number;
  /** What it waits for until then, if that is something else. */
  awaits?: string;
  /** It waits for other tasks, with no worker and no slot, until it is queued again without this. */
  isHeld?: boolean;
  /** Steps of one lane run side by side, but finish in the order of their ranks. They get slots before any other. */
  turn?: { lane: string; rank: number };
  /** How often a repeatable step has been started again. */
  repeats?: number;
}

/** What the next run uses. */
export interface RunOptions {
  agent: string;
  model?: string | null;
  effort?: Effort | null;
  maxSteps?: number;
  /** A node's name, or `auto`. With none, runs are on this machine. */
  node?: string | null;
  /** Dollars, for all runs together. */
  budget?: number;
  mode: Mode;
}

/** The settings that any command needs in order to start or announce a task, so that none has to load them. */
export interface Scheduling {
  parallel: { total: number; repo: number };
  notify: boolean;
}

/** The tracker's issue that a task was started from. Its text is a stranger's. */
export interface Issue {
  /** As in `jira:KEY-1` or `github:12`. */
  reference: string;
  title: string;
  url: string;
  text: string;
}

export interface TaskOrigin {
  kind: TaskKind;
  title: string;
  /** As the person wrote it. */
  request: string;
  repo: string;
  workspace: Workspace;
  /** The subfolder that it was started in and works in, relative to the root. */
  folder?: string;
  /** Those given with the task. The settings add their own. */
  checks: string[];
  attachments: Attachment[];
  configFile?: string;
  /** A conversation that the person stays attached to. */
  chat?: boolean;
  act?: Act;
  issue?: Issue;
  /** The task that it is a part of, and whose budget it shares. */
  parent?: number;
  /** Its files came from someone without write access, so nothing in them is trusted or run unconfined. */
  hasForeignCode?: boolean;
  /** On a node: the id of the assignment for which this copy of a task exists. */
  assignment?: string;
}

/** A conversation that began outside Baton. With `fork`, the task carries on in a copy of it. */
export interface AdoptedConversation {
  agent: string;
  id: string;
  fork: boolean;
}

/** A checkpoint, with the commit that a worktree's change was measured from when it was taken. */
export interface Snapshot extends Checkpoint {
  base?: string;
  /** Describes the merge or rebase that was under way, if one was. */
  unfinished?: string;
}

/** Where a run is, if it is not simply the task's agent in the task's workspace. */
export interface RunPlacement {
  /** Which of the flow's participants it is. */
  seat?: number;
  /** A worktree of its own. What it does there does not touch the task's files. */
  aside?: Worktree;
  /** `auto` until the hub has picked one. */
  node?: string;
}

export interface Run extends RunPlacement {
  number: number;
  role: Role;
  agent: string;
  guard: Guard;
  /** Why this agent. */
  routing: string;
  /** Whether its node has begun it. */
  isBegun?: boolean;
  model: string | null;
  continuity: Continuity;
  conversation: string | null;
  /** How many of the task's inputs its brief covered, and which project context. */
  briefed: { inputs: number; context: string };
  startedAt: number;
  endedAt: number | null;
  outcome: "succeeded" | "failed" | null;
  result: string | null;
  /** Its last few messages, if it was cut off before a result. */
  lastWords?: string;
  failure: Failure | null;
  before: Snapshot | null;
  after: Snapshot | null;
  changedFiles: string[];
  /** For the whole change, as this run left it. */
  commitMessage?: string;
  /** The messages of the agent's own commits by then. */
  commits?: string;
  /** Run on the tree of `after`. */
  checks: CheckResult[];
  usage: Usage | null;
  payment?: Payment;
  /** Its result is a plan, for the person to approve. */
  isPlan?: boolean;
  /** Its model service has failed, and it tries again then. */
  waitsUntil?: number;
}

export interface Permission {
  call: ToolCall;
  /** A digest of the files that the call would change, as they were when it asked. */
  targets: string;
}

/** Flows add their own kinds. */
export interface RequestKinds {
  permission: { reason: string; rule: string; confined: boolean; localOnly?: boolean; hosts?: string[] } & Permission;
  decision: { question: Question };
}

export type RequestDetail = { [Kind in keyof RequestKinds]: { kind: Kind } & RequestKinds[Kind] }[keyof RequestKinds];

export type Request = { id: string; run: number; summary: string; openedAt?: number } & RequestDetail;

export type Answer = { type: "allow" } | { type: "reject"; reason?: string } | { type: "answer"; text: string };

/** An approval. It is good for one call, and `usedIn` is stored before the agent is told. */
export interface Grant extends Permission {
  request: string;
  summary: string;
  /** The run that asked. */
  run: number;
  usedIn?: number;
}

/** Something that later runs must be told, in the order that it happened. */
export type Input = { deliveredTo?: number } & (
  | { type: "note"; text: string; fromAgent: boolean }
  | { type: "message"; text: string }
  | { type: "answer"; request: string; question: string; text: string }
  | { type: "refusal"; request: string; summary: string; reason?: string }
  | { type: "fact"; text: string }
);

/** Why the last accept changed nothing. */
export interface AcceptBlocker {
  targetMoved: boolean;
  conflicts: string[];
  checks: CheckResult[];
  leaks?: Leak[];
  hook?: HookFailure;
}

export type Ending = { how: "accepted"; commit?: string; pullRequest?: string; forced?: boolean } | { how: "closed" };

export type WarningTopic =
  | "pull-request"
  | "landing"
  | "no-worktree"
  | "uncommitted"
  | "detached"
  | "shared-folder"
  | "untrusted"
  | "unguarded"
  | "unpriced"
  | Role
  | "imported"
  | "unknown-outcome"
  | "left-behind"
  | "branch-taken"
  | "no-checks"
  | "submodules"
  | "left-out"
  | "large-files"
  | "blocked-hosts"
  | "agent-git"
  | "damage"
  | "dependencies-skipped"
  | "dependencies-stale";

/** Some of a task's files, which landed while it stayed open. */
export interface AcceptedPart {
  branch: string;
  commit: string;
  files: string[];
  /** The task's base before and after it took them in. */
  bases: { before: string; after: string };
}

export interface Task extends TaskOrigin {
  id: number;
  createdAt: number;
  updatedAt: number;
  choices: RunOptions;
  scheduling: Scheduling;
  inputs: Input[];
  /** Open ones only. */
  requests: Request[];
  grants: Grant[];
  /** The hosts and tools that have been approved once. */
  approved: string[];
  inherited: AdoptedConversation | null;
  /** Whether someone away from this computer last set it going. */
  isRemote: boolean;
  runs: Run[];
  /** The runs that nodes have. */
  away: number[];
  next: Step | null;
  /** Since an agent last finished or the person last spoke: who could not work, and how often the task has waited. */
  failover: { tried: { agent: string; model: string | null }[]; waits: number; reason: string } | null;
  hasSlot: boolean;
  stopping: boolean;
  failure: Failure | null;
  warnings: Partial<Record<WarningTopic, string>>;
  setupDone: boolean;
  /** What listens in a run's sandbox. With no run, it is the preview's. */
  ports?: (PublishedPort & { run?: number })[];
  /** The commit message that an agent gave for the files as they are. */
  proposedMessage?: string;
  /** The person's own, which no later run replaces. */
  editedMessage?: string;
  /** Whether a person has named it, so that its title no longer follows the commit message. */
  isTitleFixed?: boolean;
  /** The title that it had before it first followed a commit message. */
  firstTitle?: string;
  /** The checks that an accept last ran on the task's own files. */
  lastChecked?: { tree: string; checks: CheckResult[] };
  baseChecks?: BaseCheck[];
  /** The files as its agent last left them or was told of them. Any difference is the person's own edit. */
  agentTree?: string;
  /** The newest checkpoint: what a deleted worktree is rebuilt from. */
  checkpoint: Snapshot | null;
  /** The files as they were just before each rewind. */
  rewoundFrom: Snapshot[];
  /** Tests and check settings among the changed files. */
  checkEdits: string[];
  obstacle: AcceptBlocker | null;
  /** The files that were in conflict when Baton last merged the target in, and the tree that it left. */
  conflicts: string[];
  conflictTree?: string;
  /** Set from just before the branch moves until the accept is recorded. */
  landing: (BranchUpdate & { forced: boolean; reverts?: boolean }) | null;
  /** Those that have not been reverted, oldest first. */
  acceptedParts?: AcceptedPart[];
  /** For each base that has a part which was reverted since: the base without it. */
  replacedBases?: Record<string, string>;
  ending: Ending | null;
  worktreeRemoved: boolean;
  /** The tasks that have it as their parent. */
  children?: number[];
  /** Whether `gc` has dropped its intermediate checkpoints. */
  collected: boolean;
}

/** Where the task's agent and its own checks start: the workspace, or its subfolder. */
export function workingFolder({ workspace, folder }: Pick<Task, "workspace" | "folder">): string {
  return folder ? `${workspace.path}/${folder}` : workspace.path;
}

/** The run with this number, for a caller that knows it has been recorded. Runs are numbered from 1. */
export const runAt = ({ runs }: Task, number: number): Run => runs[number - 1] as Run;

export function activeRun(task: Task): Run | undefined {
  return task.runs.findLast((run) => run.outcome === null);
}

export const isPrimaryRun = ({ role }: Pick<Run, "role">): boolean => traitsOf(role).primary === true;

/** Whether the run worked on the task's own change, or its change became the task's. */
export const isOwnRun = (task: Task, run: Run): boolean =>
  isPrimaryRun(run) || flowOf(task)?.isLeadRun?.(task, run) === true;

/** The run that the task's change last came from. */
export function leadRun(task: Task): Run | undefined {
  return task.runs.findLast((run) => isOwnRun(task, run));
}

export const lastCompaction = ({ runs }: Task): Run | undefined =>
  runs.findLast(({ role, outcome }) => traitsOf(role).compacts && outcome === "succeeded");

/** The runs that no summary stands for yet. */
export const runsSinceCompaction = (task: Task): Run[] => task.runs.slice(lastCompaction(task)?.number ?? 0);

export function modeFor(role: Role | undefined, { choices, workspace }: Pick<Task, "choices" | "workspace">): Mode {
  const { readOnly, throwaway } = traitsOf(role);
  if (readOnly) return "observe";
  // In place, a task asks because the files are the person's own. A throwaway copy is not.
  return throwaway && workspace.kind !== "worktree" && choices.mode === "ask" ? "active" : choices.mode;
}

export function modeOf(task: Task, run: number | undefined): Mode {
  return modeFor(task.runs[(run ?? 0) - 1]?.role, task);
}

/** The worker outside Baton that began the task, until Baton takes over. */
export const outsideWorker = (task: Task): { name: string; isBusy: boolean } | undefined =>
  askFlows((flow) => flow.outsideWorker?.(task));

export const isExternal = (task: Task): boolean => outsideWorker(task) !== undefined;

export const isBusyExternally = (task: Task): boolean =>
  outsideWorker(task)?.isBusy === true && !task.failure && !task.ending;

export function stateOf(task: Task): TaskState {
  if (task.ending) return "done";
  if (task.requests.length > 0) return "needs_you";
  if (task.hasSlot || isBusyExternally(task) || task.away.some((run) => task.runs[run - 1]?.isBegun)) return "working";
  if (task.next || activeRun(task)) return "queued";
  if (task.failure) return "failed";
  return askFlows((flow) => flow.restingState?.(task)) ?? "ready";
}

/** It has nothing under way, queued or open, and has neither failed nor ended. */
export function isIdle(task: Task): boolean {
  return !task.ending && !task.failure && !task.next && task.requests.length === 0 && !activeRun(task);
}

export function isBusy(state: TaskState): boolean {
  return state === "queued" || state === "working";
}

/** The commit that the task's change is measured from, once there is one. */
export function baseline(task: Task): string | undefined {
  if (task.workspace.kind === "worktree") return task.workspace.base;
  return task.runs.find((run) => run.before && !run.aside)?.before?.commit;
}

export const TITLE_CHARS = 72;

export function titleOf(request: string): string {
  const [firstLine = ""] = request.trim().split(/[\r\n]/, 1);
  const line = firstLine.slice(0, 4 * TITLE_CHARS).replace(/^#+\s+/, "");
  const letters = [...line.replace(/[\p{Cc}\s]+/gu, " ").trim()];
  if (letters.length <= TITLE_CHARS) return letters.join("");
  const kept = letters.slice(0, TITLE_CHARS - 1).join("");
  return `${kept.replace(/ \S{0,20}$/, "")}…`;
}
