import { resolve } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { TASK_STATES, type Task } from "../../core/task.js";
import type { ActionContext, Audience } from "../../engine/actions/action.js";
import {
  base,
  checks,
  choices,
  flag,
  node,
  optionalText,
  taskId,
  taskIds,
  text,
  textList,
  toggle,
} from "../../engine/actions/fields.js";
import {
  boolean,
  choiceRequest,
  describeFlowOutput,
  number,
  numberOrNull,
  string,
} from "../../engine/actions/outputs.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { commandRun } from "../chat/fields.js";
import { openingAfter, type Wanted } from "../order/create.js";
import { changePublishing } from "../pull-requests/flow.js";
import { changeAutoLand } from "../queue/flow.js";
import { type Created, type NewTask, prepareTask } from "./create.js";

describeFlowOutput(() => ({
  summary: {
    waitingFor: z.array(number),
    on: numberOrNull,
    conflictsWith: z.array(number),
    conflictsWithBranch: boolean,
    subtasks: z.array(
      z.object({ id: number, title: string, state: z.enum(TASK_STATES), isHeld: boolean, hasLanded: boolean }),
    ),
    schedule: numberOrNull,
  },
  requests: { dependency: choiceRequest },
}));

/** The options that `new`, `batch` and `schedule add` share. */
export const taskOptions = z.object({
  ...choices,
  checks,
  attachments: flag("--attach <file>", "a file or image for the agent (repeatable)", textList),
  spec: flag("--spec", "draft a spec first, and wait for your approval", toggle),
  split: flag("--split", "draft a spec that lists subtasks; approving it creates them", toggle),
  review: flag("--review <agent>", "have this agent review the change once its checks pass", optionalText),
  land: flag("--land", "accept it automatically if its checks pass and nothing needs review", toggle),
  pr: flag("--pr", "open a pull request as soon as the checks pass", toggle),
  draft: flag("--draft", "with --pr, open it as a draft", toggle),
  node,
  base,
  inPlace: flag("--in-place", "work in this checkout, not in a worktree", toggle),
});
export type TaskOptions = z.output<typeof taskOptions>;

export const orderOptions = {
  after: flag("--after <id>", "start when this task has landed (repeatable)", z.optional(taskIds)),
  on: flag("--on <id>", "stack it on this task: start from its result, and land after it", z.optional(taskId)),
};

export const newTaskInput = z.extend(taskOptions, {
  request: z.optional(text),
  from: flag("--from <issue>", "start from jira:KEY-1 or github:12, or go on with pr:12", optionalText),
  ...orderOptions,
  chat: toggle,
  /** What the person ran from the chat before its first message. */
  commandsRun: z.optional(z.array(commandRun)),
});
export type NewTaskInput = z.output<typeof newTaskInput>;

export const isPullRequest = (from = ""): boolean => /^\s*([pm]r:|https?:)/i.test(from);

export function restrictOptions({ land, pr, from }: Partial<NewTaskInput>, audience: Audience): string | undefined {
  if (land) return "Landing with nobody asked (--land)";
  return audience === "mcp" && (pr || isPullRequest(from)) ? "Pushing to a pull request" : undefined;
}

function refuseMixture(input: Partial<NewTaskInput>): void {
  const given: Record<string, unknown> = {
    ...input,
    "in-place": input.inPlace,
    after: input.after?.length,
    "from pr:N": isPullRequest(input.from),
  };
  const exclusive = {
    land: ["pr", "in-place", "from pr:N"],
    on: ["base", "in-place", "from pr:N", "split"],
    split: ["in-place", "from pr:N"],
    after: ["from pr:N"],
  };
  for (const [name, others] of Object.entries(exclusive)) {
    const other = given[name] && others.find((it) => given[it]);
    if (other) throw new UsageError(`--${name} can't be used with --${other}. Leave one out.`);
  }
  if (input.draft && !input.pr) throw new UsageError("--draft goes with --pr.");
}

/** Checks the options, and turns them into what `createTask` takes. It asks the nodes and the forge, where they are named. */
export async function resolveOptions(
  input: TaskOptions & Partial<NewTaskInput>,
  context: ActionContext,
): Promise<Omit<NewTask, "text">> {
  const { app, cwd, configFile, worktreeCwd } = context;
  const { pr, draft, land, split, after = [], on } = input;
  refuseMixture(input);
  if (pr && !isPullRequest(input.from))
    await (await import("../pull-requests/destination.js")).requireDestination(context, input);
  const node = input.node === "local" ? undefined : input.node;
  const wanted = input.agent ?? (/^[\w-]+:/.test(input.model ?? "") ? "builtin" : undefined);
  const [seat] = node ? await (await import("../nodes/actions.js")).confirmOnNodes(context, node, [wanted]) : [];
  function events({ workspace }: Task): TaskEvent[] {
    if ((land || split) && (workspace.kind !== "worktree" || !workspace.target))
      throw new UsageError(
        `--${land ? "land" : "split"} needs a branch to land on, in a git repository with a commit.`,
      );
    const ran = (input.commandsRun ?? []).map((run): TaskEvent => ({ type: "command.ran", ...run }));
    return [
      ...ran,
      ...(pr ? [changePublishing({ whenChecked: true, draft })] : []),
      ...(land ? [changeAutoLand({})] : []),
    ];
  }
  return {
    ...input,
    cwd,
    configFile,
    node,
    events,
    agent: seat?.agent ?? input.agent,
    attachments: input.attachments.map((path) => resolve(worktreeCwd ?? cwd, path)),
    ...(split && { kind: "split", spec: true }),
    order: (task, first) => openingAfter(app.store, task, first, { after, on }),
  };
}

/** Prepares a task that has further first events, and that also waits for the tasks that `after` gives as it is made. */
export function prepareOneOfMany(
  context: CommandContext,
  options: NewTask,
  own: { events(task: Task): TaskEvent[]; after?(): number[] } & Omit<Wanted, "after">,
): Promise<() => Created> {
  return prepareTask(context, {
    ...options,
    events: (task) => [...(options.events?.(task) ?? []), ...own.events(task)],
    order: (task, first) => openingAfter(context.app.store, task, first, { ...own, after: own.after?.() ?? [] }),
  });
}
