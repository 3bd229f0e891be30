import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod/mini";
import { findAgent, knownAgents } from "../../agents/registry.js";
import type { Environment, FoundConversation } from "../../core/agent.js";
import { Refusal } from "../../core/errors.js";
import { duration } from "../../core/format.js";
import { continuation, queue, refuseIfDone, refuseIfRunning } from "../../core/lifecycle.js";
import { isIdle, isPrimaryRun, type Task, workingFolder } from "../../core/task.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { checks, choices, flag, optionalText, taskId, text } from "../../engine/actions/fields.js";
import { boolean, string, taskView, taskWith } from "../../engine/actions/outputs.js";
import { currentView } from "../../engine/actions/task-queries.js";
import type { App } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { joinedPath, lastingVariables } from "../../engine/environment/task-environment.js";
import { ensureFiles, takeSnapshot } from "../../engine/files/snapshots.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { stopTask } from "../../engine/worker/stop.js";
import { withTaskLock } from "../../engine/worker/task-lock.js";
import { runInForeground } from "../../system/foreground.js";
import { columns, plain } from "../../text/format.js";
import { shellEnvironment } from "../shell/actions.js";
import { startTask } from "../tasks/create.js";

const LOOK_AGAIN_MS = 1000;

export type Adoptable = FoundConversation & { agent: string };

async function findAdoptable(context: ActionContext): Promise<Adoptable[]> {
  const { env, store } = context.app;
  const configuration = await currentConfiguration(context);
  const own = store.tasks
    .inRepository(configuration.root)
    .flatMap(({ runs, inherited }) => [inherited?.id, ...runs.map((run) => run.conversation)]);
  const found = knownAgents(configuration).map(async (agent) =>
    ((await agent.conversationsIn?.(configuration.root, env)) ?? []).map((it) => ({ ...it, agent: agent.id })),
  );
  return (await Promise.all(found))
    .flat()
    .filter(({ id }) => !own.includes(id))
    .sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
}

async function findOne(context: ActionContext, start: string): Promise<Adoptable> {
  const [found, other] = (await findAdoptable(context)).filter(({ id }) => id.startsWith(start.toLowerCase()));
  if (found && !other) return found;
  const fault = found ? "Several conversations have" : "No conversation that could be adopted here has";
  throw new Refusal(`${fault} an id that starts with "${start}". See: baton adopt`);
}

/** By the start of its id, or `last` for the newest. It refuses one that cannot be continued. */
export async function findConversation(context: ActionContext, wanted: string): Promise<Adoptable> {
  const found = wanted.toLowerCase() === "last" ? (await findAdoptable(context))[0] : await findOne(context, wanted);
  if (!found) throw new Refusal("No conversation began here outside Baton.");
  refuseIfDamaged(found);
  return found;
}

function refuseIfDamaged({ damaged, agent }: Adoptable): void {
  if (!damaged) return;
  throw new Refusal(`Its transcript ends in a half-written entry, so no task was made. Continue it once in ${agent}.`);
}

export const adoptable = defineAction({
  name: "adoptable",
  summary: "List the conversations that began in this repository outside Baton",
  input: z.object({}),
  output: z.array(
    z.object({ id: string, agent: string, title: string, updatedAt: string, live: boolean, damaged: boolean }),
  ),
  access: LOCAL_ONLY,
  command: {
    usage: "adopt",
    help: {
      group: "Other tools and machines",
      example: 'baton adopt 3f2a "finish it and add a test"',
      summary: "List the conversations that began here outside Baton, or make one a task",
    },
  },
  readOnly: true,
  needsRepository: true,
  run: (_input, context) => findAdoptable(context),
  text: (found, paint) =>
    columns(
      found.map(({ id, agent, title, updatedAt, live }) => [
        id,
        agent,
        live ? paint("yellow", "open") : paint("dim", duration(Date.now() - Date.parse(updatedAt))),
        plain(title),
      ]),
    ) || "No conversation began here outside Baton.",
});

export const adopt = defineAction({
  name: "adopt",
  summary: "Continue a Claude Code or Codex conversation as a task, in place",
  input: z.object({
    conversation: text,
    request: z._default(text, "Carry on from where this conversation stopped."),
    checks,
    fork: flag("--no-fork", "if it is still open, wait until it is closed", z._default(z.boolean(), true)),
    ...choices,
    // The conversation decides it, so it is no flag.
    agent: optionalText,
  }),
  output: taskWith({ forked: boolean }),
  access: LOCAL_ONLY,
  command: { usage: "adopt <conversation> [request|-]", startsTask: true },
  needsRepository: true,
  async run({ conversation, request, fork, ...others }, context) {
    let found = await findOne(context, conversation);
    if (found.live) {
      const how = fork ? "the task carries on in a fork of it" : "Baton waits until it is closed";
      context.warn(`That conversation is still open in ${found.agent}, so ${how}.`);
    }
    while (found.live && !fork) {
      await delay(LOOK_AGAIN_MS, undefined, { signal: context.signal });
      found = await findOne(context, found.id);
    }
    refuseIfDamaged(found);
    const { agent, id, title, live } = found;
    const inherited = { agent, id, fork: live };
    const task = await startTask(context, { ...others, text: request, title, agent, inPlace: true, inherited });
    return { ...task, forked: live };
  },
});

/** The person starts this program, so what only their shell has, such as a proxy, applies too. */
function attachedEnvironment(app: App, task: Task): Environment {
  const own = shellEnvironment(app, task);
  return { ...lastingVariables(app.env), ...own, ...joinedPath(own, app.env) };
}

function commandToOpen({ app }: ActionContext, task: Task): string[] {
  refuseIfDone(task);
  const run = task.runs.findLast((it) => isPrimaryRun(it) && it.conversation);
  if (!run?.conversation) throw new Refusal(`Task ${task.id} has no conversation yet.`);
  const agent = findAgent(knownAgents(configurationFor(app, task)), run.agent);
  const lack = agent?.whyUnavailable(attachedEnvironment(app, task));
  if (lack) throw new Refusal(lack);
  if (agent?.openCommand) return agent.openCommand(run.conversation);
  throw new Refusal(`Baton cannot open an interface of ${run.agent}. Talk to the task with: baton chat ${task.id}`);
}

async function handOverTerminal({ journal, app }: StepContext, argv: string[]): Promise<void> {
  await ensureFiles(journal);
  const task = journal.task();
  const { workspace } = task;
  await runInForeground(argv, { cwd: workingFolder(task), env: attachedEnvironment(app, task) });
  const fact = `The person worked with ${argv[0]} directly, so files may have changed.`;
  journal.append({ type: "fact.recorded", text: fact });
  if (workspace.kind === "folder") return;
  journal.append({ type: "workspace.kept", checkpoint: await takeSnapshot(workspace, `attached-${Date.now()}`) });
}

export const attach = defineAction({
  name: "attach",
  summary: "Open the agent's own interface on a task. Work that this interrupts goes on afterwards",
  input: z.object({ task: taskId }),
  output: taskView,
  access: LOCAL_ONLY,
  command: { usage: "attach <task>", help: { group: "Other tools and machines", example: "baton attach 4" } },
  needsOwnProcess: true,
  async run({ task: id }, context) {
    const { tasks } = context.app.store;
    const command = commandToOpen(context, tasks.get(id));
    const wasStopped = !isIdle(tasks.get(id)) && (await stopTask(context, id));
    context.warn("Until you leave it, the agent's own permissions apply, and Baton's gate does not.");
    const lock = { task: id, purpose: "attach", require: refuseIfRunning } as const;
    await withTaskLock(context, lock, (ctx) => handOverTerminal(ctx, command));
    if (wasStopped) tasks.update(id, context.actor, (task) => [queue(continuation(task))]);
    return currentView(context, id);
  },
});
