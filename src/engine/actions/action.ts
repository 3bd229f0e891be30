import type { z } from "zod/mini";
import type { Caller } from "../../core/events.js";
import type { TaskView } from "../../core/view.js";
import type { CommandContext } from "../worker/task-lock.js";

export interface ActionContext extends CommandContext {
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
  run(input: z.output<Schema>, context: ActionContext): Result | Promise<Result>;
}

export const ANYONE: readonly Caller[] = ["local", "remote", "agent"];
export const PEOPLE: readonly Caller[] = ["local", "remote"];
export const LOCAL_ONLY: readonly Caller[] = ["local"];

/** The folder that a relative path, or "the changes here", refers to. */
export const actualFolder = ({ cwd, worktreeCwd }: ActionContext): string => worktreeCwd ?? cwd;

export function defineAction<Schema extends z.ZodMiniType, Result>(
  action: Action<Schema, Result>,
): Action<Schema, Result> {
  return action;
}
