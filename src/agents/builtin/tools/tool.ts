import { resolve } from "node:path";
import type { ProjectInstructions } from "../../../config/instructions.js";
import type { Settings } from "../../../config/settings.js";
import { type Host, type Job, startFolder } from "../../../core/agent.js";
import type { Operation } from "../../../core/operation.js";
import { isCredentialPath } from "../../../core/secrets.js";
import { expandHome, isInside } from "../../../system/paths.js";
import { inSandboxTemp } from "../../../system/sandbox/temp.js";

export interface SubagentTask {
  task: string;
  kind?: "reading" | "editing" | "building";
  model?: string;
}

/** What a tool has to work with. */
export interface ToolContext {
  instructions: ProjectInstructions;
  job: Job;
  host: Host;
  settings: Settings;
  subagent?: string;
  /** The sub-agent that is writing each file. */
  locks: Map<string, string>;
  /** The longest result that suits the model's window. */
  resultChars(): number;
  delegate(subtask: SubagentTask): Promise<string>;
}

/** What a call would do, and then the doing. Nothing may happen before `run`, which follows the gate's yes. */
export interface Plan {
  operations: Operation[];
  /** See `ToolCall`. */
  title?: string;
  /** Counts what the output holds, as in "3 files". */
  found?(output: string): string;
  /** `command` is the line that the gate gave. `pass` puts further operations to it, and throws on a no. */
  run(
    command: string | undefined,
    pass: (operations: Operation[]) => Promise<string | undefined>,
    onOutput: (tail: string) => void,
  ): Promise<string> | string;
}

/** The hint is for the model alone. In the transcript it would hide the error itself. */
export class ToolFailure extends Error {
  constructor(
    message: string,
    readonly hint: string | undefined,
  ) {
    super(message);
  }
}

export interface Tool<Input = never> {
  name: string;
  description: string;
  parameters: Schema;
  readOnly?: boolean;
  /** Withheld from sub-agents. */
  mainOnly?: boolean;
  /** Throws what the model should be told if the call cannot work. */
  plan(input: Input, context: ToolContext): Plan | Promise<Plan>;
}

/** The part of JSON Schema that describes a tool's arguments. */
export interface Schema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  enum?: unknown[];
}

export const text = (description?: string): Schema => ({ type: "string", description });
export const integer = (description?: string): Schema => ({ type: "integer", description });
export const flag = (description?: string): Schema => ({ type: "boolean", description });
export const list = (items: Schema): Schema => ({ type: "array", items });

export function fields(required: Record<string, Schema>, optional: Record<string, Schema> = {}): Schema {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}

export function locate(path: string | undefined, { job }: ToolContext): string {
  const expanded = expandHome(path ?? ".", job.env.HOME);
  return inSandboxTemp(resolve(startFolder(job), expanded), job.sandbox?.temp);
}

export function isOffLimits(path: string, { job }: ToolContext): boolean {
  return isCredentialPath(path) || (job.unreadable ?? []).some((hidden) => isInside(path, hidden));
}
