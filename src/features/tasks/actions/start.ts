import { resolve } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../../../core/errors.js";
import { RunFailure } from "../../../core/failure.js";
import { type ActionContext, defineAction, LOCAL_ONLY, PEOPLE_AND_MCP } from "../../../engine/actions/action.js";
import {
  base,
  checks,
  choices,
  flag,
  node,
  optionalText,
  text,
  textList,
  toggle,
} from "../../../engine/actions/fields.js";
import { taskView } from "../../../engine/actions/outputs.js";
import { currentView } from "../../../engine/actions/task-queries.js";
import type { Claim } from "../../../store/claims.js";
import { type Created, createTask } from "../create.js";

const newTaskInput = z.object({
  request: z.optional(text),
  ...choices,
  checks,
  attachments: flag("--attach <file>", "a file or image for the agent (repeatable)", textList),
  from: flag("--from <issue>", "start from jira:KEY-1 or github:12, or go on with pr:12", optionalText),
  pr: flag("--pr", "open a pull request as soon as the checks pass", toggle),
  draft: flag("--draft", "with --pr, open it as a draft", toggle),
  spec: flag("--spec", "draft a spec first, and wait for your approval", toggle),
  review: flag("--review <agent>", "have this agent review the change once its checks pass", optionalText),
  node,
  base,
  inPlace: flag("--in-place", "work in this checkout, not in a worktree", toggle),
  chat: toggle,
});

const isPullRequest = (from = ""): boolean => /^\s*([pm]r:|https?:)/i.test(from);

async function create(
  input: z.output<typeof newTaskInput>,
  context: ActionContext,
  foreground: boolean,
): Promise<Created> {
  const { cwd, configFile } = context;
  const pullRequest = isPullRequest(input.from) ? input.from : undefined;
  if (input.draft && !input.pr) throw new UsageError("--draft goes with --pr.");
  const issue =
    input.from && !pullRequest
      ? await (await import("../../packs/actions.js")).issueAt(input.from, context)
      : undefined;
  const request = input.request ?? (issue && `Resolve the issue ${issue.reference}.`);
  if (!request && !pullRequest)
    throw new UsageError("The request is missing. Say what you want done, or name an issue with --from.");
  const node = input.node === "local" ? undefined : input.node;
  const wanted = input.agent ?? (/^[\w-]+:/.test(input.model ?? "") ? "builtin" : undefined);
  const [seat] = node ? await (await import("../../nodes/actions.js")).confirmOnNodes(context, node, [wanted]) : [];
  const options = {
    ...input,
    attachments: input.attachments.map((path) => (context.worktreeCwd ? resolve(context.worktreeCwd, path) : path)),
    node,
    agent: seat?.agent ?? input.agent,
    text: request ?? "",
    title: issue?.title,
    issue,
    cwd,
    configFile,
    foreground,
  };
  const pullRequests = pullRequest || input.pr ? await import("../../pull-requests/start.js") : undefined;
  const created =
    (await (pullRequest
      ? pullRequests?.startFromPullRequest(context, pullRequest, options, request)
      : pullRequests?.startForPullRequest(context, options, input.draft))) ?? (await createTask(context, options));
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
  restrict: ({ pr, from }, audience) =>
    audience === "mcp" && (pr || isPullRequest(from)) ? "Pushing to a pull request" : undefined,
  tool: "create_task",
  needsRepository: true,
  run: async (input, context) => currentView(context, (await create(input, context, false)).task.id),
});

export const run = defineAction({
  name: "run",
  summary: "Do a task here and now, in place, printing as it goes",
  input: z.extend(newTaskInput, { attended: z._default(z.boolean(), false) }),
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
      import("../../../engine/run/watchdog.js"),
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
