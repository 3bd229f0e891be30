import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { queue } from "../../core/lifecycle.js";
import { type Act, APPROVAL_LEVELS } from "../../core/pack.js";
import { nearest } from "../../core/spelling.js";
import { type Issue, leadRun } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import { type ActionContext, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { currentExtensions } from "../../engine/actions/extensions.js";
import { taskId, text } from "../../engine/actions/fields.js";
import { boolean, string, stringOrNull, taskView } from "../../engine/actions/outputs.js";
import { planOf, whyUnavailable } from "../../extensions/packs/backends.js";
import { faultInInput } from "../../extensions/packs/input.js";
import { commentOn, readIssue } from "../../extensions/trackers/issues.js";
import { columns, plain } from "../../text/format.js";
import { startTask } from "../tasks/create.js";

const RESULT_CHARS = 8000;

export async function issueAt(reference: string, context: ActionContext): Promise<Issue> {
  const { configuration, runtime } = await currentExtensions(context);
  return readIssue(reference, configuration, runtime);
}

export const capabilities = defineAction({
  name: "capabilities",
  summary: "List the packs' actions, and which of them have a backend now",
  input: z.object({}),
  output: z.array(
    z.looseObject({
      name: string,
      description: string,
      risk: string,
      mutates: boolean,
      approval: z.enum(APPROVAL_LEVELS),
      rollback: string,
      lacks: stringOrNull,
    }),
  ),
  access: PEOPLE,
  command: {
    usage: "capabilities",
    help: { group: "Other tools and machines", example: "baton capabilities" },
    slash: ["capabilities"],
  },
  readOnly: true,
  async run(_input, context) {
    const place = await currentExtensions(context);
    return Promise.all(
      place.configuration.capabilities.map(async (it) => ({ ...it, lacks: (await whyUnavailable(it, place)) ?? null })),
    );
  },
  text: (all, paint) =>
    columns(
      all.map(({ name, approval, description, lacks }) => [
        lacks ? paint("dim", "✗") : paint("green", "✓"),
        name,
        paint("dim", approval),
        plain(lacks ?? description),
      ]),
    ),
});

/** From `key=value` pairs. A value is read as JSON unless its field is a string. */
function inputFrom(
  pairs: string[],
  schema: { properties?: Record<string, { type?: string }> },
): Record<string, unknown> {
  const entries = pairs.map((pair) => {
    const [, key = "", value = ""] = /^([\w-]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw new UsageError(`"${pair}" is not of the form key=value.`);
    const { type = "string" } = schema.properties?.[key] ?? {};
    if (type === "array" && !value.startsWith("[")) return [key, value.split(",")];
    return [key, type === "string" ? value : parseJson(value)];
  });
  return Object.fromEntries(entries);
}

function parseJson(source: string): Record<string, unknown> {
  try {
    return JSON.parse(source);
  } catch {
    throw new UsageError(`This is not valid JSON: ${source}`);
  }
}

async function startAct(context: ActionContext, { name, input: given }: Act, words: string[] = []): Promise<TaskView> {
  const place = await currentExtensions(context);
  const { root, capabilities, packProblems } = place.configuration;
  // A pack that did not load may be the one that tightens this action.
  const [broken] = packProblems;
  if (broken) throw new UsageError(broken);
  const capability = capabilities.find((it) => it.name === name);
  if (!capability) {
    const names = capabilities.map((it) => it.name);
    const guess = nearest(name, names);
    throw new UsageError(`There is no action ${name}. ${guess ? `Did you mean ${guess}?` : "See: baton capabilities"}`);
  }
  const fromWords = words[0]?.startsWith("{") ? parseJson(words.join(" ")) : inputFrom(words, capability.input);
  const input = { ...given, ...fromWords };
  const fault = faultInInput(capability, input);
  if (fault) throw new UsageError(fault);
  const lack = await whyUnavailable(capability, place);
  if (lack) throw new Refusal(`${name} cannot run now. ${lack}`);
  planOf(capability, input, place);
  return startTask(context, {
    text: `${name} ${JSON.stringify(input)}`,
    title: `${name}: ${capability.description}`,
    cwd: root,
    kind: "act",
    inPlace: true,
    act: { name, input },
    opening: () => [{ type: "task.configured", choices: { agent: "pack" } }, queue({ role: "act" })],
  });
}

export const act = defineAction({
  name: "act",
  summary: "Carry out an action of a capability pack. Its input is key=value pairs or JSON",
  input: z.object({
    action: text,
    input: z._default(z.record(z.string(), z.unknown()), {}),
    words: z._default(z.array(z.string()), []),
  }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "act <action> [words...]",
    help: { group: "Other tools and machines", example: 'baton act jira.apply key=PROJ-1 comment="Fixed in 2.1"' },
    flags: [{ spec: "--input <json>", help: "the input as JSON; - reads it from stdin", field: "json" }],
  },
  needsRepository: true,
  run: ({ action, input, words }, context) =>
    startAct(context, { name: action.toLowerCase().replaceAll("_", "-"), input }, words),
});

export const post = defineAction({
  name: "post",
  summary: "Post a task's result on the issue that it was started from, after approval",
  input: z.object({ task: taskId }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "post <task>", help: { group: "Other tools and machines", example: "baton post 4" } },
  run({ task: id }, context) {
    const { store, secrets } = context.app;
    const task = store.tasks.get(id);
    const [{ issue, ending, repo }, result] = [task, leadRun(task)?.result];
    if (!issue) throw new Refusal(`Task ${id} was not started from an issue.`);
    if (!result) throw new Refusal(`Task ${id} has no result yet.`);
    const landed = ending?.how === "accepted" && (ending.pullRequest ?? ending.commit);
    const comment = secrets.redact(result).slice(0, RESULT_CHARS) + (landed ? `\n\nThe change: ${landed}` : "");
    return startAct({ ...context, cwd: repo }, commentOn(issue, comment));
  },
});
