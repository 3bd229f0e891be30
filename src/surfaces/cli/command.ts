import type { TaskState } from "../../core/task.js";
import type { ActionName } from "../../features/registry.js";
import type { Form, GivenFlags, Input, Typeable } from "../usage.js";
import type { Session } from "./session.js";

export const EXIT = { success: 0, failed: 1, usage: 2, needsYou: 3, timedOut: 4 } as const;

/** How `wait`, `run` and `--wait` report a task. */
export const EXIT_FOR_STATE: Record<TaskState, number> = {
  ready: EXIT.success,
  in_review: EXIT.success,
  done: EXIT.success,
  failed: EXIT.failed,
  needs_you: EXIT.needsYou,
  queued: EXIT.timedOut,
  working: EXIT.timedOut,
};

export interface Invocation {
  form: Form;
  /** The arguments as they were typed, with an implied id filled in. */
  args: string[];
  flags: GivenFlags;
}

/** Runs a command. It may return an exit code. */
export type Handler = (
  session: Session,
  input: Input,
  invocation: Invocation,
) => Promise<number | undefined> | Promise<void>;

/** For the actions whose command does more than call them and print the result: it asks, streams or opens an editor. */
export type Handlers = Partial<Record<ActionName, Handler>>;

/** A command that is no action, such as a screen or a server. */
export type SurfaceCommand = Typeable & { run: Handler };
