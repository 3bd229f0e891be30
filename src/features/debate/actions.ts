import { readFileSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import * as z from "zod/mini";
import type { Configuration } from "../../config/load.js";
import type { Environment } from "../../core/agent.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import { mentionsIn } from "../../core/mentions.js";
import { labelOf, type Participant } from "../../core/participant.js";
import { activeRun, type Task } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import {
  type ActionContext,
  ANYONE,
  defineAction,
  LOCAL_ONLY,
  PEOPLE,
  PEOPLE_AND_MCP,
} from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { choices, flag, optionalText, positiveInt, taskId, text, toggle } from "../../engine/actions/fields.js";
import {
  boolean,
  describeFlowOutput,
  number,
  string,
  stringOrNull,
  strings,
  taskView,
} from "../../engine/actions/outputs.js";
import { updateOpenTask } from "../../engine/actions/task-updates.js";
import type { App } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { policyContextIn } from "../../engine/gate/policy-context.js";
import { namedAgent, participantNamed, refuseIfUnguarded } from "../../engine/run/routing.js";
import { decide } from "../../policy/decide.js";
import { isInside, statOf } from "../../system/paths.js";
import { plain } from "../../text/format.js";
import { startTask } from "../tasks/create.js";
import { type Debate, type DebateQuestion, nextTurn, viewDebate } from "./flow.js";
import { debateMarkdown, saveTranscript } from "./transcript.js";

const MAX_ROUNDS = 20;
const MAX_FILE_BYTES = 200 * 1024;

const terms = z.object({
  question: text,
  rounds: flag(
    "--rounds <n>",
    "turns for each; 2 by default",
    z.optional(positiveInt.check(z.maximum(MAX_ROUNDS, `must be at most ${MAX_ROUNDS}`))),
  ),
  first: flag("--first <agent>", "the agent that speaks first", optionalText),
  blind: flag("--blind", "both answer independently first", toggle),
  budget: choices.budget,
});
type Terms = z.output<typeof terms>;

const agents = flag(
  "--agents <a,b>",
  "each an agent, agent:model or provider:model; claude-code,codex by default",
  z._default(z.array(text).check(z.length(2, "must be exactly two")), ["claude-code", "codex"]),
);

const debateId = flag("--task <id>", "the debate to go on with, export or draft a spec from", taskId);

describeFlowOutput(() => {
  const turn = { agent: string, seat: number, round: number };
  const question = z.object({
    text: string,
    files: strings,
    rounds: number,
    first: number,
    blind: boolean,
    recap: stringOrNull,
    turns: z.array(z.object({ ...turn, run: number, text: string })),
  });
  const next = z.nullable(z.object({ ...turn, role: string, question: number }));
  return { view: { debate: z.nullable(z.object({ agents: strings, questions: z.array(question), next })) } };
});

function seatOf(name: string, seats: Participant[], configuration: Configuration, env: Environment): number {
  const opener = labelOf(participantNamed(name, configuration, env));
  const seat = seats.findIndex((it) => labelOf(it) === opener || it.agent === opener);
  if (seat === -1) throw new UsageError(`The one who opens must be ${seats.map(labelOf).join(" or ")}.`);
  return seat;
}

/** The files that a text names with @. They go to model services unasked, so each must be one that an agent could read. */
function readMentionedFiles(
  app: App,
  configuration: Configuration,
  cwd: string,
  question: string,
): DebateQuestion["files"] {
  const { root } = configuration;
  const policyContext = policyContextIn(app, root, configuration, { confinable: false, secrets: [] });
  return mentionsIn(question).map((tag) => {
    const refuse = (cause: string): UsageError => new UsageError(`@${tag} can't be sent: ${cause}.`);
    const path = resolve(cwd, tag);
    const stats = statOf(path);
    if (!stats?.isFile())
      throw refuse(stats ? "it is not a file" : "there is no such file. Put a name that is no file in backticks");
    if (!isInside(realpathSync(path), root)) throw refuse("it lies outside the repository");
    const { decision, reason } = decide({ tool: "read", operations: [{ type: "read", path }] }, policyContext);
    if (decision !== "allow") throw refuse(reason.replace(/\.$/, ""));
    if (stats.size > MAX_FILE_BYTES) throw refuse("it is over the limit of 200 KB");
    const text = new TextDecoder().decode(readFileSync(path));
    if (text.includes("\0")) throw refuse("it is binary or UTF-16");
    const [secret] = app.secrets.find(text);
    if (secret) throw refuse(`it holds a secret (${secret.kind})`);
    return { path: relative(root, path), text };
  });
}

function asking(app: App, configuration: Configuration, cwd: string, debate: Debate, input: Terms): TaskEvent {
  const { seats, questions } = debate;
  const last = questions.at(-1);
  const first = input.first ? seatOf(input.first, seats, configuration, app.env) : (last?.first ?? 0);
  // A question that was dropped may have reached neither side.
  const sent = questions.flatMap(({ files, isDropped }) => (isDropped ? [] : files));
  const files = readMentionedFiles(app, configuration, cwd, input.question).filter(
    (file) => !sent.some(({ path, text }) => path === file.path && text === file.text),
  );
  const rounds = input.rounds ?? last?.rounds ?? 2;
  const blind = input.blind ?? last?.blind ?? false;
  return { type: "debate.asked", seats, question: { text: input.question, files, first, rounds, blind } };
}

function debateOf({ id, debate }: Task): Debate {
  if (!debate) throw new Refusal(`Task ${id} is no debate.`);
  return debate;
}

const isGoing = (task: Task): boolean => Boolean(task.next || activeRun(task)) || task.requests.length > 0;

export const debate = defineAction({
  name: "debate",
  summary: "Have two agents debate a question, read-only. @path sends a file",
  input: z.extend(terms, { agents }),
  output: taskView,
  access: PEOPLE_AND_MCP,
  command: {
    usage: "debate [question|-]",
    help: { group: "Second opinions", example: 'baton debate "Should @src/queue.ts use SQLite?" --wait' },
    startsTask: true,
  },
  tool: "debate",
  needsRepository: true,
  async run(input, context) {
    const { app, cwd } = context;
    const opening = (task: Task, configuration: Configuration): TaskEvent[] => {
      const seats: Participant[] = input.agents.map((name) => participantNamed(name, configuration, app.env));
      for (const { agent, model } of seats)
        refuseIfUnguarded(namedAgent(agent, configuration, app.env, model), "observe", task.workspace);
      return [asking(app, configuration, cwd, { seats, questions: [] }, input), queue({ role: "debate" })];
    };
    const { question, budget } = input;
    return startTask(context, { kind: "debate", text: question, opening, mode: "observe", inPlace: true, budget });
  },
});

/** It waits its turn if the debate is still going. */
export function askFollowUp(context: ActionContext, id: number, input: Terms): TaskView {
  const { app, cwd } = context;
  return updateOpenTask(context, id, (task) => {
    const folder = isInside(cwd, task.repo) ? cwd : task.repo;
    return [
      ...(input.budget ? [{ type: "task.configured" as const, choices: { budget: input.budget } }] : []),
      asking(app, configurationFor(app, task), folder, debateOf(task), input),
      ...(isGoing(task) ? [] : [queue({ role: "debate" })]),
    ];
  });
}

export const followUp = defineAction({
  name: "follow-up",
  summary: "Put a further question to the same two conversations",
  input: z.extend(terms, { task: debateId }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "debate --task [question|-]", startsTask: true },
  run: (input, context) => askFollowUp(context, input.task, input),
});

export const transcript = defineAction({
  name: "transcript",
  summary: "Print a debate as Markdown",
  input: z.object({ task: debateId }),
  output: z.object({ markdown: string }),
  access: ANYONE,
  command: { usage: "debate --task --export" },
  readOnly: true,
  run(input, { app }) {
    const task = app.store.tasks.get(input.task);
    return { markdown: debateMarkdown(debateOf(task), task.runs) };
  },
  text: ({ markdown }) => plain(markdown),
});

export const saveDebate = defineAction({
  name: "save-debate",
  summary: "Bring a debate's Markdown file up to date, and return its path",
  input: z.object({ task: taskId }),
  output: z.object({ file: string }),
  access: LOCAL_ONLY,
  run(input, { app }) {
    const task = app.store.tasks.get(input.task);
    return { file: saveTranscript(app, task.id, debateOf(task), task.runs) };
  },
});

export const checkDebate = defineAction({
  name: "check-debate",
  summary: "Check the settings of a debate's next question, and return its two participants",
  input: z.extend(z.omit(terms, { question: true }), { task: z.optional(taskId), agents }),
  output: z.object({ agents: strings }),
  access: PEOPLE,
  readOnly: true,
  async run(input, context) {
    const { env, store } = context.app;
    const configuration = await currentConfiguration(context);
    const seats = input.task
      ? debateOf(store.tasks.get(input.task)).seats
      : input.agents.map((name) => participantNamed(name, configuration, env));
    if (input.first) seatOf(input.first, seats, configuration, env);
    return { agents: seats.map(labelOf) };
  },
});

export const dropQuestions = defineAction({
  name: "drop-questions",
  summary: "Forget a debate's queued questions, and one that was interrupted",
  input: z.object({ task: taskId }),
  output: taskView,
  access: PEOPLE,
  run: ({ task: id }, context) =>
    updateOpenTask(context, id, (task) => {
      const next = nextTurn({ debate: debateOf(task), runs: task.runs });
      const isLast = next?.question === debateOf(task).questions.length - 1;
      if (!next || (isLast && isGoing(task))) throw new Refusal("No question is waiting.");
      return [{ type: "debate.dropped", isGoing: isGoing(task) }];
    }),
});

export const specFromDebate = defineAction({
  name: "spec-from-debate",
  summary: "Start a task whose spec is drafted from a debate's recap",
  input: z.object({ task: debateId, agent: optionalText }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "debate --task --to-spec", startsTask: true },
  async run({ task: id, agent }, context) {
    const source = context.app.store.tasks.get(id);
    const last = viewDebate(debateOf(source), source.runs).questions.findLast(({ recap }) => recap);
    if (!last) throw new Refusal(`The debate has no recap yet. See: baton open ${source.id}`);
    const text = `Carry out the recommendation on: ${last.text}\n\n# Recap of the debate\n\n${last.recap}`;
    const cwd = join(source.repo, source.folder ?? "");
    return startTask(context, { text, title: last.text, cwd, configFile: source.configFile, agent, spec: true });
  },
});
