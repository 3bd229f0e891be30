import type { ChecklistItem, ContextUse, Entry } from "./conversation.js";
import type { Failure } from "./failure.js";
import type { ToolCall } from "./operation.js";
import type { Repository } from "./workspace.js";

/** full: every tool call passes the gate. partial: only those the agent asks about. none: no call does. */
export type Guard = "full" | "partial" | "none";

export type Environment = Record<string, string | undefined>;

/** Whether a variable's name starts with one of `prefixes` and an underscore. */
export const hasPrefix = (name: string, prefixes: string[]): boolean =>
  prefixes.some((prefix) => name.startsWith(`${prefix}_`));

export const EFFORTS = ["low", "medium", "high", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export interface Capabilities {
  resume: boolean;
  steer: boolean;
  images: boolean;
  usage: boolean;
  /** Its commands can be put in Baton's sandbox. */
  sandbox: boolean;
}

export type Availability =
  { available: true; version: string | null } | { available: false; version: string | null; advice: string };

export interface Attachment {
  name: string;
  /** Baton's own copy, absolute. */
  path: string;
  /** Set for images, which go to the model itself. The prompt names the other files. */
  imageType?: string;
  /** For one that came later than the request: how many runs had started by then. */
  afterRun?: number;
}

export interface Job {
  prompt: string;
  /** The root of the files that the agent may read and write. */
  workspace: string;
  /** Where the agent starts, if that is a folder below `workspace`. */
  cwd?: string;
  /** For git. The workspace's own `.git` is not to be followed, since the agent can edit it. */
  checkout?: Repository;
  /** The whole environment of the agent's process. */
  env: Environment;
  /** An existing folder outside the workspace, removed after the run. */
  scratch: string;
  attachments: Attachment[];
  /** The conversation to continue, and what it is known to have cost so far. */
  resume?: { id: string; costUsd: number; fork?: boolean; isPlanning?: boolean };
  model?: string;
  effort?: Effort;
  maxSteps?: number;
  /** What is left of the task's budget. With one, cost must be reported as it arises. */
  budgetUsd?: number;
  /** How long it may retry its model service by itself. */
  retryMs?: number;
  /** Whether a plan that it ends with can be put to the person. */
  mayPlan?: boolean;
  /** Whether the agent may load the project's own hooks and servers. */
  projectTrusted?: boolean;
  /** Whether it may search the web, where it would do so without asking. */
  webSearch?: boolean;
  /** Files that its own search tools must pass over. */
  unreadable?: string[];
  /** Set if Baton's sandbox confines its commands, or its whole process. */
  sandbox?: JobSandbox;
}

export interface JobSandbox {
  /** A confined process may write here, and finds it again in the task's next run. */
  stateFolder: string;
  /** What the commands know as /tmp. The folders in `except` are the real ones. */
  temp?: { folder: string; except: string[] };
}

/** What an agent needs if its whole process is to run in the sandbox. Paths may start with ~/. */
export interface ProcessSandbox {
  /** Its model service. */
  hosts?: string[];
  /** Where it keeps its sign-in and its conversations. */
  writable?: string[];
  /** Credential files that it only reads. */
  readable?: string[];
  /** The variables that hold its keys. Any other key is withheld. */
  keys?: string[];
}

export const startFolder = ({ cwd, workspace }: Job): string => cwd ?? workspace;

/** An increment, never a running total. `inputTokens` includes `cachedTokens`. */
export interface Usage {
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  /** Unknown is null, never 0. */
  costUsd: number | null;
  /** What use that a subscription covers would have cost with a key. A budget counts it, but it is no money spent. */
  listPriceUsd?: number;
}

export const PAYMENTS = ["subscription", "key"] as const;
export type Payment = (typeof PAYMENTS)[number];

/** A subscription's allowance over some hours or days. */
export interface UsageWindow {
  name: string;
  usedPercent: number;
  resetsAt: number | null;
}

export interface Billing {
  /** For a person. */
  route: string;
  /** Agents with the same account reach their limit together. */
  account: string;
}

export const keyBilling = (variable: string): Billing => ({ route: `API key (${variable})`, account: variable });

export type AgentEvent =
  /** Sent first, as soon as it is known. */
  | { type: "conversation"; id: string }
  /** Part of a message that will also arrive whole. */
  | { type: "delta"; text: string }
  | { type: "message"; text: string; subagent?: string }
  | { type: "tool.started"; call: ToolCall }
  /** The end of all that a running command has printed so far. */
  | { type: "tool.output"; id: string; tail: string }
  /** `found` counts what a read or a search found, as in "3 files". */
  | { type: "tool.finished"; id: string; ok: boolean; output: string; found?: string }
  /** `model` is `provider:model`, where Baton itself called the provider. */
  | { type: "usage"; usage: Usage; model?: string }
  /** Sent before any usage, by an agent that can tell. */
  | { type: "payment"; payment: Payment }
  | { type: "windows"; windows: UsageWindow[] }
  | { type: "checklist"; items: ChecklistItem[] }
  | { type: "context"; use: ContextUse }
  /** A file that the agent has just written, so that it can be undone. `before` is null for a new one. */
  | { type: "edit"; path: string; before: Uint8Array | null; after: Uint8Array }
  /** Something about the run itself that a person should see, such as a retry or a dropped line. */
  | { type: "notice"; text: string }
  /** The agent is alive but has nothing to show, as while it thinks. It holds off the idle timeout. */
  | { type: "pulse" };

/** For a confinable call, `command` is the line to run in place of the agent's own. */
export type Verdict = { type: "allow"; command?: string } | { type: "deny"; reason: string };

export interface Question {
  text: string;
  /** Suggested answers. Free text is always possible. */
  options: string[];
  /** One for each option. */
  descriptions?: string[];
  /** Several options can be chosen. The answer joins them with commas. */
  multiple?: boolean;
}

export interface Steer {
  text: string;
  /** The images that the person sent with it. */
  attachments: Attachment[];
  /** Call once the agent has taken the text. Otherwise the runner carries it into another run. */
  delivered(): void;
}

export interface Host {
  emit(event: AgentEvent): void;
  /** May wait hours for a person. Aborting `signal` withdraws the request, and the promise rejects. */
  authorize(call: ToolCall, signal: AbortSignal): Promise<Verdict>;
  ask(question: Question, signal: AbortSignal): Promise<string>;
  /** Announces a process. When `run` returns, the runner ends it and all its descendants. */
  track(pid: number): void;
  /** For an agent that keeps no history of its own. */
  readonly conversation: { load(id: string): Entry[]; append(id: string, entry: Entry): void };
  /** Dollars spent with a model provider in this calendar month, by all tasks. */
  spentWith(provider: string): number;
  /** Ends when the run does. */
  readonly steering: AsyncIterable<Steer>;
  /** On abort, interrupt the agent and return within two seconds. The runner knows the reason. */
  readonly signal: AbortSignal;
}

export type Outcome =
  /** `isPlan`: the text is a plan, and the work waits for its approval. */
  | { type: "finished"; text: string; isPlan?: boolean }
  /** `text` is its account of how far it got, if it gave one. */
  | { type: "failed"; failure: Failure; text?: string; wasPlanning?: boolean }
  /** `job.resume` names a conversation that the agent cannot continue. Nothing was done. */
  | { type: "conversation-lost" };

export interface FoundConversation {
  id: string;
  title: string;
  updatedAt: string;
  /** Whether a process of the agent still has it open. */
  live: boolean;
  /** Whether its transcript breaks off in the middle of an entry. */
  damaged: boolean;
}

export interface Agent {
  readonly id: string;
  readonly displayName: string;
  readonly kind: "native" | "acp" | "command" | "builtin";
  readonly guard: Guard;
  /** The release line that the tests drive, such as "2.1". */
  readonly tested?: string;
  /** The oldest version that is known to work, where that line is a long one. */
  readonly oldest?: string;
  /** Where its release notes are published. */
  readonly feed?: string;
  readonly can: Capabilities;
  /** For one that runs its own commands where Baton cannot confine them one by one. */
  processSandbox?(env: Environment): ProcessSandbox;
  /** What must be installed or set before it can run, if anything. It starts no program, so it is quick. */
  whyUnavailable(env: Environment, model?: string): string | undefined;
  billing(env: Environment, model?: string): Billing;
  /** The full name for one that a person has typed. Throws if the agent could not use it. */
  resolveModel?(name: string, env: Environment): Promise<string>;
  /** Runs the program to learn its version and whether it is signed in. */
  detect(env: Environment): Promise<Availability>;
  /** Loads the code that `run` needs. It is called while the sandbox is being tried, which is time spent waiting. */
  preload?(): Promise<unknown>;
  run(job: Job, host: Host): Promise<Outcome>;
  /** The command that opens its own interface on a conversation. */
  openCommand?(conversation: string): string[];
  /** The conversations that it has on this machine which began in or below `folder`. */
  conversationsIn?(folder: string, env: Environment): Promise<FoundConversation[]>;
}

export const isConfinable = ({ can, processSandbox }: Agent): boolean => can.sandbox || processSandbox !== undefined;
