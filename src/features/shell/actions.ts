import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import * as z from "zod/mini";
import type { Environment } from "../../core/agent.js";
import { Refusal, UsageError } from "../../core/errors.js";
import { RunFailure } from "../../core/failure.js";
import { activeRun, type Task, workingFolder } from "../../core/task.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { taskId } from "../../engine/actions/fields.js";
import { number, string } from "../../engine/actions/outputs.js";
import { startQueuedWork } from "../../engine/actions/task-queries.js";
import type { App } from "../../engine/app.js";
import { taskVariables } from "../../engine/checks/project-command.js";
import { atTerminal, joinedPath, taskEnvironment } from "../../engine/environment/task-environment.js";
import { setUpWorktree } from "../../engine/files/setup.js";
import { ensureFiles, hasFiles } from "../../engine/files/snapshots.js";
import { withRecovery } from "../../engine/worker/recovery.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { withTaskLock } from "../../engine/worker/task-lock.js";
import { runInForeground } from "../../system/foreground.js";
import { forgetShown } from "../accept/shown-tree.js";

/** Another process took the task between the look and the claim. */
class Overtaken extends Error {}

function refuseIfEnded({ id, ending }: Task): void {
  if (ending)
    throw new Refusal(`Task ${id} was ${ending.how}, so it has no workspace. For its change: baton diff ${id}`);
}

const isPrepared = ({ workspace, runs }: Task): boolean =>
  existsSync(workspace.path) && (workspace.kind !== "worktree" || runs.some(({ before }) => before));

async function makeReady(ctx: StepContext, warn: ActionContext["warn"]): Promise<void> {
  const task = ctx.journal.task();
  const isNew = !hasFiles(task);
  await ensureFiles(ctx.journal);
  if (!isNew) return;
  try {
    await setUpWorktree(ctx, ctx.configuration().settings);
  } catch (error) {
    // The person may be coming in to find out why it fails.
    if (!(error instanceof RunFailure) || error.failure.kind !== "setup") throw error;
    warn(error.message);
  }
}

/** Returns once the task's files are there. It holds no claim by then, so a visit keeps nobody waiting. */
export async function prepareForShell(context: ActionContext, id: number): Promise<Task> {
  const { app, signal, warn } = context;
  const { db, tasks, claims } = app.store;
  let hasWarned = false;
  function look(): "free" | "in use" | undefined {
    const task = tasks.get(id);
    refuseIfEnded(task);
    if (claims.isFree(id)) return "free";
    if (isPrepared(task)) return "in use";
    if (task.requests.length > 0 && !hasWarned) {
      warn(`Its workspace is not ready until you answer its request. See: baton open ${id}`);
      hasWarned = true;
    }
    return undefined;
  }
  function require(task: Task): void {
    refuseIfEnded(task);
    if (!claims.isFree(id)) throw new Overtaken();
  }

  for (;;) {
    if ((look() ?? (await withRecovery(app, () => db.changes.until(look, signal)))) === "in use") break;
    try {
      await withTaskLock(context, { task: id, purpose: "attach", require }, (ctx) => makeReady(ctx, warn));
      break;
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
  }
  return tasks.get(id);
}

/** It lacks the mark of a run, so a `baton` started with it is still the person. */
export function shellEnvironment(app: App, task: Task): Environment {
  const env = taskEnvironment(app, task.id);
  return atTerminal({ ...env, ...taskVariables(env, task.workspace, task.folder) }, app.env);
}

export async function enterWorkspace(context: ActionContext, id: number): Promise<Task> {
  const task = await prepareForShell(context, id);
  forgetShown(context.app, task);
  // A run may have deleted the subfolder.
  mkdirSync(workingFolder(task), { recursive: true });
  // The task could not start while its files were being made, and a visit may last hours.
  startQueuedWork(context);
  return task;
}

/** As a shell reports them. */
const START_FAILURES: Record<string, { exitCode: number; cause: string }> = {
  ENOENT: { exitCode: 127, cause: "was not found in the task's folder or on its PATH" },
  EACCES: { exitCode: 126, cause: "is not executable" },
};

const visited = z.object({ task: number, path: string, exitCode: number });
const visit = z.object({ task: taskId, outputToStderr: z.optional(z.boolean()) });

async function runThere(
  context: ActionContext,
  { task: id, outputToStderr }: z.output<typeof visit>,
  argvFor: (folder: string) => string[],
  { withCallersPath = false } = {},
): Promise<z.output<typeof visited>> {
  const task = await enterWorkspace(context, id);
  if (activeRun(task)) context.warn(`An agent is at work in these files. To stop it: baton stop ${id}`);
  const path = workingFolder(task);
  const own = shellEnvironment(context.app, task);
  const env = withCallersPath ? { ...own, ...joinedPath(own, context.app.env) } : own;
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
  name: "path",
  summary: "Print a task's folder, creating it if it is missing",
  input: z.object({ task: taskId }),
  output: z.object({ task: number, path: string }),
  access: LOCAL_ONLY,
  command: { usage: "path <task>", help: { group: "Work in a task's folder", example: 'cd "$(baton path 4)"' } },
  needsOwnProcess: true,
  run: async ({ task }, context) => ({ task, path: workingFolder(await enterWorkspace(context, task)) }),
  text: ({ path }) => path,
});

export const shell = defineAction({
  name: "shell",
  summary: "Open your shell in a task's folder, with its environment",
  input: visit,
  output: visited,
  access: LOCAL_ONLY,
  command: { usage: "shell <task>", help: { group: "Work in a task's folder", example: "baton shell 4" } },
  needsOwnProcess: true,
  run: (input, context) => runThere(context, input, () => [context.app.env.SHELL || "/bin/sh"]),
});

export const exec = defineAction({
  name: "exec",
  summary: "Run a command in a task's folder, and exit with its code",
  input: z.extend(visit, { command: z.array(z.string()).check(z.refine(([program]) => Boolean(program), "is empty")) }),
  output: visited,
  access: LOCAL_ONLY,
  command: {
    usage: "exec <task> <command...>",
    help: { group: "Work in a task's folder", example: "baton exec 4 -- npm test" },
  },
  needsOwnProcess: true,
  run: (input, context) => runThere(context, input, () => input.command),
});

export const edit = defineAction({
  name: "edit",
  summary: "Open a task's folder in your editor",
  /** `file` is opened in place of the folder. It is relative to the repository's root. */
  input: z.extend(visit, { file: z.optional(z.string()) }),
  output: visited,
  access: LOCAL_ONLY,
  command: { usage: "edit <task>", help: { group: "Work in a task's folder", example: "baton edit 4" } },
  needsOwnProcess: true,
  run(input, context) {
    const { VISUAL, EDITOR, PATH } = context.app.env;
    const editor = VISUAL || EDITOR || (which.sync("code", { path: PATH, nothrow: true }) && "code");
    if (!editor)
      throw new UsageError(`No editor is set. Set $VISUAL or $EDITOR, or open this: baton path ${input.task}`);
    const file = input.file && join(context.app.store.tasks.get(input.task).workspace.path, input.file);
    const argvFor = (folder: string): string[] => ["/bin/sh", "-c", `${editor} "$1"`, "sh", file || folder];
    return runThere(context, input, argvFor, { withCallersPath: true });
  },
});
