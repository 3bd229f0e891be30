import { mkdirSync } from "node:fs";
import which from "which";
import * as z from "zod/mini";
import type { Environment } from "../domain/agent.js";
import { UsageError } from "../domain/errors.js";
import { activeRun, type Task, workingFolder } from "../domain/task.js";
import { taskEnvironment } from "../runner/environment.js";
import type { Baton } from "../runner/installation.js";
import { forgetShown } from "../runner/shown.js";
import { atTerminal, joinedPath } from "../runner/variables.js";
import { readyForVisit } from "../runner/way-in.js";
import { runInForeground } from "../system/foreground.js";
import { workspaceVariables } from "../workspace/dependencies/environment.js";
import { AT_THE_DESK, type Context, defineAction } from "./action.js";
import { taskId } from "./fields.js";
import { startQueuedWork } from "./inbox.js";

/** As a shell reports them. */
const START_FAILURES: Record<string, { exitCode: number; cause: string }> = {
  ENOENT: { exitCode: 127, cause: "was not found in the task's folder or on its PATH" },
  EACCES: { exitCode: 126, cause: "is not executable" },
};

const visit = z.object({ task: taskId, outputToStderr: z.optional(z.boolean()) });

/** It lacks the mark of a run, so a `baton` started with it is still the person. */
export function visitorEnvironment(baton: Baton, task: Task): Environment {
  const env = taskEnvironment(baton, task.id);
  return atTerminal({ ...env, ...workspaceVariables(env, task.workspace, task.folder) }, baton.env);
}

async function enter(context: Context, id: number): Promise<Task> {
  const task = await readyForVisit(context, id, context.warn);
  forgetShown(context.baton, task);
  // A run may have deleted the subfolder.
  mkdirSync(workingFolder(task), { recursive: true });
  // The task could not start while its files were being made, and a visit may last hours.
  startQueuedWork(context);
  return task;
}

async function runThere(
  context: Context,
  { task: id, outputToStderr }: z.output<typeof visit>,
  argvFor: (folder: string) => string[],
  { withCallersPath = false } = {},
): Promise<{ task: number; path: string; exitCode: number }> {
  const task = await enter(context, id);
  if (activeRun(task)) context.warn(`An agent is at work in these files. To stop it: baton stop ${id}`);
  const [path, own] = [workingFolder(task), visitorEnvironment(context.baton, task)];
  const env = withCallersPath ? { ...own, ...joinedPath(own, context.baton.env) } : own;
  const argv = argvFor(path);
  const exitCode = await runInForeground(argv, { cwd: path, env, outputToStderr }).catch((error) => {
    const failure = START_FAILURES[error.code];
    if (!failure) throw error;
    context.warn(`${argv[0]} ${failure.cause}.`);
    return failure.exitCode;
  });
  return { task: id, path, exitCode };
}

export const path = defineAction({
  summary: "The folder that a task works in, made ready if need be",
  input: z.object({ task: taskId }),
  callers: AT_THE_DESK,
  run: async ({ task }, context) => ({ task, path: workingFolder(await enter(context, task)) }),
});

export const shell = defineAction({
  summary: "Open the person's shell in a task's folder, with its environment",
  input: visit,
  callers: AT_THE_DESK,
  run: (input, context) => runThere(context, input, () => [context.baton.env.SHELL || "/bin/sh"]),
});

export const exec = defineAction({
  summary: "Run one command in a task's folder, with its environment",
  input: z.extend(visit, { command: z.array(z.string()).check(z.refine(([program]) => Boolean(program), "is empty")) }),
  callers: AT_THE_DESK,
  run: (input, context) => runThere(context, input, () => input.command),
});

export const edit = defineAction({
  summary: "Open a task's folder in the person's editor",
  input: visit,
  callers: AT_THE_DESK,
  run(input, context) {
    const { VISUAL, EDITOR, PATH } = context.baton.env;
    const editor = VISUAL || EDITOR || (which.sync("code", { path: PATH, nothrow: true }) && "code");
    if (!editor)
      throw new UsageError(`No editor is set. Set $VISUAL or $EDITOR, or open this: baton path ${input.task}`);
    const argvFor = (folder: string): string[] => ["/bin/sh", "-c", `${editor} "$1"`, "sh", folder];
    return runThere(context, input, argvFor, { withCallersPath: true });
  },
});
