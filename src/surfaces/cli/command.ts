import type { Command } from "commander";
import type { TaskState } from "../../core/task.js";
import type { Session } from "./session.js";

export const EXIT = { success: 0, failed: 1, usage: 2, needsYou: 3, timedOut: 4 } as const;

/** How `wait`, `run` and `--wait` report a task. */
export const EXIT_FOR_STATE: Record<TaskState, number> = {
  ready: EXIT.success,
  done: EXIT.success,
  failed: EXIT.failed,
  needs_you: EXIT.needsYou,
  queued: EXIT.timedOut,
  working: EXIT.timedOut,
};

export type Options = Record<string, string | string[] | boolean | undefined>;

/** Flags as commander spells them, their help, and whether they may be repeated. */
export type OptionSpec = [flags: string, help: string, repeatable?: "repeatable"];

export interface CliCommand {
  /** The name and its arguments, as commander spells them. */
  usage: string;
  alias?: string;
  summary: string;
  example: string;
  options?: OptionSpec[];
  /** It examines or mends the store, so it runs even when that cannot be opened. */
  runsWithoutStore?: boolean;
  /** May return an exit code. */
  run(
    session: Session,
    args: (string | undefined)[],
    options: Options,
    program: Command,
  ): Promise<number | undefined> | Promise<void>;
}
