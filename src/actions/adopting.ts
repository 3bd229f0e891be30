import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod/mini";
import { findAgent, knownAgents } from "../agents/registry.js";
import type { Environment, FoundConversation } from "../domain/agent.js";
import { Refusal } from "../domain/errors.js";
import { continuation, queue, refuseIfAtWork, refuseIfDone } from "../domain/lifecycle.js";
import { isMainLine, stateOf, type Task, workingFolder } from "../domain/task.js";
import { configurationFor } from "../runner/configuration.js";
import { createTask } from "../runner/create.js";
import { exclusively } from "../runner/exclusive.js";
import type { Baton } from "../runner/installation.js";
import type { Shift } from "../runner/shift.js";
import { ensureFiles, takeSnapshot } from "../runner/snapshots.js";
import { stopTask } from "../runner/stop.js";
import { joinedPath, lastingVariables } from "../runner/variables.js";
import { runInForeground } from "../system/foreground.js";
import { AT_THE_DESK, type Context, defineAction } from "./action.js";
import { choices, taskId, text } from "./fields.js";
import { configurationHere } from "./here.js";
import { present } from "./inbox.js";
import { visitorEnvironment } from "./way-in.js";

const LOOK_AGAIN_MS = 1000;

export type Adoptable = FoundConversation & { agent: string };

async function findAdoptable(context: Context): Promise<Adoptable[]> {
  const { env, store } = context.baton;
  const configuration = await configurationHere(context);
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

async function findOne(context: Context, start: string): Promise<Adoptable> {
  const [found, other] = (await findAdoptable(context)).filter(({ id }) => id.startsWith(start.toLowerCase()));
  if (found && !other) return found;
  const fault = found ? "Several conversations have" : "No conversation that could be adopted here has";
  throw new Refusal(`${fault} an id that starts with "${start}". See: baton adopt`);
}

export const adoptable = defineAction({
  summary: "List the conversations that began in this repository outside Baton",
  input: z.object({}),
  callers: AT_THE_DESK,
  run: (_input, context) => findAdoptable(context),
});

export const adopt = defineAction({
  summary: "Make a task that continues one of them, in place",
  input: z.object({
    conversation: text,
    request: z._default(text, "Carry on from where this conversation stopped."),
    checks: z._default(z.array(text), []),
    fork: z._default(z.boolean(), true),
    ...choices,
  }),
  callers: AT_THE_DESK,
  async run({ conversation, request, fork, ...others }, context) {
    const { cwd, configFile, signal } = context;
    let found = await findOne(context, conversation);
    if (found.live) {
      const how = fork ? "the task carries on in a fork of it" : "Baton waits until it is closed";
      context.warn(`That conversation is still open in ${found.agent}, so ${how}.`);
    }
    while (found.live && !fork) {
      await delay(LOOK_AGAIN_MS, undefined, { signal });
      found = await findOne(context, found.id);
    }
    const { agent, id, title, live, damaged } = found;
    if (damaged) {
      throw new Refusal(
        `Its transcript ends in a half-written entry, so no task was made. Continue it once in ${agent}.`,
      );
    }
    const order = { ...others, text: request, title, agent, cwd, configFile, inPlace: true };
    const { task } = await createTask(context, { ...order, inherited: { agent, id, fork: live } });
    return { ...present(context, task.id), forked: live };
  },
});

/** The person starts this program, so what only their shell has, such as a proxy, applies too. */
function attachedEnvironment(baton: Baton, task: Task): Environment {
  const own = visitorEnvironment(baton, task);
  return { ...lastingVariables(baton.env), ...own, ...joinedPath(own, baton.env) };
}

function commandToOpen({ baton }: Context, task: Task): string[] {
  refuseIfDone(task);
  const run = task.runs.findLast((it) => isMainLine(it) && it.conversation);
  if (!run?.conversation) throw new Refusal(`Task ${task.id} has no conversation yet.`);
  const agent = findAgent(knownAgents(configurationFor(baton, task)), run.agent);
  const lack = agent?.lacks(attachedEnvironment(baton, task));
  if (lack) throw new Refusal(lack);
  if (agent?.openCommand) return agent.openCommand(run.conversation);
  throw new Refusal(`Baton cannot open an interface of ${run.agent}. Talk to the task with: baton chat ${task.id}`);
}

async function handOverTerminal({ journal, baton }: Shift, argv: string[]): Promise<void> {
  await ensureFiles(journal);
  const task = journal.task();
  const { workspace } = task;
  await runInForeground(argv, { cwd: workingFolder(task), env: attachedEnvironment(baton, task) });
  journal.append({
    type: "fact.recorded",
    text: `The person worked with ${argv[0]} directly, so files may have changed.`,
  });
  if (workspace.kind === "folder") return;
  journal.append({ type: "workspace.kept", checkpoint: await takeSnapshot(workspace, `attached-${Date.now()}`) });
}

export const attach = defineAction({
  summary: "Open the agent's own interface on a task. Work that this interrupts goes on afterwards",
  input: z.object({ task: taskId }),
  callers: AT_THE_DESK,
  async run({ task: id }, context) {
    const { tasks } = context.baton.store;
    const command = commandToOpen(context, tasks.get(id));
    const wasStopped = stateOf(tasks.get(id)) !== "ready" && (await stopTask(context, id));
    context.warn("Until you leave it, the agent's own permissions apply, and Baton's gate does not.");
    await exclusively(context, { task: id, purpose: "attach", require: refuseIfAtWork }, (shift) =>
      handOverTerminal(shift, command),
    );
    if (wasStopped) tasks.update(id, context.actor, (task) => [queue(continuation(task))]);
    return present(context, id);
  },
});
