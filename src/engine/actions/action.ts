import type { z } from "zod/mini";
import type { TaskView } from "../../core/view.js";
import type { Paint } from "../../text/format.js";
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
  /** Hears the end of what a command that the action runs has printed so far. */
  onOutput?(tail: string): void;
  /** Called as soon as a task that this process hosts exists. */
  onHosting?(task: TaskView): void;
}

/** `mcp` is an agent that the person has given `baton mcp`. `run` is anything that one of Baton's own runs started. */
export type Audience = "local" | "remote" | "mcp" | "run";

export const ANYONE: readonly Audience[] = ["local", "remote", "mcp", "run"];
export const PEOPLE_AND_MCP: readonly Audience[] = ["local", "remote", "mcp"];
export const PEOPLE: readonly Audience[] = ["local", "remote"];
export const LOCAL_ONLY: readonly Audience[] = ["local"];

/** The headings of `baton help --all`, in order. */
export const COMMAND_GROUPS = [
  "Start work",
  "Screens",
  "Second opinions",
  "Look",
  "Answer and direct",
  "Guard",
  "Work in a task's folder",
  "Files",
  "Finish",
  "This repository",
  "Many repositories",
  "Other tools and machines",
  "Set up",
] as const;

export interface Flag {
  /** As in "-m, --message <text>". A placeholder with a comma takes a list. */
  spec: string;
  help: string;
  /** The input field that it fills. By default its own name, in camel case. */
  field?: string;
  /** What a flag with no placeholder puts there. By default true. */
  value?: unknown;
}

/** How an action is typed. Its flags are the input fields that were marked with `flag()`. */
export interface CommandShape {
  /**
   * The command, then input fields as <required>, [optional], [many...] or <text|->, where - reads stdin. Actions
   * can share a command if a word or a flag tells them apart, as in "repo add [path]" and "pair --off".
   */
  usage: string | string[];
  /** Of the actions that share a command, the main one gives these three. */
  help?: { group: (typeof COMMAND_GROUPS)[number]; example: string; summary?: string };
  aliases?: string[];
  /** The input that a word of the usage stands for. */
  verbs?: Record<string, object>;
  /** Further flags: shorthands, and those that only a surface reads. */
  flags?: Flag[];
  /** Its names as a slash command, where `task` is the current task, flags come first, and the rest is text. */
  slash?: string[];
  /** It sets a task going, so it takes --wait. */
  startsTask?: boolean;
  /** Ctrl+C aborts the context's signal, where it would have ended the process. */
  interruptible?: boolean;
}

export interface Action<
  Name extends string = string,
  Input extends z.ZodMiniType = z.ZodMiniType,
  Output extends z.ZodMiniType = z.ZodMiniType,
> {
  name: Name;
  summary: string;
  input: Input;
  output: Output;
  /** Who may call it. Whatever this says, `checkAccess` limits what others than the local user may ask for. */
  access: readonly Audience[];
  /** Names what in this input is beyond a caller other than the local user, if anything. */
  restrict?(input: z.output<Input>, audience: Exclude<Audience, "local">): string | undefined;
  command?: CommandShape;
  /** Its name as a tool of `baton mcp`. */
  tool?: string;
  /** It changes nothing, and its result is something to read. */
  readOnly?: boolean;
  /** It needs a terminal or a process of its own, so the hub does not serve it. */
  needsOwnProcess?: boolean;
  /** It makes no sense in the hub's own folder, so an API call must name a repository. */
  needsRepository?: boolean;
  /** It examines or mends the store, so it runs even when that cannot be opened. */
  runsWithoutStore?: boolean;
  /** Its result is useless unless exact, so secrets stay in it. */
  unredacted?: boolean;
  run(input: z.output<Input>, context: ActionContext): Awaitable<NoInfer<z.output<Output>>>;
  /** The result for a person. Without it, a task is shown as its status and anything else as JSON. */
  text?(result: NoInfer<z.output<Output>>, paint: Paint, input: Partial<z.input<Input>>): string;
  /** Whether the command is to exit with a failure although it has a result. */
  failed?(result: NoInfer<z.output<Output>>): boolean;
}

type Awaitable<T> = T | Promise<T>;

/** The folder that a relative path, or "the changes here", refers to. */
export const actualFolder = ({ cwd, worktreeCwd }: ActionContext): string => worktreeCwd ?? cwd;

export function defineAction<const Name extends string, Input extends z.ZodMiniType, Output extends z.ZodMiniType>(
  action: Action<Name, Input, Output>,
): Action<Name, Input, Output> {
  return action;
}
