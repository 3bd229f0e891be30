import * as z from "zod/mini";
import { Refusal } from "../../../core/errors.js";
import type { TaskEvent } from "../../../core/events.js";
import { escapeInvisible } from "../../../core/format.js";
import { REGISTRY_RULE } from "../../../core/hosts.js";
import { answerRequest, pickRequest } from "../../../core/lifecycle.js";
import { describeRule, type Rule } from "../../../core/rule.js";
import { type Answer, activeRun, type Request, type Task } from "../../../core/task.js";
import type { TaskView } from "../../../core/view.js";
import { type ActionContext, defineAction, LOCAL_ONLY, PEOPLE } from "../../../engine/actions/action.js";
import { flag, taskId, text, toggle } from "../../../engine/actions/fields.js";
import { rule, taskView, taskWith } from "../../../engine/actions/outputs.js";
import { currentView } from "../../../engine/actions/task-queries.js";
import { confirmation } from "../../../engine/actions/task-updates.js";
import type { App } from "../../../engine/app.js";
import { stopTask } from "../../../engine/worker/stop.js";

const target = z.object({
  task: taskId,
  request: flag("--request <id>", "which request; required when several are open", z.optional(z.string())),
});

function reply(context: ActionContext, { task: id, request }: z.output<typeof target>, answer: Answer): TaskView {
  context.app.store.tasks.update(id, context.actor, (task) => answerRequest(task, pickRequest(task, request), answer));
  return currentView(context, id);
}

const registryHosts = (request: Request): string[] =>
  request.kind === "permission" && request.rule === REGISTRY_RULE ? (request.hosts ?? []) : [];

async function rulesToSave(app: App, task: Task, request: Request): Promise<Rule[]> {
  const hosts = registryHosts(request);
  if (hosts.length > 0) return hosts.map((pattern) => ({ kind: "host", pattern, decision: "allow", source: "saved" }));
  return (await import("../../../engine/gate/saved-rules.js")).rulesForRequest(app, task, request);
}

export const allow = defineAction({
  name: "allow",
  summary: "Let the requested operation run, or approve the spec",
  input: z.extend(target, {
    always: flag("--always", "also save the narrowest rule that allows it in this repository", toggle),
  }),
  output: taskWith({ savedRules: z.array(rule) }),
  access: PEOPLE,
  command: { usage: "allow <task>", help: { group: "Answer and direct", example: "baton allow 4" } },
  async run(input, context) {
    const { app, actor } = context;
    const { db, tasks, log } = app.store;
    const task = tasks.get(input.task);
    const request = pickRequest(task, input.request);
    if (request.kind === "spec") (await import("../../specs/checks.js")).requireApprovable(app, task);
    if (request.kind === "permission" && request.localOnly && actor.kind !== "local") {
      log.record({ type: "access.refused", action: `approving ${request.id}` }, actor);
      throw new Refusal("This needs your presence: only the person at the computer can approve it.");
    }
    const named = { task: task.id, request: request.id };
    if (!input.always && registryHosts(request).length === 0)
      return { ...reply(context, named, { type: "allow" }), savedRules: [] };
    if (input.always && actor.kind !== "local") throw new Refusal("Only the person at the computer can save a rule.");
    const { changeSavedRules } = await import("../../../engine/gate/saved-rules.js");
    const savedRules = await rulesToSave(app, task, request);
    db.write(() => {
      tasks.update(task.id, actor, (it) => answerRequest(it, pickRequest(it, request.id), { type: "allow" }));
      changeSavedRules(context, task.repo, { add: savedRules });
    });
    return { ...currentView(context, task.id), savedRules };
  },
  text: (task, paint) =>
    [
      ...task.savedRules.map((it) => `Saved: ${escapeInvisible(describeRule(it))}`),
      confirmation("Allowed.")(task, paint),
    ].join("\n"),
});

export const requestRules = defineAction({
  name: "request-rules",
  summary: "The rules that allowing a request always would save",
  input: target,
  output: z.array(rule),
  access: LOCAL_ONLY,
  readOnly: true,
  run(input, { app }) {
    const task = app.store.tasks.get(input.task);
    return rulesToSave(app, task, pickRequest(task, input.request));
  },
});

export const reject = defineAction({
  name: "reject",
  summary: "Refuse the request; the agent goes on without it",
  input: z.extend(target, { reason: z.optional(text) }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "reject <task> [reason|-]",
    help: { group: "Answer and direct", example: 'baton reject 4 "use the library we already have"' },
  },
  run: (input, context) => reply(context, input, { type: "reject", reason: input.reason }),
  text: confirmation("Rejected."),
});

export const answer = defineAction({
  name: "answer",
  summary: "Answer the agent's question",
  input: z.extend(target, {
    answer: text,
    saveOnly: flag("--save-only", "record the answer without continuing", toggle),
  }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "answer <task> <answer|->",
    help: { group: "Answer and direct", example: 'baton answer 4 "keep the old format"' },
  },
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
  text: (task, paint, { saveOnly }) => confirmation(saveOnly ? "Saved for the next run." : "Answered.")(task, paint),
});
