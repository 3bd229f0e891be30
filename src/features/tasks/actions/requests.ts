import * as z from "zod/mini";
import { Refusal } from "../../../core/errors.js";
import type { TaskEvent } from "../../../core/events.js";
import { answerRequest, pickRequest } from "../../../core/lifecycle.js";
import { type Answer, activeRun, type Task } from "../../../core/task.js";
import type { TaskView } from "../../../core/view.js";
import { type ActionContext, defineAction, PEOPLE } from "../../../engine/actions/action.js";
import { taskId, text } from "../../../engine/actions/fields.js";
import { currentView } from "../../../engine/actions/task-queries.js";
import { stopTask } from "../../../engine/worker/stop.js";

const target = z.object({ task: taskId, request: z.optional(z.string()) });

function reply(context: ActionContext, { task: id, request }: z.output<typeof target>, answer: Answer): TaskView {
  context.app.store.tasks.update(id, context.actor, (task) => answerRequest(task, pickRequest(task, request), answer));
  return currentView(context, id);
}

export const allow = defineAction({
  summary: "Let the requested operation run, or approve the spec",
  input: z.extend(target, { always: z._default(z.boolean(), false) }),
  callers: PEOPLE,
  async run(input, context) {
    const { db, tasks } = context.app.store;
    const task = tasks.get(input.task);
    const request = pickRequest(task, input.request);
    if (request.kind === "spec") (await import("../../specs/checks.js")).refuseDeniedChecks(context.app, task);
    if (request.kind === "permission" && request.localOnly && context.actor.kind !== "local") {
      context.app.store.log.record({ type: "access.refused", action: `approving ${request.id}` }, context.actor);
      throw new Refusal("This needs your presence: only the person at the computer can approve it.");
    }
    const named = { task: task.id, request: request.id };
    if (!input.always) return { ...reply(context, named, { type: "allow" }), savedRules: [] };
    if (context.actor.kind !== "local") throw new Refusal("Only the person at the computer can save a rule.");
    const { changeSavedRules, rulesForRequest } = await import("../../../engine/gate/saved-rules.js");
    const savedRules = await rulesForRequest(context.app, task, request);
    db.write(() => {
      tasks.update(task.id, context.actor, (it) => answerRequest(it, pickRequest(it, request.id), { type: "allow" }));
      changeSavedRules(context, task.repo, { add: savedRules });
    });
    return { ...currentView(context, task.id), savedRules };
  },
});

export const reject = defineAction({
  summary: "Refuse the request; the agent goes on without it",
  input: z.extend(target, { reason: z.optional(text) }),
  callers: PEOPLE,
  run: (input, context) => reply(context, input, { type: "reject", reason: input.reason }),
});

export const answer = defineAction({
  summary: "Answer the agent's question",
  input: z.extend(target, { answer: text, saveOnly: z._default(z.boolean(), false) }),
  callers: PEOPLE,
  async run(input, context) {
    const answer: Answer = { type: "answer", text: input.answer };
    if (!input.saveOnly) return reply(context, input, answer);

    const save = (task: Task): TaskEvent[] =>
      answerRequest(task, pickRequest(task, input.request), answer).filter((event) => event.type !== "step.queued");
    // A run that is waiting for this answer would carry on with it, so it is stopped in the same step.
    if (activeRun(context.app.store.tasks.get(input.task))) await stopTask(context, input.task, save);
    else context.app.store.tasks.update(input.task, context.actor, save);
    return currentView(context, input.task);
  },
});
