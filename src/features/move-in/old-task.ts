import * as z from "zod/mini";
import type { Failure } from "../../core/failure.js";

export interface OldMessage {
  /** `tool` is a call or its output. */
  role: "user" | "assistant" | "tool";
  text: string;
}

export interface OldRun {
  agent: string;
  model?: string;
  startedAt?: number;
  endedAt?: number;
  brief?: string;
  result?: string;
  failure?: Failure;
  changedFiles?: string[];
}

/** A session, plan or task of another tool, in terms that belong to neither tool. */
export interface OldTask {
  /** The file or folder that it came from, as in .nex/sessions/login.json. */
  source: string;
  /** The name under which the first release of Baton recorded its import, if that is another. */
  formerSource?: string;
  kind: "chat" | "plan" | "task";
  title?: string;
  request: string;
  createdAt?: number;
  conversation?: OldMessage[];
  plan?: string;
  notes?: string[];
  runs?: OldRun[];
  /** A question that is still unanswered. */
  question?: string;
  failure?: Failure;
  isClosed?: boolean;
}

/** Both tools write null, or nothing, for what they do not know. */
export const maybe = <Schema extends z.ZodMiniType>(schema: Schema) =>
  z.pipe(
    z.nullish(schema),
    z.transform((value) => value ?? undefined),
  );

export const maybeText = maybe(z.string());

export const maybeTime = z.pipe(
  z.nullish(z.union([z.string(), z.number()])),
  z.transform((value) => new Date(value ?? Number.NaN).getTime() || undefined),
);
