import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import * as z from "zod/mini";
import manifest from "../../../../package.json" with { type: "json" };
import { settingsFile } from "../../../config/settings.js";
import { Refusal } from "../../../core/errors.js";
import { TASK_STATES } from "../../../core/task.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../../engine/actions/action.js";
import { projectRoot } from "../../../engine/actions/current-project.js";
import { boolean, number, string, stringOrNull, strings } from "../../../engine/actions/outputs.js";
import type { App } from "../../../engine/app.js";
import { configurationFor } from "../../../engine/configuration.js";
import { sandboxFault } from "../../../engine/sandbox/sandbox.js";
import { describeMachine } from "../../../system/sandbox/trial.js";
import { gitVersion } from "../../../workspace/repository.js";
import { reportAgents } from "../../agents/reports.js";
import { outlineLog, outlineSetting, outlineTask } from "../report.js";
import { doctor } from "./doctor.js";

const TASKS = 10;
const EVENTS = 40;

const outline = z.record(string, z.unknown());

function latestTasks({ store: { tasks, log } }: App): Record<string, unknown>[] {
  const latest = TASK_STATES.flatMap((state) => tasks.inStates([state], TASKS));
  return latest
    .sort((a, b) => b.updatedAt - a.updatedAt)
    .slice(0, TASKS)
    .map((task) => {
      const events = [...log.read(task.id, log.cursorBack(task.id, EVENTS))];
      return { ...outlineTask(task), events: events.map(({ type }) => type).join(" ") };
    });
}

/** Empty if the settings can't be read, which the findings then say. */
async function describeSetup(context: ActionContext) {
  const { app, configFile } = context;
  try {
    const configuration = configurationFor(app, { repo: await projectRoot(context), configFile });
    const agents = await reportAgents(app, configuration);
    return {
      sandboxFault: (await sandboxFault(configuration.settings, app.env))?.kind,
      agents: agents.map(({ id, version, available }) => ({ id, version: version ?? null, available })),
      settings: outlineSetting(settingsFile, configuration.settings) as Record<string, unknown>,
    };
  } catch (error) {
    if (error instanceof Refusal) return {};
    throw error;
  }
}

export const bugReport = defineAction({
  name: "bug-report",
  summary: "Print what a bug report needs, with no keys, paths, commands or text of any task",
  input: z.object({}),
  output: z.object({
    versions: z.object({ baton: string, node: string, git: stringOrNull }),
    machine: outline,
    findings: strings,
    sandboxFault: z.optional(string),
    agents: z.optional(z.array(z.object({ id: string, version: stringOrNull, available: boolean }))),
    settings: z.optional(outline),
    counts: z.optional(z.record(string, number)),
    tasks: z.optional(z.array(outline)),
    logs: z.object({ baton: strings, hub: strings }),
  }),
  access: LOCAL_ONLY,
  command: { usage: "doctor --report" },
  readOnly: true,
  runsWithoutStore: true,
  async run(input, context) {
    const { app } = context;
    const { findings } = await doctor.run(input, context);
    const git = await gitVersion().catch(() => undefined);
    const { bubblewrap, ...machine } = describeMachine(app.env);
    const logOf = (name: string): string[] => outlineLog(join(app.home.logs, `${name}.log`));
    return {
      versions: { baton: manifest.version, node: process.version, git: git?.version ?? null },
      machine: {
        ...machine,
        arch: process.arch,
        cores: availableParallelism(),
        gigabytes: Math.round(totalmem() / 2 ** 30),
        hasBubblewrap: Boolean(bubblewrap),
      },
      findings: findings.map(({ topic, status }) => `${topic}: ${status}`),
      ...(!app.fault && {
        ...(await describeSetup(context)),
        counts: app.store.tasks.counts(),
        tasks: latestTasks(app),
      }),
      logs: { baton: logOf("baton"), hub: logOf("hub") },
    };
  },
  text: (report) => JSON.stringify(report, null, 2),
});
