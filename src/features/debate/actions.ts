import { join } from "node:path";
import * as z from "zod/mini";
import type { Configuration } from "../../config/load.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import { labelOf, type Participant } from "../../core/participant.js";
import { activeRun, type Task } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { choices, taskId, text } from "../../engine/actions/fields.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { updateOpenTask } from "../../engine/actions/task-updates.js";
import { configurationFor } from "../../engine/configuration.js";
import { namedAgent, participantNamed, refuseIfUnguarded } from "../../engine/run/routing.js";
import { isInside } from "../../system/paths.js";
import { createTask } from "../tasks/create.js";
import { readMentionedFiles } from "./mentioned-files.js";
import { type Debate, debateMarkdown, viewDebate } from "./turns.js";

const MAX_ROUNDS = 20;

const terms = z.object({
  question: text,
  rounds: z.optional(
    z
      .int("must be a number")
      .check(z.positive("must be above 0"), z.maximum(MAX_ROUNDS, `must be at most ${MAX_ROUNDS}`)),
  ),
  first: z.optional(text),
  blind: z.optional(z.boolean()),
  budget: choices.budget,
});

function asking(
  { app }: ActionContext,
  configuration: Configuration,
  cwd: string,
  { seats, questions }: Debate,
  input: z.output<typeof terms>,
): TaskEvent {
  const last = questions.at(-1);
  const opener = input.first && labelOf(participantNamed(input.first, configuration, app.env));
  const first = opener
    ? seats.findIndex((seat) => labelOf(seat) === opener || seat.agent === opener)
    : (last?.first ?? 0);
  if (first === -1) throw new UsageError(`The one who opens must be ${seats.map(labelOf).join(" or ")}.`);
  const sent = questions.flatMap(({ files }) => files);
  const files = readMentionedFiles(app, configuration, cwd, input.question).filter(
    (file) => !sent.some(({ path, text }) => path === file.path && text === file.text),
  );
  const question = {
    text: input.question,
    files,
    first,
    rounds: input.rounds ?? last?.rounds ?? 2,
    blind: input.blind ?? last?.blind ?? false,
  };
  return { type: "debate.asked", seats, question };
}

function debateOf({ id, debate }: Task): Debate {
  if (!debate) throw new Refusal(`Task ${id} is no debate.`);
  return debate;
}

export const debate = defineAction({
  summary: "Have two agents debate a question, read-only",
  input: z.extend(terms, {
    agents: z._default(z.array(text).check(z.length(2, "must be exactly two")), ["claude-code", "codex"]),
  }),
  callers: ANYONE,
  async run(input, context) {
    const { app, cwd, configFile } = context;
    const opening = (task: Task, configuration: Configuration): TaskEvent[] => {
      const seats: Participant[] = input.agents.map((name) => participantNamed(name, configuration, app.env));
      for (const { agent, model } of seats)
        refuseIfUnguarded(namedAgent(agent, configuration, app.env, model), "observe", task.workspace);
      return [asking(context, configuration, cwd, { seats, questions: [] }, input), queue({ role: "debate" })];
    };
    const { task } = await createTask(context, {
      kind: "debate",
      text: input.question,
      cwd,
      configFile,
      opening,
      mode: "observe",
      inPlace: true,
      budget: input.budget,
    });
    return currentView(context, task.id);
  },
});

/** It waits its turn if the debate is still going. */
export function askFollowUp(context: ActionContext, id: number, input: z.output<typeof terms>): TaskView {
  const { app, cwd } = context;
  return updateOpenTask(context, id, (task) => {
    const folder = isInside(cwd, task.repo) ? cwd : task.repo;
    const isGoing = task.next || activeRun(task) || task.requests.length > 0;
    return [
      ...(input.budget ? [{ type: "task.configured" as const, choices: { budget: input.budget } }] : []),
      asking(context, configurationFor(app, task), folder, debateOf(task), input),
      ...(isGoing ? [] : [queue({ role: "debate" })]),
    ];
  });
}

export const followUp = defineAction({
  summary: "Put a further question to the same two conversations",
  input: z.extend(terms, { task: taskId }),
  callers: PEOPLE,
  run: (input, context) => askFollowUp(context, input.task, input),
});

export const transcript = defineAction({
  summary: "A debate as Markdown",
  input: z.object({ task: taskId }),
  callers: ANYONE,
  run(input, { app }) {
    const task = app.store.tasks.get(input.task);
    return { markdown: debateMarkdown(viewDebate(debateOf(task), task.runs)) };
  },
});

export const specFromDebate = defineAction({
  summary: "Start a task whose spec is drafted from a debate's recap",
  input: z.object({ task: taskId, agent: choices.agent }),
  callers: PEOPLE,
  async run(input, context) {
    const source = context.app.store.tasks.get(input.task);
    const last = viewDebate(debateOf(source), source.runs).questions.findLast(({ recap }) => recap);
    if (!last) throw new Refusal(`The debate has no recap yet. See: baton open ${source.id}`);
    const text = `Carry out the recommendation on: ${last.text}\n\n# Recap of the debate\n\n${last.recap}`;
    const { task } = await createTask(context, {
      text,
      title: last.text,
      cwd: join(source.repo, source.folder ?? ""),
      configFile: source.configFile,
      agent: input.agent,
      spec: true,
    });
    return currentView(context, task.id);
  },
});
