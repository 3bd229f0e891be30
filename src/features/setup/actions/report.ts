// Free text may hold anything, so none is copied into a bug report and then cleaned: each part picks out only
// numbers, switches and words that Baton chose.

import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import * as z from "zod/mini";
import manifest from "../../../../package.json" with { type: "json" };
import { settingsFile } from "../../../config/settings.js";
import { Refusal } from "../../../core/errors.js";
import { stateOf, TASK_STATES, type Task } from "../../../core/task.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../../engine/actions/action.js";
import { projectRoot } from "../../../engine/actions/current-project.js";
import { boolean, number, string, stringOrNull, strings } from "../../../engine/actions/outputs.js";
import type { App } from "../../../engine/app.js";
import { configurationFor } from "../../../engine/configuration.js";
import { sandboxFault } from "../../../engine/sandbox/sandbox.js";
import { describeMachine } from "../../../system/sandbox/trial.js";
import { gitVersion } from "../../../workspace/repository.js";
import { reportAgents } from "../../agents/reports.js";
import { doctor } from "./doctor.js";

const LOG_TAIL_BYTES = 256 * 1024;
const LOG_LINES = 200;
const TASKS = 10;
const RUNS = 10;
const EVENTS = 40;

/** Numbers, switches and choices from a fixed list. Of the rest, only whether or how often it is set. */
function outlineSetting(schema: z.core.$ZodType, value: unknown): unknown {
  if (value === undefined || typeof value === "number" || typeof value === "boolean") return value;
  if (schema instanceof z.ZodMiniOptional) return outlineSetting(schema.def.innerType, value);
  if (schema instanceof z.ZodMiniEnum) return value;
  if (!(value instanceof Object)) return "(set)";
  if (!(schema instanceof z.ZodMiniObject)) return `(${Object.keys(value).length} set)`;
  const fields = Object.entries<z.core.$ZodType>(schema.shape);
  return Object.fromEntries(fields.map(([name, field]) => [name, outlineSetting(field, Reflect.get(value, name))]));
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

function outlineTask(task: Task): Record<string, unknown> {
  return {
    id: task.id,
    kind: task.kind,
    state: stateOf(task),
    mode: task.choices.mode,
    workspace: task.workspace.kind,
    next: task.next?.role,
    failure: task.failure?.kind,
    requests: task.requests.map(({ kind }) => kind),
    warnings: Object.keys(task.warnings),
    runs: task.runs.slice(-RUNS).map(({ role, agent, node, outcome, failure, startedAt, endedAt, checks }) => ({
      role,
      agent,
      onNode: Boolean(node),
      outcome,
      failure: failure?.kind,
      seconds: endedAt && Math.round((endedAt - startedAt) / 1000),
      checksPassed: checks.map(({ passed }) => passed),
    })),
  };
}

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

function tailOf(file: string): string {
  const descriptor = openSync(file, "r");
  try {
    const buffer = Buffer.alloc(LOG_TAIL_BYTES);
    const position = Math.max(0, fstatSync(descriptor).size - buffer.length);
    return buffer.toString("utf8", 0, readSync(descriptor, buffer, { position }));
  } finally {
    closeSync(descriptor);
  }
}

const ERROR_CLASS = /(?:Type|Range|Reference|Syntax|Sqlite|Git|Abort|Aggregate)?Error\b/.source;
const SAFE_PARTS = [
  new RegExp(`^(\\d{4}-[\\d-]+T[\\d:.]+Z) \\[\\d+\\]( ${ERROR_CLASS})?`),
  new RegExp(`^(${ERROR_CLASS})`),
  /^ +(at )(?:.* \()?((?:baton|node):[\w@./-]+:\d+:\d+)\)?(?: \{)?$/,
  /^ +(code: '(?:E[A-Z]{2,14}|(?:ERR|SQLITE)_[A-Z_]+)')/,
];

/** The times, classes, codes and stack frames of the latest errors, without their messages. */
function outlineLog(file: string): string[] {
  let lines: string[];
  try {
    lines = existsSync(file) ? tailOf(file).split("\n") : [];
  } catch (error) {
    return [`The log can't be read: ${(error as NodeJS.ErrnoException).code}`];
  }
  const kept = lines.flatMap((line) => SAFE_PARTS.flatMap((part) => part.exec(line)?.slice(1).join("") ?? []));
  return kept.slice(-LOG_LINES);
}

const outline = z.record(string, z.unknown());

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
