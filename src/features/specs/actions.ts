import * as z from "zod/mini";
import { hunksBetween } from "../../agents/file-diff.js";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { escapeInvisible } from "../../core/format.js";
import { answerRequest, queue, STOPPED, withdraw } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { flag, runNumber, taskId, text } from "../../engine/actions/fields.js";
import {
  boolean,
  describeFlowOutput,
  number,
  numberOrNull,
  string,
  strings,
  taskView,
} from "../../engine/actions/outputs.js";
import { updateIdleTask } from "../../engine/actions/task-updates.js";
import { renderDiff } from "../../text/diff.js";
import { columns, plain } from "../../text/format.js";
import { requireApprovable } from "./checks.js";
import { awaitsApproval, type Revision, reviseSpec, viewRevision, viewSpec } from "./flow.js";

const revisionNumber = flag(
  "--revision <n>",
  "the revision to show, compare or approve; the latest by default",
  z.optional(runNumber),
);

const revisionView = z.object({
  number,
  text: string,
  author: string,
  approved: boolean,
  checks: strings,
  missingSections: strings,
});
const specView = z.object({ status: string, revision: numberOrNull, approved: numberOrNull });

describeFlowOutput(() => ({ summary: { spec: z.nullable(specView) }, requests: { spec: { revision: revisionView } } }));

function revisionOf({ id, spec }: Task, number: number | undefined): Revision {
  const revision = number === undefined ? spec?.revisions.at(-1) : spec?.revisions[number - 1];
  if (revision) return revision;
  if (spec?.revisions.length) throw new Refusal(`Task ${id} has no revision ${number}. See: baton spec ${id} status`);
  throw new Refusal(`Task ${id} has no spec yet. To have one drafted: baton spec ${id} draft`);
}

export const showSpec = defineAction({
  name: "spec",
  summary: "Show a revision of the spec",
  input: z.object({ task: taskId, revision: revisionNumber }),
  output: revisionView,
  access: ANYONE,
  command: {
    usage: ["spec <task>", "spec <task> show"],
    help: {
      group: "Guard",
      example: 'baton spec 4 clarify "only the HTTP client"',
      summary: "A task's spec: show, status, diff, draft, clarify, edit, approve or clear",
    },
  },
  readOnly: true,
  run({ task: id, revision }, { app }) {
    const task = app.store.tasks.get(id);
    return viewRevision(task, revisionOf(task, revision));
  },
  text: ({ text }) => escapeInvisible(text.trimEnd()),
});

export const specStatus = defineAction({
  name: "spec-status",
  summary: "Say which revisions there are, and which is approved",
  input: z.object({ task: taskId }),
  output: z.extend(specView, { revisions: z.array(z.object({ number, author: string })) }),
  access: ANYONE,
  command: { usage: "spec <task> status" },
  readOnly: true,
  run({ task: id }, { app }) {
    const task = app.store.tasks.get(id);
    const revisions = task.spec?.revisions.map(({ number, author }) => ({ number, author })) ?? [];
    return { status: "none", revision: null, approved: null, ...viewSpec(task), revisions };
  },
  text: ({ status, approved, revisions }, paint) => {
    const rows = revisions.map(({ number, author }) => [
      `Revision ${number}`,
      `by ${plain(author)}`,
      number === approved ? paint("green", "approved") : "",
    ]);
    return `Spec: ${status}\n${columns(rows)}`.trim();
  },
});

export const diffSpec = defineAction({
  name: "diff-spec",
  summary: "Compare two revisions of the spec",
  input: z.object({
    task: taskId,
    from: flag("--from <n>", "the revision to compare it with", z.optional(runNumber)),
    revision: revisionNumber,
  }),
  output: z.object({ from: number, to: number, diff: string }),
  access: ANYONE,
  command: { usage: "spec <task> diff" },
  readOnly: true,
  run(input, { app }) {
    const task = app.store.tasks.get(input.task);
    const to = revisionOf(task, input.revision);
    const from = input.from ?? to.number - 1;
    const before = from === 0 ? "" : `${revisionOf(task, from).text.trimEnd()}\n`;
    return { from, to: to.number, diff: hunksBetween(before, `${to.text.trimEnd()}\n`) };
  },
  text: ({ diff }, paint) => renderDiff(diff, paint),
});

export const draftSpec = defineAction({
  name: "draft-spec",
  summary: "Have the agent draft the spec, or revise it with what you say",
  input: z.object({ task: taskId, message: z.optional(text) }),
  output: taskView,
  access: PEOPLE,
  command: { usage: ["spec <task> draft [message|-]", "spec <task> clarify <message|->"], startsTask: true },
  run: ({ task, message }, context) =>
    updateIdleTask(context, task, ({ requests }) => [
      ...requests.map(withdraw),
      ...(message ? [{ type: "message.sent" as const, text: message }] : []),
      queue({ role: "plan" }),
    ]),
});

export const editSpec = defineAction({
  name: "edit-spec",
  summary: "Make your own text the next revision",
  input: z.object({ task: taskId, text, basedOn: z.optional(runNumber) }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "spec <task> edit [text|-]" },
  run: (input, context) =>
    updateIdleTask(context, input.task, (task) => {
      const latest = task.spec?.revisions.at(-1);
      if (input.basedOn !== undefined && input.basedOn !== (latest?.number ?? 0)) {
        throw new Refusal(`The spec got revision ${latest?.number} while you were editing.`);
      }
      const text = input.text.replace(/\r\n?/g, "\n");
      if (text.trim() === latest?.text.trim()) throw new Refusal("The text is unchanged, so there is no new revision.");
      const id = context.app.store.tasks.newRequestId();
      return [...task.requests.map(withdraw), ...reviseSpec(task, { text, author: context.actor.name }, id)];
    }),
});

export function approval({ app }: ActionContext, task: Task, revision?: number): TaskEvent[] {
  const { number } = revisionOf(task, undefined);
  if (revision !== undefined && revision !== number) {
    throw new Refusal(`The spec is now at revision ${number}, not ${revision}. See: baton spec ${task.id} diff`);
  }
  if (!awaitsApproval(task.spec)) throw new Refusal(`Revision ${number} is already approved.`);
  requireApprovable(app, task);
  const request = task.requests.find(({ kind }) => kind === "spec");
  if (request) return answerRequest(task, request, { type: "allow" });
  return [...task.requests.map(withdraw), { type: "spec.approved", revision: number }, queue({ role: "work" })];
}

export const approveSpec = defineAction({
  name: "approve-spec",
  summary: "Approve the spec and start the work",
  input: z.object({ task: taskId, revision: revisionNumber }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "spec <task> approve", startsTask: true },
  run: ({ task: id, revision }, context) => updateIdleTask(context, id, (task) => approval(context, task, revision)),
});

export const clearSpec = defineAction({
  name: "clear-spec",
  summary: "Drop the spec, and the checks that came from it",
  input: z.object({ task: taskId }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "spec <task> clear" },
  run: ({ task: id }, context) =>
    updateIdleTask(context, id, (task) => {
      if (!task.spec) throw new Refusal(`Task ${id} has no spec.`);
      const failure = { ...STOPPED, message: "Its spec was cleared before any work was done." };
      return [
        ...task.requests.filter(({ kind }) => kind === "spec").map(withdraw),
        { type: "spec.cleared" },
        ...(task.runs.every(({ role }) => role === "plan") ? [{ type: "task.failed" as const, failure }] : []),
      ];
    }),
  text: () => "The spec is cleared.",
});
