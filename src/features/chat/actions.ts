import * as z from "zod/mini";
import { EFFORTS } from "../../core/agent.js";
import { Refusal } from "../../core/errors.js";
import { defaultMode } from "../../core/mode.js";
import { isBusy, stateOf, type Task, titleOf } from "../../core/task.js";
import { ANYONE, actualFolder, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { currentConfiguration, listProjectFiles } from "../../engine/actions/current-project.js";
import { choices, mode, taskId, text } from "../../engine/actions/fields.js";
import { string, stringOrNull, strings, taskView, taskWith } from "../../engine/actions/outputs.js";
import { currentView, watchUntil } from "../../engine/actions/task-queries.js";
import { updateOpenTask } from "../../engine/actions/task-updates.js";
import { configurationFor } from "../../engine/configuration.js";
import { environmentForNewAgent, saveEnvironment } from "../../engine/environment/task-environment.js";
import { inspectAttachment, storeAttachments } from "../../engine/run/attachments.js";
import { confirmAgent, namesProvider, resolveModelFor } from "../../engine/run/routing.js";
import { taskFolder } from "../../system/paths.js";
import { closeTask } from "../accept/cleanup.js";
import { createTask } from "../tasks/create.js";

const MAX_PATHS = 20_000;
const EXPAND =
  "Do not do this work. Study the repository briefly, then rewrite the request below as a clear brief for an engineer: the goal, the files concerned, constraints, and how to tell that it is done. Answer with the brief alone.";

export const choose = defineAction({
  name: "choose",
  summary: "Set the agent, model or effort of a task's next run. With no task, only check them",
  input: z.object({
    task: z.optional(taskId),
    agent: choices.agent,
    model: choices.model,
    effort: choices.effort,
    currentAgent: z.optional(text),
  }),
  output: z.partial(z.object({ agent: string, model: stringOrNull, effort: z.enum(EFFORTS) })),
  access: PEOPLE,
  async run({ task: id, agent: name, model: typed, effort, currentAgent }, context) {
    const { app } = context;
    const task = id === undefined ? undefined : app.store.tasks.get(id);
    const configuration = task ? configurationFor(app, task) : await currentConfiguration(context);
    const wanted = name ?? (typed && namesProvider(typed, configuration, app.env) ? "builtin" : undefined);
    const env = task && wanted ? environmentForNewAgent(context, task) : app.env;
    const agent = wanted && (confirmAgent(wanted, configuration, env, typed)?.id ?? "auto");
    const user = agent ?? task?.choices.agent ?? currentAgent ?? configuration.settings.routing.default;
    const model = typed && (await resolveModelFor(user, typed, configuration, env));
    const chosen = { ...(agent && { agent, model: null }), ...(model && { model }), ...(effort && { effort }) };
    if (task) {
      updateOpenTask(context, task.id, () => {
        if (wanted) saveEnvironment(context, task, env);
        return [{ type: "task.configured", choices: chosen }];
      });
    }
    return chosen;
  },
});

export const rename = defineAction({
  name: "rename",
  summary: "Give a task another title",
  input: z.object({ task: taskId, title: text }),
  output: taskView,
  access: PEOPLE,
  run({ task, title }, context) {
    const { store, secrets } = context.app;
    store.tasks.append(task, context.actor, [{ type: "task.renamed", title: titleOf(secrets.redact(title)) }]);
    return currentView(context, task);
  },
});

export const paths = defineAction({
  name: "paths",
  summary: "The files here, for completing a path",
  input: z.object({}),
  output: strings,
  access: PEOPLE,
  readOnly: true,
  async run(_input, context) {
    const [{ cwd }, { files, secrets }] = [context, await listProjectFiles(context)];
    return files
      .filter((file) => file.startsWith(`${cwd}/`) && !secrets.includes(file))
      .slice(0, MAX_PATHS)
      .map((file) => file.slice(cwd.length + 1));
  },
});

export const expand = defineAction({
  name: "expand",
  summary: "Have an agent turn a few words into a brief, read-only",
  input: z.object({ text, agent: choices.agent }),
  output: z.object({ brief: string }),
  access: PEOPLE,
  needsRepository: true,
  async run(input, context) {
    const { app, cwd, configFile } = context;
    const request = { text: `Expand into a brief\n\n${EXPAND}\n\n${input.text}`, agent: input.agent };
    const { id } = (await createTask(context, { ...request, cwd, configFile, inPlace: true, mode: "observe" })).task;
    const current = (): Task => app.store.tasks.get(id);
    const { runs, failure } = await watchUntil(context, () => !isBusy(stateOf(current())) && current());
    await closeTask(context, id);
    const brief = runs.at(-1)?.result;
    if (!brief) throw new Refusal(`The agent wrote no brief. ${failure?.message ?? ""}`);
    return { brief };
  },
});

export const checkMode = defineAction({
  name: "check-mode",
  summary: "Check that the caller may choose a mode",
  input: z.object({ mode: choices.mode }),
  output: z.object({ mode: choices.mode }),
  access: PEOPLE,
  run: (input) => input,
});

export const addFiles = defineAction({
  name: "add-files",
  summary: "Add files to a task, for its next run",
  input: z.object({ task: taskId, attachments: z.array(text) }),
  output: taskWith({ stored: strings }),
  access: PEOPLE,
  run({ task: id, attachments }, context) {
    const sources = attachments.map((path) => inspectAttachment(actualFolder(context), path));
    const folder = taskFolder(context.app.home, id);
    const view = updateOpenTask(context, id, (task) => [
      { type: "task.attached", attachments: storeAttachments(sources, folder, task.attachments.length) },
    ]);
    const all = context.app.store.tasks.get(id).attachments;
    return { ...view, stored: all.slice(all.length - sources.length).map(({ path }) => path) };
  },
});

export const usualMode = defineAction({
  name: "usual-mode",
  summary: "The mode that a new task gets here if none is named",
  input: z.object({ inPlace: z._default(z.boolean(), false) }),
  output: z.object({ mode }),
  access: ANYONE,
  readOnly: true,
  run: async ({ inPlace }, context) => ({
    mode: defaultMode((await currentConfiguration(context)).settings.mode, inPlace),
  }),
});
