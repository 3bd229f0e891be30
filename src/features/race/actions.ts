import * as z from "zod/mini";
import type { Configuration } from "../../config/load.js";
import type { Environment } from "../../core/agent.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import { stateOf, type Task } from "../../core/task.js";
import { ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { currentRepository, projectRoot, uncommitted } from "../../engine/actions/current-project.js";
import { choices, node, taskId, text } from "../../engine/actions/fields.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { omitUndefined, updateIdleTask } from "../../engine/actions/task-updates.js";
import { configurationFor } from "../../engine/configuration.js";
import {
  callerEnvironment,
  environmentForNewAgent,
  saveEnvironment,
} from "../../engine/environment/task-environment.js";
import { changeOf } from "../../engine/files/snapshots.js";
import { participantNamed } from "../../engine/run/routing.js";
import { changedFiles } from "../../workspace/changes.js";
import { approval } from "../specs/actions.js";
import { statsOf } from "../stats/statistics.js";
import { createTask } from "../tasks/create.js";

const checks = z._default(z.array(text), []);

export const race = defineAction({
  summary: "Have several agents do one task, and keep the best change",
  input: z.object({
    request: z.optional(text),
    /** In place of a request: a task whose spec this approves. */
    task: z.optional(taskId),
    agents: z.array(text).check(z.minLength(2, "must be at least two"), z.maxLength(8, "must be at most eight")),
    judge: z.optional(text),
    node,
    checks,
    base: z.optional(text),
    mode: choices.mode,
    effort: choices.effort,
    budget: choices.budget,
  }),
  callers: PEOPLE,
  async run({ request, task: id, agents, judge, ...order }, context) {
    const { app, cwd, configFile } = context;
    if (order.node === "local") order.node = undefined;
    const onNodes = order.node
      ? await (await import("../nodes/actions.js")).confirmOnNodes(context, order.node, agents)
      : undefined;
    function lineUp({ workspace }: Task, configuration: Configuration, env: Environment): TaskEvent {
      if (workspace.kind !== "worktree")
        throw new Refusal("A race needs a worktree, in a git repository with a commit.");
      const seat = (name: string) => participantNamed(name, configuration, env);
      return {
        type: "race.changed",
        race: { seats: onNodes ?? agents.map(seat), judge: judge ? seat(judge) : null, ranking: [], winner: null },
      };
    }
    if (id === undefined) {
      if (!request) throw new UsageError("The request is missing. Say what you want done, or name a task with a spec.");
      const opening = (task: Task, configuration: Configuration) => [
        lineUp(task, configuration, callerEnvironment(context, task.repo)),
        queue({ role: "candidate" }),
      ];
      return currentView(
        context,
        (
          await createTask(context, {
            ...order,
            kind: "race",
            text: request,
            cwd,
            configFile,
            opening,
            makesChange: true,
          })
        ).task.id,
      );
    }
    const { checks: added, base, ...chosen } = order;
    if (base) throw new UsageError(`Task ${id} already has its base, so --base does not apply.`);
    if (request || added.length > 0)
      throw new UsageError(`Its spec holds the request and the checks. To change them: baton spec ${id} edit`);
    return updateIdleTask(context, id, (task) => {
      if (task.runs.some(({ role }) => role !== "plan"))
        throw new Refusal(`Work on task ${id} has begun, so it can no longer be raced.`);
      const env = environmentForNewAgent(context, task);
      const events = [lineUp(task, configurationFor(app, task), env), ...approval(context, task)];
      saveEnvironment(context, task, env);
      return [{ type: "task.configured", choices: omitUndefined(chosen) }, ...events];
    });
  },
});

export const review = defineAction({
  summary: "Have an agent review a task's change, or the uncommitted changes here",
  input: z.object({ task: z.optional(taskId), agent: text, checks }),
  callers: ANYONE,
  async run({ task: id, agent, checks }, context) {
    const { app, cwd, configFile } = context;
    if (id === undefined) {
      const repository = await currentRepository(context);
      const { from, to } = await uncommitted(repository);
      if ((await changedFiles(repository, from, to)).length === 0)
        throw new Refusal("There are no uncommitted changes to review.");
      const order = { text: "Review the uncommitted changes", cwd, configFile, checks, inPlace: true, review: agent };
      return currentView(
        context,
        (await createTask(context, { ...order, opening: () => [queue({ role: "review" })] })).task.id,
      );
    }
    if (checks.length > 0) throw new UsageError(`Task ${id} has its own checks, so a review of it takes no others.`);
    const change = await changeOf(app.store.tasks.get(id));
    return updateIdleTask(context, id, (task) => {
      if (!change || task.debate || stateOf(task) !== "ready")
        throw new Refusal(`Task ${id} has no ready change to review. See: baton open ${id}`);
      const env = environmentForNewAgent(context, task);
      const reviewer = participantNamed(agent, configurationFor(app, task), env);
      saveEnvironment(context, task, env);
      return [{ type: "review.wanted", reviewer }, queue({ role: "review" })];
    });
  },
});

export const stats = defineAction({
  summary: "How each agent has done in this repository",
  input: z.object({}),
  callers: ANYONE,
  run: async (_input, context) => statsOf(context.app.store.tasks.inRepository(await projectRoot(context))),
});
