import * as z from "zod/mini";
import { proposeChecks } from "../../config/init.js";
import { Refusal } from "../../core/errors.js";
import { refuseIfRunning } from "../../core/lifecycle.js";
import { type Task, workingFolder } from "../../core/task.js";
import { defineAction, PEOPLE } from "../../engine/actions/action.js";
import { flag, taskId, toggle } from "../../engine/actions/fields.js";
import { boolean, number, ports, stringOrNull } from "../../engine/actions/outputs.js";
import { watchUntil } from "../../engine/actions/task-queries.js";
import type { App } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { whyNoSandbox } from "../../engine/sandbox/sandbox.js";
import { shellLine } from "../../system/shell.js";
import { prepareForShell } from "../shell/actions.js";
import { runningPreview, startPreview, stopPreview } from "./process.js";
import { previewPorts } from "./records.js";
import { PREVIEWS } from "./storage.js";

const START_SECONDS = 60;
const NODE_INSPECTOR_PORT = 9229;

const pages = (task: Task) => previewPorts(task).filter(({ port }) => port !== NODE_INSPECTOR_PORT);

/** With none set, the one that `init` would propose will do, but only where the sandbox confines it. */
async function devCommand(app: App, task: Task): Promise<string> {
  const { settings, untrusted } = configurationFor(app, task);
  if (settings.dev) return settings.dev;
  if (untrusted.some(({ kind }) => kind === "dev"))
    throw new Refusal("The project's dev command is not trusted. Review it with: baton trust");
  const own = task.folder && proposeChecks(workingFolder(task)).dev;
  const dev = own ? `${shellLine(["cd", `./${task.folder}`])} && ${own}` : proposeChecks(task.workspace.path).dev;
  if (dev && !(await whyNoSandbox(settings, app.env))) return dev;
  throw new Refusal(`No dev command is set. Add one to .baton/config.json, such as "dev": "${dev ?? "npm run dev"}"`);
}

export const preview = defineAction({
  name: "preview",
  summary: "Run the project's dev command in a task's sandbox, and print its URL",
  input: z.object({ task: taskId, stop: flag("--stop", "end the preview", toggle) }),
  output: z.object({ task: number, running: boolean, url: stringOrNull, ports }),
  access: PEOPLE,
  command: {
    usage: "preview <task>",
    help: { group: "Work in a task's folder", example: "baton preview 4" },
    slash: ["preview"],
  },
  async run({ task: id, stop }, context) {
    const { app } = context;
    const { tasks } = app.store;
    const task = tasks.get(id);
    if (stop) {
      if (!(await stopPreview(app, id))) context.warn(`Task ${id} had no preview.`);
      return { task: id, running: false, url: null, ports: [] };
    }
    if (!runningPreview(app, id)) {
      refuseIfRunning(task);
      startPreview(app, id, await devCommand(app, await prepareForShell(context, id)));
    }
    const deadline = performance.now() + START_SECONDS * 1000;
    const isSettled = (): boolean => !runningPreview(app, id) || pages(tasks.get(id)).length > 0;
    await watchUntil(context, () => isSettled() || performance.now() > deadline);
    if (!runningPreview(app, id))
      throw new Refusal(`The preview has ended. ${app.store.collection(PREVIEWS).get(id)?.ending ?? ""}`.trim());
    const listening = previewPorts(tasks.get(id));
    return { task: id, running: true, url: pages(tasks.get(id))[0]?.url ?? null, ports: listening };
  },
  text({ task, running, ports }, paint) {
    if (!running) return `The preview of task ${task} is stopped.`;
    const lines = ports.map(({ port, url }) => `${url}  ${paint("dim", `its port ${port}`)}`);
    const waiting = `It runs, but has opened no port in ${START_SECONDS} s. Once it does, see: baton open ${task}`;
    return [...(lines.length > 0 ? lines : [waiting]), paint("dim", `To end it: baton stop ${task}`)].join("\n");
  },
});
