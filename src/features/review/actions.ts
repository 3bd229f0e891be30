import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { flowOf } from "../../core/flow.js";
import { queue } from "../../core/lifecycle.js";
import { isIdle } from "../../core/task.js";
import { defineAction, PEOPLE_AND_MCP } from "../../engine/actions/action.js";
import { currentRepository, uncommitted } from "../../engine/actions/current-project.js";
import { checks, flag, optionalText, taskId, text } from "../../engine/actions/fields.js";
import {
  boolean,
  choiceRequest,
  describeFlowOutput,
  number,
  string,
  stringOrNull,
  taskView,
} from "../../engine/actions/outputs.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { updateIdleTask } from "../../engine/actions/task-updates.js";
import { configurationFor } from "../../engine/configuration.js";
import { environmentForNewAgent, saveEnvironment } from "../../engine/environment/task-environment.js";
import { changeOf } from "../../engine/files/snapshots.js";
import { participantNamed } from "../../engine/run/routing.js";
import { changedFiles } from "../../workspace/changes.js";
import { startTask } from "../tasks/create.js";
import { REVIEW_OUTCOMES } from "./flow.js";

describeFlowOutput(() => {
  const finding = z.object({
    file: string,
    line: number,
    summary: string,
    command: stringOrNull,
    blocking: boolean,
    evidence: string,
  });
  const outcome = z.enum(Object.keys(REVIEW_OUTCOMES));
  const one = z.object({ run: number, reviewer: string, author: stringOrNull, findings: z.array(finding), outcome });
  return { view: { reviews: z.array(one) }, requests: { "post-review": choiceRequest } };
});

export const review = defineAction({
  name: "review",
  summary: "Have an agent review a task's change, a pull request, or the uncommitted changes here",
  input: z.object({
    task: z.optional(taskId),
    agent: flag("--agent <agent>", "the reviewer", text),
    checks,
    from: flag("--from <pr>", "review pr:12, or the pull request at this address", optionalText),
  }),
  output: taskView,
  access: PEOPLE_AND_MCP,
  command: {
    usage: "review [task]",
    help: { group: "Second opinions", example: "baton review 4 --agent codex --wait" },
    startsTask: true,
  },
  tool: "review",
  async run({ task: id, agent, checks, from }, context) {
    const { app } = context;
    if (from !== undefined) {
      if (id !== undefined) throw new UsageError("Give either a task or --from, not both.");
      const { reviewPullRequest } = await import("../pull-request-review/start.js");
      return currentView(context, await reviewPullRequest(context, from, { review: agent, checks }));
    }
    if (id === undefined) {
      const repository = await currentRepository(context);
      const { from, to } = await uncommitted(repository);
      if ((await changedFiles(repository, from, to)).length === 0)
        throw new Refusal("There are no uncommitted changes to review.");
      const options = { text: "Review the uncommitted changes", checks, inPlace: true, review: agent };
      return startTask(context, { ...options, opening: () => [queue({ role: "review" })] });
    }
    if (checks.length > 0) throw new UsageError(`Task ${id} has its own checks, so a review of it takes no others.`);
    const change = await changeOf(app.store.tasks.get(id));
    return updateIdleTask(context, id, (task) => {
      if (!change || flowOf(task)?.answersOnly || !isIdle(task))
        throw new Refusal(`Task ${id} has no ready change to review. See: baton open ${id}`);
      const env = environmentForNewAgent(context, task);
      const reviewer = participantNamed(agent, configurationFor(app, task), env);
      saveEnvironment(context, task, env);
      return [{ type: "review.wanted", reviewer }, queue({ role: "review" })];
    });
  },
});
