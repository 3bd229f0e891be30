import { resolve } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../../../core/errors.js";
import { RunFailure } from "../../../core/failure.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY } from "../../../engine/actions/action.js";
import { choices, node, text } from "../../../engine/actions/fields.js";
import { currentView } from "../../../engine/actions/task-queries.js";
import type { Claim } from "../../../store/claims.js";
import { type Created, createTask } from "../create.js";

const order = z.object({
  request: z.optional(text),
  /** A tracker's issue, as in `jira:KEY-1`. */
  from: z.optional(text),
  ...choices,
  node,
  checks: z._default(z.array(text), []),
  attachments: z._default(z.array(text), []),
  inPlace: z._default(z.boolean(), false),
  /** The branch, tag or commit to start from. */
  base: z.optional(text),
  review: z.optional(text),
  chat: z.optional(z.boolean()),
  spec: z._default(z.boolean(), false),
});

async function create(input: z.output<typeof order>, context: ActionContext, foreground: boolean): Promise<Created> {
  const { cwd, configFile } = context;
  const issue = input.from ? await (await import("../../packs/actions.js")).issueAt(input.from, context) : undefined;
  const request = input.request ?? (issue && `Resolve the issue ${issue.reference}.`);
  if (!request) throw new UsageError("The request is missing. Say what you want done, or name an issue with --from.");
  const node = input.node === "local" ? undefined : input.node;
  const wanted = input.agent ?? (/^[\w-]+:/.test(input.model ?? "") ? "builtin" : undefined);
  const [seat] = node ? await (await import("../../nodes/actions.js")).confirmOnNodes(context, node, [wanted]) : [];
  const created = await createTask(context, {
    ...input,
    attachments: input.attachments.map((path) => (context.worktreeCwd ? resolve(context.worktreeCwd, path) : path)),
    node,
    agent: seat?.agent ?? input.agent,
    text: request,
    title: issue?.title,
    issue,
    cwd,
    configFile,
    foreground,
  });
  for (const problem of created.configuration.problems) context.warn(problem);
  return created;
}

export const start = defineAction({
  summary: "Start a task in the background",
  input: order,
  callers: ANYONE,
  run: async (input, context) => currentView(context, (await create(input, context, false)).task.id),
});

export const run = defineAction({
  summary: "Do a task in this process, in place",
  input: z.extend(order, { attended: z._default(z.boolean(), false) }),
  callers: LOCAL_ONLY,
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
