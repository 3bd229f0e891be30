import type { z } from "zod/mini";
import type { Caller } from "../domain/events.js";
import type { TaskView } from "../domain/view.js";
import type { Command } from "../runner/exclusive.js";

export interface Context extends Command {
  /** Where the person is: it picks the repository. */
  cwd: string;
  /** Where they really are, if that is in a task's worktree. `cwd` is then the same place in its repository. */
  worktreeCwd?: string;
  configFile?: string;
  /** Something worth telling the person that is not the action's result. */
  warn(text: string): void;
  /** Takes a change as a patch for `git apply`, of any size. The result's `diff` is then empty. */
  writePatch?(patch: AsyncIterable<Buffer>): Promise<void>;
  /** Called as soon as a task that this process hosts exists. */
  onHosting?(task: TaskView): void;
}

export interface Action<Schema extends z.ZodMiniType = z.ZodMiniType, Result = unknown> {
  summary: string;
  input: Schema;
  callers: readonly Caller[];
  /** Its result is useless unless exact, so secrets stay in it. */
  unredacted?: boolean;
  run(input: z.output<Schema>, context: Context): Result | Promise<Result>;
}

export const ANYONE: readonly Caller[] = ["local", "remote", "agent"];
export const PEOPLE: readonly Caller[] = ["local", "remote"];
export const AT_THE_DESK: readonly Caller[] = ["local"];

/** The folder that a relative path, or "the changes here", refers to. */
export const actualFolder = ({ cwd, worktreeCwd }: Context): string => worktreeCwd ?? cwd;

export function defineAction<Schema extends z.ZodMiniType, Result>(
  action: Action<Schema, Result>,
): Action<Schema, Result> {
  return action;
}
