import type { Attachment, Payment, Usage } from "./agent.js";
import type { ChecklistItem, ContextUse } from "./conversation.js";
import type { Failure } from "./failure.js";
import type { PublishedPort } from "./hosts.js";
import type { ToolCall } from "./operation.js";
import type { PolicyDecision, Rule } from "./rule.js";
import type {
  AcceptBlocker,
  AdoptedConversation,
  Answer,
  Continuity,
  Ending,
  Request,
  Run,
  RunOptions,
  RunPlacement,
  Scheduling,
  Snapshot,
  Step,
  Task,
  TaskOrigin,
  WarningTopic,
} from "./task.js";
import type { BaseCheck, BranchUpdate, CheckResult, Repository, Worktree } from "./workspace.js";

export type Caller = "local" | "remote" | "agent";

export interface Actor {
  kind: Caller | "baton";
  name: string;
  surface: string;
}

export const BATON: Actor = { kind: "baton", name: "baton", surface: "runner" };

export interface TaskCreated {
  type: "task.created";
  origin: TaskOrigin;
  choices: RunOptions;
  scheduling: Scheduling;
}

/** Each flow adds its events here: the type, and the other fields. */
// biome-ignore lint/suspicious/noEmptyInterface: it is filled by declaration merging
export interface FlowEvents {}

type FlowEvent = { [Type in keyof FlowEvents]: { type: Type } & FlowEvents[Type] }[keyof FlowEvents];

type RunStart = Pick<Run, "role" | "agent" | "guard" | "routing" | "model">;

/** Events that change the task, through `apply`. */
export type StateEvent =
  | FlowEvent
  | { type: "task.configured"; choices?: Partial<RunOptions>; scheduling?: Scheduling }
  | { type: "checks.replaced"; checks: string[] }
  | { type: "task.attached"; attachments: Attachment[] }
  | { type: "task.renamed"; title: string; follows?: boolean }
  | { type: "commit-message.edited"; text: string }
  | { type: "task.warned"; topic: WarningTopic; text: string | null }
  | { type: "task.failed"; failure: Failure }
  | { type: "task.ended"; ending: Ending }
  | { type: "task.reopened"; revertedBy?: string }
  | { type: "task.moved"; repository: Repository }
  | { type: "task.failedOver"; failover: NonNullable<Task["failover"]> }
  | { type: "task.restored"; state: Partial<Task> }
  | { type: "conversation.inherited"; conversation: AdoptedConversation }
  | { type: "step.queued"; step: Step }
  | { type: "step.dropped" }
  | { type: "slot.taken" }
  | { type: "slot.released" }
  | { type: "stop.requested" }
  | { type: "note.added"; text: string }
  /** `shown` is for the transcript, where `text` also holds Baton's own instructions. */
  | { type: "message.sent"; text: string; shown?: string }
  | { type: "fact.recorded"; text: string }
  | { type: "input.delivered"; run: number; index: number }
  | { type: "request.opened"; request: Request }
  | { type: "request.answered"; id: string; summary: string; answer: Answer }
  | { type: "request.withdrawn"; id: string; summary: string }
  | { type: "grant.used"; run: number; request: string }
  | { type: "grant.ended"; request: string; summary: string; how: "finished" | "expired" | "unknown" }
  | ({ type: "run.started"; run: number; place?: RunPlacement } & RunStart)
  | { type: "run.briefed"; run: number; continuity: Continuity; briefed: Run["briefed"]; brief: string }
  | { type: "run.placed"; run: number; node: string }
  | { type: "run.begun"; run: number }
  | { type: "run.returned"; run: number; failure: Failure | null }
  | { type: "run.conversation"; run: number; id: string }
  | { type: "run.usage"; run: number; usage: Usage; model?: string }
  | { type: "run.reported"; run: number; result: string; isPlan?: boolean }
  | { type: "run.billed"; run: number; payment: Payment }
  | { type: "run.waiting"; run: number; until: number | null }
  | { type: "run.described"; run: number; message: string; commits?: string }
  | { type: "run.cutOff"; run: number; lastWords: string }
  | { type: "run.prepared"; run: number; before: Snapshot }
  | { type: "run.changed"; run: number; after: Snapshot; changedFiles: string[]; checkEdits: string[] }
  | { type: "run.checked"; run: number; tree: string | null; check: CheckResult }
  | { type: "run.ended"; run: number; failure: Failure | null }
  | { type: "ports.changed"; run?: number; ports: PublishedPort[] }
  | { type: "base.checked"; check: BaseCheck }
  | { type: "workspace.changed"; change: Partial<Worktree> }
  | { type: "workspace.created" }
  | { type: "workspace.setUp" }
  | { type: "workspace.merged"; checkpoint: Snapshot; conflicts: string[] }
  | { type: "workspace.rewound"; checkpoint: Snapshot; undo: Snapshot; checkEdits: string[]; failure: Failure | null }
  | { type: "workspace.kept"; checkpoint: Snapshot; checkEdits?: string[] }
  | { type: "workspace.removed" }
  | { type: "workspace.collected" }
  | { type: "accept.blocked"; obstacle: AcceptBlocker }
  | { type: "accept.started"; landing: BranchUpdate; forced: boolean; reverts?: boolean }
  | { type: "accept.checked"; tree: string; checks: CheckResult[] }
  | { type: "accept.abandoned"; reason: string };

/** Events that only tell what happened. They are the bulk of the log, and leave the task as it is. */
export type TraceEvent =
  | { type: "trace.message"; run: number; text: string; subagent?: string }
  | { type: "trace.tool"; run: number; call: ToolCall; summary: string }
  | { type: "trace.result"; run: number; id: string; ok: boolean; output: string; found?: string }
  | ({ type: "trace.verdict"; run: number; id: string; summary: string; confined: boolean } & PolicyDecision)
  | { type: "trace.command"; run?: number; purpose: "setup" | "check" | "base" | "hook"; command: string }
  | { type: "trace.checked"; tree: string | null; check: CheckResult }
  | { type: "trace.checklist"; run: number; items: ChecklistItem[] }
  | { type: "trace.context"; run: number; use: ContextUse }
  | { type: "trace.notice"; run?: number; text: string };

export type TaskEvent = StateEvent | TraceEvent;

/** Events that belong to no task. They are logged under task 0, for the audit trail. */
export type GeneralEvent =
  | { type: "repo.trusted"; repo: string; items: string[] }
  | { type: "rule.saved" | "rule.forgotten"; repo: string; rule: Rule }
  | { type: "repo.purged"; repo: string; tasks: number[]; entries?: number[] }
  | {
      type: "store.restored";
      backup: { file: string; at: string } | null;
      lostEntries: number;
      recovered: number[];
      updated: number[];
    }
  | { type: "device.changed"; device: string; how: "paired" | "revoked" }
  | { type: "access.refused"; action: string };

export type AnyEvent = TaskCreated | TaskEvent | GeneralEvent;

export type LoggedEvent = { seq: number; task: number; at: number; actor: Actor } & AnyEvent;

export function isTrace(event: TaskEvent): event is TraceEvent {
  return event.type.startsWith("trace.");
}
