import type { StateEvent, TaskEvent } from "./events.js";
import type { Answer, Request, Role, Run, Step, Task, TaskKind, TaskState } from "./task.js";
import type { Alert, RequestViewDetail, TaskSummary, TaskView } from "./view.js";

/** What the engine needs to know about the runs of one role. */
export interface RoleTraits {
  /** It is the task's own agent, in the task's conversation. */
  primary?: boolean;
  /** It runs in observe mode, whatever the task's mode is. */
  readOnly?: boolean;
  /** It works on a copy of the files, which is thrown away. */
  throwaway?: boolean;
  /** Several run at once, and each must hear every message. */
  parallel?: boolean;
  /** It is sent none of the person's messages. */
  isolated?: boolean;
  /** It runs no command, so its worktree needs no setup. */
  skipsSetup?: boolean;
  /** Its result is a summary, which from then on stands for the conversation before it. */
  compacts?: boolean;
  /** It starts no agent. The budget does not stop it, and it is simply done again if its worker dies. */
  noAgent?: boolean;
  /** How later briefs describe a finished run, in place of its result. */
  summary?: string;
}

interface RequestHandler<Kind extends Request["kind"]> {
  /** The events that follow `request.answered`. With none, the task carries on as after any answer. */
  answer(task: Task, request: Extract<Request, { kind: Kind }>, answer: Answer): TaskEvent[] | undefined;
  view(task: Task, request: Extract<Request, { kind: Kind }>): Extract<RequestViewDetail, { kind: Kind }>;
}

export interface BriefParts {
  /** A section that a conversation is sent once, after the request. */
  background?: string;
  /** A section of every brief. */
  standing?: string;
  /** Replaces what the brief tells the agent to do now. */
  instruction?: string;
}

/**
 * A feature's part in the life of a task. It does no I/O: that is for its steps.
 * A flow adds its types by declaration merging, to `Task`, `TaskKinds`, `Roles`, `FlowEvents` and `TaskView`.
 */
export interface Flow {
  /** The kind of task that it drives. A flow with none, such as a review, can join a task of any kind. */
  kind?: TaskKind;
  /** Its tasks answer a question and change no file, so they are offered a follow-up in place of accept. */
  answersOnly?: boolean;
  /** Its fields of a new task. Tasks that were stored before the flow existed get them too. */
  initial?: Partial<Task>;
  /** Its steps.ts exports a function for each of these, under the role's name. */
  roles?: Partial<Record<Role, RoleTraits>>;
  /** What each event changes in its fields. */
  apply?: { [Event in StateEvent as Event["type"]]?: (task: Task, event: Event) => Partial<Task> };
  /** Events that carry only what programs printed, so the task keeps them with secrets redacted. */
  outputEvents?: TaskEvent["type"][];
  /** The step to take after `rerun` or an answer. With none, it is the ordinary work. */
  nextStep?(task: Task): Step | undefined;
  /** What follows when a worker has finished with the task, and it would otherwise be at rest. */
  whenIdle?(task: Task, newRequestId: () => string): TaskEvent[] | undefined;
  /** The same, for a task that it leaves failed. */
  whenFailed?(task: Task, newRequestId: () => string): TaskEvent[] | undefined;
  /** The state of a task at rest, if that is not "ready". */
  restingState?(task: Task): TaskState | undefined;
  /** What to tell the person about a task at rest, in place of the usual. Null for nothing. */
  alert?(task: Task): Alert | null | undefined;
  requests?: { [Kind in Request["kind"]]?: RequestHandler<Kind> };
  /** Whether the task's result comes from this run, although its role is not primary. */
  isLeadRun?(task: Task, run: Run): boolean;
  /** The worker outside Baton that has the task, if one does. */
  outsideWorker?(task: Task): { name: string; isBusy: boolean } | undefined;
  /** Commands that must pass, besides the task's and the project's. */
  checks?(task: Task): string[];
  brief?(task: Task, run: Run, previous: Run | undefined): BriefParts;
  /** Its fields of the task's JSON: in lists, and in full. */
  summary?(task: Task): Partial<TaskSummary>;
  view?(task: Task): Partial<TaskView>;
}

let registered: readonly Flow[] = [];
let traitsByRole = new Map<string, RoleTraits>();
let initialFields: [string, unknown][] = [];

/** The list is the same for the life of a process, so it is set once and not passed to every function. */
export function registerFlows(all: readonly Flow[]): void {
  registered = all;
  traitsByRole = new Map(all.flatMap(({ roles = {} }) => Object.entries(roles)).reverse());
  initialFields = all.flatMap(({ initial = {} }) => Object.entries(initial));
}

/** Each field that a flow adds to a task, with its first value. */
export const flowFields = (): readonly [string, unknown][] => initialFields;

export const flows = (): readonly Flow[] => registered;

/** The first answer that any flow gives. */
export function askFlows<T>(ask: (flow: Flow) => T | undefined): T | undefined {
  for (const flow of registered) {
    const answer = ask(flow);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

/** The fields that all flows give, together. */
export function mergeFlows<T extends object>(ask: (flow: Flow) => T | undefined): T {
  return Object.assign({}, ...registered.map(ask));
}

export const flowOf = ({ kind }: Task): Flow | undefined => registered.find((flow) => flow.kind === kind);

export const traitsOf = (role: Role | undefined): RoleTraits => (role && traitsByRole.get(role)) ?? {};

export const isRole = (name: unknown): name is Role => traitsByRole.has(`${name}`);

export function requestHandler<Kind extends Request["kind"]>(kind: Kind): RequestHandler<Kind> | undefined {
  return askFlows((flow) => flow.requests?.[kind] as RequestHandler<Kind> | undefined);
}
