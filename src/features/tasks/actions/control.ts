import * as z from "zod/mini";
import { findAgent, knownAgents } from "../../../agents/registry.js";
import type { Environment } from "../../../core/agent.js";
import { Refusal } from "../../../core/errors.js";
import { continuation, queue, requireAtRest, STOPPED, withdraw } from "../../../core/lifecycle.js";
import { MODE_SUMMARIES } from "../../../core/mode.js";
import { activeRun, isBusyExternally, leadRun, type RunOptions, stateOf, type Task } from "../../../core/task.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../../engine/actions/action.js";
import { choices, flag, mode, node, taskId, text, textList, toggle } from "../../../engine/actions/fields.js";
import { taskView, taskWith } from "../../../engine/actions/outputs.js";
import { currentView } from "../../../engine/actions/task-queries.js";
import { confirmation, omitUndefined, updateIdleTask, updateOpenTask } from "../../../engine/actions/task-updates.js";
import { configurationFor, schedulingOf, trustWarning } from "../../../engine/configuration.js";
import { environmentForRerun, saveEnvironment } from "../../../engine/environment/task-environment.js";
import { confirmAgent, refuseIfNotPortable, refuseIfUnguarded } from "../../../engine/run/routing.js";
import { stopTask } from "../../../engine/worker/stop.js";
import { preparePendingComments } from "../../comments/anchors.js";
import { askFollowUp } from "../../debate/actions.js";
import { stopPreview } from "../../preview/process.js";
import { changePullRequest } from "../../pull-requests/flow.js";
import { landsAfterBelow } from "../../queue/flow.js";
import { lacksRequiredSpec } from "../../specs/flow.js";
import { openSubtasks } from "../../split/flow.js";

/** Whatever is said to a debate is its next question. */
const isDebate = ({ app }: ActionContext, id: number): boolean => app.store.tasks.get(id).kind === "debate";

export const note = defineAction({
  name: "note",
  summary: "Add a constraint that every later run must follow",
  input: z.object({ task: taskId, note: text }),
  output: taskView,
  access: ANYONE,
  command: {
    usage: "note <task> <note|->",
    help: { group: "Answer and direct", example: 'baton note 4 "keep the public API"' },
    slash: ["note"],
  },
  tool: "add_note",
  run: ({ task, note }, context) => updateOpenTask(context, task, () => [{ type: "note.added", text: note }]),
  text: confirmation("Noted."),
});

export const steer = defineAction({
  name: "steer",
  summary: "Tell the agent something while it works",
  input: z.object({ task: taskId, message: text }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "steer <task> <message|->",
    help: { group: "Answer and direct", example: 'baton steer 4 "the bug is in backoff.ts"' },
    slash: ["steer"],
  },
  run({ task: id, message }, context) {
    if (isDebate(context, id)) return askFollowUp(context, id, { question: message });
    return updateOpenTask(context, id, (task) => {
      if (task.next?.turn)
        throw new Refusal(`Task ${id} is in the landing queue. To change it, stop it first: baton stop ${id}`);
      if (task.next || activeRun(task) || task.requests.length > 0) return [{ type: "message.sent", text: message }];
      throw new Refusal(
        `Task ${id} is ${stateOf(task)}, so there is no run to steer. Send it back: baton rerun ${id} "…"`,
      );
    });
  },
  text: confirmation("Sent."),
});

export const setMode = defineAction({
  name: "mode",
  summary: "Change a task's mode, even while it works",
  input: z.object({ task: taskId, mode }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "mode <task> <mode>",
    help: {
      group: "Guard",
      example: "baton mode 4 ask",
      summary: "Change a task's mode, even while it works: observe, ask, active or full-access",
    },
  },
  run: ({ task: id, mode }, context) =>
    updateOpenTask(context, id, (task) => {
      if (mode === task.choices.mode) return [];
      const run = activeRun(task);
      if (run?.guard === "none") {
        throw new Refusal(`No mode binds "${run.agent}" (guard: none) while it runs. Stop it first: baton stop ${id}`);
      }
      const { requireSpec } = configurationFor(context.app, task).settings;
      const switched = { ...task, choices: { ...task.choices, mode } };
      if (run && run.role !== "plan" && lacksRequiredSpec(switched, requireSpec)) {
        throw new Refusal(
          `This run may not write without an approved spec (requireSpec). When it ends: baton spec ${id} draft`,
        );
      }
      // What was asked under the old mode is judged again under the new.
      const stale = task.requests.filter(({ kind }) => kind === "permission");
      const needsNewRun = !run && stale.length > 0 && stale.length === task.requests.length;
      return [
        { type: "task.configured", choices: { mode } },
        ...stale.map(withdraw),
        ...(needsNewRun ? [queue(continuation(task))] : []),
      ];
    }),
  text: ({ id, mode }) => `Task ${id} is in ${mode} mode. ${MODE_SUMMARIES[mode]}`,
});

async function stopSubtasks(context: ActionContext, id: number): Promise<boolean[]> {
  const stopped: boolean[] = [];
  // The last first, so that none takes the slot that another has just left.
  for (const subtask of openSubtasks(context.app.store.tasks.get(id)).toReversed())
    stopped.push(await stopTask(context, subtask));
  return stopped;
}

function stopAutoMerge({ app, actor }: ActionContext, id: number): boolean {
  const { pullRequest, ending } = app.store.tasks.get(id);
  if (ending || !pullRequest?.autoMerge) return false;
  app.store.tasks.append(id, actor, [changePullRequest({ autoMerge: null })]);
  return true;
}

function stopAutoLand({ app, actor }: ActionContext, id: number): boolean {
  if (!landsAfterBelow(app.store.tasks.get(id))) return false;
  app.store.tasks.append(id, actor, [{ type: "task.failed", failure: STOPPED }]);
  return true;
}

export const stop = defineAction({
  name: "stop",
  summary: "Stop a task's work, its preview and its auto-merge, keeping its files",
  input: z.object({ task: taskId }),
  output: taskWith({ wasRunning: z.boolean() }),
  access: PEOPLE,
  command: { usage: "stop <task>", help: { group: "Answer and direct", example: "baton stop 4" } },
  async run({ task }, context) {
    if (isBusyExternally(context.app.store.tasks.get(task)))
      context.warn("Baton cannot end an outside worker. It is told to stop at its next heartbeat.");
    const stopped = [
      ...(await stopSubtasks(context, task)),
      await stopTask(context, task),
      stopAutoLand(context, task),
      await stopPreview(context.app, task),
      stopAutoMerge(context, task),
    ];
    const wasRunning = stopped.includes(true);
    if (!wasRunning) context.warn(`Task ${task} was not running.`);
    return { ...currentView(context, task), wasRunning };
  },
  text: ({ id, failure }) =>
    failure?.kind === "stopped" ? `Task ${id} is stopped. To carry on: baton rerun ${id}` : "",
});

const rerunning = z.object({
  task: taskId,
  message: z.optional(text),
  ...choices,
  node,
  checks: flag("--check <command>", "replace the checks that the task was given (repeatable)", textList),
  refreshEnv: flag("--refresh-env", "replace the task's environment variables with your current ones", toggle),
});

/** The agent of the next run, once it is known that it can run where the task is to be. */
async function agentFor(
  context: ActionContext,
  task: Task,
  { agent: name, model, mode }: z.output<typeof rerunning>,
  env: Environment,
  node?: string | null,
): Promise<string> {
  const { app } = context;
  const { choices, workspace, repo } = task;
  if (node) {
    refuseIfNotPortable(workspace);
    const { confirmOnNodes } = await import("../../nodes/actions.js");
    const [seat] = await confirmOnNodes({ ...context, cwd: repo }, node, [name ?? choices.agent]);
    return seat?.agent as string;
  }
  const kept = name && name !== choices.agent ? null : choices.model;
  const chosen = confirmAgent(name ?? choices.agent, configurationFor(app, task), env, model ?? kept);
  if (chosen) refuseIfUnguarded(chosen, mode ?? choices.mode, workspace);
  return chosen?.id ?? "auto";
}

function namesAnotherAgent({ app }: ActionContext, task: Task, { agent, model }: z.output<typeof rerunning>): boolean {
  if (model !== undefined && model !== task.choices.model && model.includes(":")) return true;
  if (agent === undefined) return false;
  const named = findAgent(knownAgents(configurationFor(app, task)), agent)?.id ?? agent;
  return named !== task.choices.agent && named !== leadRun(task)?.agent;
}

/** A race's candidates are compared on the same checks, and each subtask has a copy of its own. */
function refuseIfChecksAreShared({ kind, subtasks }: Task): void {
  if (subtasks.length > 0) throw new Refusal("Each subtask has its own checks. Rerun each of them with --check.");
  if (kind !== "change" && kind !== "chat") throw new Refusal(`The checks of a ${kind} can't be replaced.`);
}

export const rerun = defineAction({
  name: "rerun",
  summary: "Run a task again, or send it back with a message",
  input: rerunning,
  output: taskView,
  access: PEOPLE,
  restrict: ({ checks }) => (checks?.length ? "Replacing a task's checks" : undefined),
  command: {
    usage: "rerun <task> [message|-]",
    help: { group: "Answer and direct", example: 'baton rerun 4 "also cover the timeout case"' },
    startsTask: true,
    slash: ["rerun", "continue"],
  },
  async run(input, context) {
    const { task: id, message, agent: _, node: wanted, checks, refreshEnv = false, ...others } = input;
    const { app } = context;
    const before = app.store.tasks.get(id);
    if (checks?.length) refuseIfChecksAreShared(before);
    const isQuestion = message !== undefined && isDebate(context, id);
    if (isQuestion && !refreshEnv) return askFollowUp(context, id, { question: message });
    requireAtRest(before);
    const newAgent = namesAnotherAgent(context, before, input);
    const env = environmentForRerun(context, before, { refresh: refreshEnv, newAgent });
    if (isQuestion) {
      app.store.db.write(() => saveEnvironment(context, before, env));
      return askFollowUp(context, id, { question: message });
    }
    const node = wanted === "local" ? null : (wanted ?? before.choices.node);
    const agent = before.act ? before.choices.agent : await agentFor(context, before, input, env, node);
    const sendComments = await preparePendingComments(before);
    return updateIdleTask(context, id, (task) => {
      if (!app.store.claims.isFree(id))
        throw new Refusal(`Another command is using task ${id}. Try again when it ends.`);
      const configuration = configurationFor(app, task);
      saveEnvironment(context, task, env);
      // A model's name means nothing to another agent.
      const isNewAgent = agent !== task.choices.agent && agent !== leadRun(task)?.agent;
      const changed: Partial<RunOptions> = {
        agent,
        node,
        ...(isNewAgent && { model: null }),
        ...omitUndefined(others),
      };
      return [
        { type: "task.configured", choices: changed, scheduling: schedulingOf(configuration) },
        ...(checks?.length ? [{ type: "checks.replaced" as const, checks }] : []),
        ...trustWarning(task, configuration),
        ...task.requests.map(withdraw),
        ...(message ? [{ type: "message.sent" as const, text: message }] : []),
        ...sendComments(task),
        queue(continuation(task)),
      ];
    });
  },
  text: () => "It goes on.",
});
