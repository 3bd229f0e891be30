import * as z from "zod/mini";
import { UsageError } from "../../../core/errors.js";
import { RunFailure } from "../../../core/failure.js";
import { type ActionContext, defineAction, LOCAL_ONLY, PEOPLE_AND_MCP } from "../../../engine/actions/action.js";
import { taskView } from "../../../engine/actions/outputs.js";
import { currentView } from "../../../engine/actions/task-queries.js";
import type { Claim } from "../../../store/claims.js";
import { type Created, createTask } from "../create.js";
import { isPullRequest, type NewTaskInput, newTaskInput, resolveOptions, restrictOptions } from "../new-task.js";

async function create(input: NewTaskInput, context: ActionContext, foreground: boolean): Promise<Created> {
  const options = { ...(await resolveOptions(input, context)), foreground };
  const { from } = input;
  if (from && isPullRequest(from)) {
    const { startFromPullRequest } = await import("../../pull-requests/existing.js");
    return startFromPullRequest(context, from, options, input.request);
  }
  const issue = from ? await (await import("../../packs/actions.js")).issueAt(from, context) : undefined;
  const request = input.request ?? (issue && `Resolve the issue ${issue.reference}.`);
  if (!request) throw new UsageError("The request is missing. Say what you want done, or name an issue with --from.");
  const created = await createTask(context, { ...options, text: request, title: issue?.title, issue });
  for (const problem of created.configuration.problems) context.warn(problem);
  return created;
}

export const start = defineAction({
  name: "new",
  summary: "Start a task in the background, in its own worktree",
  input: newTaskInput,
  output: taskView,
  access: PEOPLE_AND_MCP,
  command: {
    usage: "new [request|-]",
    help: { group: "Start work", example: 'baton new "fix the retry bug" --check "npm test"' },
    startsTask: true,
  },
  restrict: restrictOptions,
  tool: "create_task",
  needsRepository: true,
  run: async (input, context) => currentView(context, (await create(input, context, false)).task.id),
});

export const run = defineAction({
  name: "run",
  summary: "Run a task in the foreground, in this checkout",
  input: z.extend(z.omit(newTaskInput, { land: true, split: true, pr: true, draft: true, after: true, on: true }), {
    attended: z._default(z.boolean(), false),
  }),
  output: taskView,
  access: LOCAL_ONLY,
  command: {
    usage: "run [request|-]",
    help: { group: "Start work", example: 'baton run "explain why the build is slow" --mode observe' },
    startsTask: true,
    interruptible: true,
  },
  needsOwnProcess: true,
  async run(input, context) {
    const [{ work }, { RELEASED }] = await Promise.all([
      import("../../../engine/worker/worker.js"),
      import("../../../engine/run/limits.js"),
    ]);
    const { app } = context;
    if (context.worktreeCwd) context.warn(`This runs in ${context.cwd}, not in the task's worktree that you are in.`);
    if (input.base) throw new UsageError("A run works on the files as they are here. To use --base, use: baton new");
    const { task, claim } = await create({ ...input, inPlace: true }, context, true);
    context.onHosting?.(currentView(context, task.id));

    // With nobody here to answer, the process must return. The request outlives it.
    const release = new AbortController();
    const stopWatching = app.store.db.changes.listen(() => {
      if (!input.attended && app.store.tasks.get(task.id).requests.length > 0) release.abort(new RunFailure(RELEASED));
    });
    await work(app, claim as Claim, AbortSignal.any([context.signal, release.signal])).finally(stopWatching);
    return currentView(context, task.id);
  },
});
