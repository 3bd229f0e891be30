import { join } from "node:path";
import * as z from "zod/mini";
import { readProjectDocuments } from "../config/documents.js";
import { Refusal } from "../domain/errors.js";
import { defaultMode } from "../domain/mode.js";
import { isBusy, stateOf, titleOf } from "../domain/task.js";
import { inspectAttachment, storeAttachments } from "../runner/attachments.js";
import { closeTask } from "../runner/clean-up.js";
import { configurationFor } from "../runner/configuration.js";
import { createTask } from "../runner/create.js";
import { environmentForNewAgent, keepEnvironment } from "../runner/environment.js";
import { confirmAgent } from "../runner/routing.js";
import { ANYONE, actualFolder, defineAction, PEOPLE } from "./action.js";
import { changeOpen } from "./changing.js";
import { choices, taskId, text } from "./fields.js";
import { configurationHere, filesHere } from "./here.js";
import { present, watchUntil } from "./inbox.js";

const MAX_PATHS = 20_000;
const EXPAND =
  "Do not do this work. Study the repository briefly, then rewrite the request below as a clear brief for an engineer: the goal, the files concerned, constraints, and how to tell that it is done. Answer with the brief alone.";

export const choose = defineAction({
  summary: "Set the agent, model or effort of a task's next run. With no task, only check them",
  input: z.object({ task: z.optional(taskId), agent: choices.agent, model: choices.model, effort: choices.effort }),
  callers: PEOPLE,
  async run({ task: id, agent: name, model, effort }, context) {
    const { baton } = context;
    const task = id === undefined ? undefined : baton.store.tasks.get(id);
    const configuration = task ? configurationFor(baton, task) : await configurationHere(context);
    const wanted = name ?? (model?.includes(":") ? "builtin" : undefined);
    const env = task && wanted ? environmentForNewAgent(context, task) : baton.env;
    const agent = wanted && (confirmAgent(wanted, configuration, env, model)?.id ?? "auto");
    const chosen = { ...(agent && { agent, model: null }), ...(model && { model }), ...(effort && { effort }) };
    if (task) {
      changeOpen(context, task.id, () => {
        if (wanted) keepEnvironment(context, task, env);
        return [{ type: "task.configured", choices: chosen }];
      });
    }
    return chosen;
  },
});

export const rename = defineAction({
  summary: "Give a task another title",
  input: z.object({ task: taskId, title: text }),
  callers: PEOPLE,
  run({ task, title }, context) {
    context.baton.store.tasks.update(task, context.actor, () => [
      { type: "task.renamed", title: titleOf(context.baton.secrets.redact(title)) },
    ]);
    return present(context, task);
  },
});

export const insight = defineAction({
  summary: "The agent's checklist and its use of the context window, where it reports them",
  input: z.object({ task: taskId, clearChecklist: z.optional(z.boolean()) }),
  callers: PEOPLE,
  run({ task, clearChecklist }, { baton, actor }) {
    const { log, tasks } = baton.store;
    const { runs } = tasks.get(task);
    if (clearChecklist) tasks.append(task, actor, [{ type: "trace.checklist", run: runs.length, items: [] }]);
    const context = log.latest(task, "trace.context");
    return {
      checklist: log.latest(task, "trace.checklist")?.items ?? null,
      context: context?.run === runs.length ? context.use : null,
    };
  },
});

export const projectContext = defineAction({
  summary: "The project documents that every brief holds",
  input: z.object({}),
  callers: ANYONE,
  run: async (_input, context) => readProjectDocuments((await configurationHere(context)).root),
});

export const paths = defineAction({
  summary: "The files here, for completing a path",
  input: z.object({}),
  callers: PEOPLE,
  async run(_input, context) {
    const [{ cwd }, { files, secrets }] = [context, await filesHere(context)];
    return files
      .filter((file) => file.startsWith(`${cwd}/`) && !secrets.includes(file))
      .slice(0, MAX_PATHS)
      .map((file) => file.slice(cwd.length + 1));
  },
});

export const expand = defineAction({
  summary: "Have an agent turn a few words into a brief, read-only",
  input: z.object({ text, agent: choices.agent }),
  callers: PEOPLE,
  async run(input, context) {
    const { baton, cwd, configFile } = context;
    const order = {
      text: `Expand into a brief\n\n${EXPAND}\n\n${input.text}`,
      cwd,
      configFile,
      agent: input.agent,
      inPlace: true,
    };
    const { id } = (await createTask(context, { ...order, mode: "observe" })).task;
    const { runs, failure } = await watchUntil(
      context,
      () => !isBusy(stateOf(baton.store.tasks.get(id))) && baton.store.tasks.get(id),
    );
    await closeTask(context, id);
    const brief = runs.at(-1)?.result;
    if (!brief) throw new Refusal(`The agent wrote no brief. ${failure?.message ?? ""}`);
    return { brief };
  },
});

export const checkMode = defineAction({
  summary: "Check that the caller may choose a mode",
  input: z.object({ mode: choices.mode }),
  callers: PEOPLE,
  run: (input) => input,
});

export const addFiles = defineAction({
  summary: "Add files to a task, for its next run",
  input: z.object({ task: taskId, attachments: z.array(text) }),
  callers: PEOPLE,
  run({ task: id, attachments }, context) {
    const sources = attachments.map((path) => inspectAttachment(actualFolder(context), path));
    const folder = join(context.baton.home.tasks, String(id));
    return changeOpen(context, id, (task) => [
      { type: "task.attached", attachments: storeAttachments(sources, folder, task.attachments.length) },
    ]);
  },
});

export const usualMode = defineAction({
  summary: "The mode that a new task gets here if none is named",
  input: z.object({ inPlace: z._default(z.boolean(), false) }),
  callers: ANYONE,
  run: async ({ inPlace }, context) => ({
    mode: defaultMode((await configurationHere(context)).settings.mode, inPlace),
  }),
});
