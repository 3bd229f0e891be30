import * as z from "zod/mini";
import type { Configuration } from "../../config/load.js";
import type { Environment } from "../../core/agent.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import { defineAction, PEOPLE } from "../../engine/actions/action.js";
import { base, checks, choices, flag, node, optionalText, taskId, text } from "../../engine/actions/fields.js";
import {
  describeFlowOutput,
  number,
  numberOrNull,
  string,
  stringOrNull,
  taskView,
} from "../../engine/actions/outputs.js";
import { omitUndefined, updateIdleTask } from "../../engine/actions/task-updates.js";
import { configurationFor } from "../../engine/configuration.js";
import {
  callerEnvironment,
  environmentForNewAgent,
  saveEnvironment,
} from "../../engine/environment/task-environment.js";
import { participantNamed } from "../../engine/run/routing.js";
import { approval } from "../specs/actions.js";
import { startTask } from "../tasks/create.js";

describeFlowOutput(() => {
  const size = { added: number, removed: number };
  const candidate = z.object({
    run: number,
    agent: string,
    node: stringOrNull,
    ...size,
    rank: numberOrNull,
    reason: stringOrNull,
  });
  return { view: { race: z.nullable(z.object({ winner: numberOrNull, candidates: z.array(candidate) })) } };
});

export const race = defineAction({
  name: "race",
  summary: "Have several agents do one task; checks and a blind judge pick the change",
  input: z.object({
    request: z.optional(text),
    task: flag("--task <id>", "in place of a request: approve this task's spec, and race that", z.optional(taskId)),
    agents: flag(
      "--agents <a,b,…>",
      "each an agent, agent:model or provider:model",
      z.array(text).check(z.minLength(2, "must be at least two"), z.maxLength(8, "must be at most eight")),
    ),
    judge: flag("--judge <agent>", "who ranks them; by default the first that passes", optionalText),
    node,
    checks,
    base,
    mode: choices.mode,
    effort: choices.effort,
    budget: choices.budget,
  }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "race [request|-]",
    help: {
      group: "Second opinions",
      example: 'baton race "speed up the parser" --agents claude,codex,builtin --check "npm test"',
    },
    startsTask: true,
  },
  needsRepository: true,
  async run({ request, task: id, agents, judge, ...options }, context) {
    const { app } = context;
    if (options.node === "local") options.node = undefined;
    const onNodes = options.node
      ? await (await import("../nodes/actions.js")).confirmOnNodes(context, options.node, agents)
      : undefined;
    function lineUp({ workspace }: Task, configuration: Configuration, env: Environment): TaskEvent {
      if (workspace.kind !== "worktree")
        throw new Refusal("A race needs a worktree, in a git repository with a commit.");
      const seat = (name: string) => participantNamed(name, configuration, env);
      const seats = onNodes ?? agents.map(seat);
      return { type: "race.changed", race: { seats, judge: judge ? seat(judge) : null, ranking: [], winner: null } };
    }
    if (id === undefined) {
      if (!request) throw new UsageError("The request is missing. Say what you want done, or name a task with a spec.");
      const opening = (task: Task, configuration: Configuration) => [
        lineUp(task, configuration, callerEnvironment(context, task.repo)),
        queue({ role: "candidate" }),
      ];
      return startTask(context, { ...options, kind: "race", text: request, opening, makesChange: true });
    }
    const { checks: added, base, ...chosen } = options;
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
