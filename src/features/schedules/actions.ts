import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { flag, optionalText, positiveInt, text } from "../../engine/actions/fields.js";
import { boolean, number, numberOrNull, string, stringOrNull, taskView } from "../../engine/actions/outputs.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { callerEnvironment } from "../../engine/environment/task-environment.js";
import { columns, localTime, oneLine, type Paint } from "../../text/format.js";
import { describeHead, findRepository } from "../../workspace/repository.js";
import { ensureHub } from "../hub/actions.js";
import { prepareTask } from "../tasks/create.js";
import { resolveOptions, taskOptions } from "../tasks/new-task.js";
import { dropUnusedEnvironments, keepEnvironment } from "./environment.js";
import { nextFiring, prepareFiring } from "./fire.js";
import { SCHEDULES, type Schedule } from "./storage.js";

const scheduleView = z.object({
  id: number,
  cron: string,
  timezone: string,
  request: string,
  repo: string,
  land: boolean,
  paused: boolean,
  nextAt: stringOrNull,
  lastTask: numberOrNull,
  problem: stringOrNull,
});
type ScheduleView = z.output<typeof scheduleView>;

function viewOf(
  id: number,
  { cron, timezone, request, repo, options, nextAt, lastTask, problem }: Schedule,
): ScheduleView {
  const next = { paused: nextAt === null, nextAt: nextAt === null ? null : new Date(nextAt).toISOString() };
  return { id, cron, timezone, request, repo, land: options.land === true, ...next, lastTask, problem };
}

function renderSchedules(all: ScheduleView[], paint: Paint): string {
  const rows = all.flatMap(({ id, cron, timezone, request, nextAt, land, problem }) => [
    [
      paint("bold", String(id)),
      `${cron} (${timezone})`,
      nextAt ? `next at ${localTime(nextAt)}` : "paused",
      oneLine(request, 60) + (land ? " (lands by itself)" : ""),
    ],
    ...(problem ? [["", "", "", paint("yellow", oneLine(problem, 120))]] : []),
  ]);
  return columns(rows) || 'No schedules. Add one: baton schedule add "0 3 * * *" "what you want done"';
}

function scheduleNumbered({ app }: ActionContext, id: number): Schedule {
  const schedule = app.store.collection(SCHEDULES).get(id);
  if (!schedule) throw new Refusal(`There is no schedule ${id}. See them with: baton schedule list`);
  return schedule;
}

function timezoneNamed(timeZone: string | undefined): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    throw new UsageError(`"${timeZone}" is no time zone. Write one such as Europe/Paris or UTC.`);
  }
}

const one = z.object({ schedule: positiveInt });

export const list = defineAction({
  name: "schedules",
  summary: "List the schedules",
  input: z.object({}),
  output: z.array(scheduleView),
  access: ANYONE,
  command: {
    usage: ["schedule", "schedule list"],
    help: {
      group: "Start work",
      example: 'baton schedule add "0 3 * * 1" "update the dependencies" --land',
      summary: "Recurring tasks: add, list, run, pause, resume or remove",
    },
    slash: ["schedule"],
  },
  readOnly: true,
  run(_input, { app }) {
    const all = app.store.collection(SCHEDULES).entries();
    return all.map(([id, it]) => viewOf(Number(id), it)).sort((a, b) => a.id - b.id);
  },
  text: renderSchedules,
});

export const add = defineAction({
  name: "add-schedule",
  summary: "Start this task at the times that a cron expression gives",
  input: z.extend(taskOptions, {
    cron: text,
    request: text,
    timezone: flag("--timezone <zone>", "such as Europe/Paris; by default this computer's", optionalText),
  }),
  output: scheduleView,
  access: LOCAL_ONLY,
  command: { usage: "schedule add <cron> <request|->" },
  needsOwnProcess: true,
  async run({ cron, request, timezone: zone, ...given }, context) {
    const { app, cwd, configFile } = context;
    const timing = { cron: cron.trim(), timezone: timezoneNamed(zone) };
    const nextAt = nextFiring(timing);
    if (nextAt === null) throw new UsageError(`"${cron}" names no time that is still to come.`);
    if (timing.cron.split(/\s+/).length > 5)
      context.warn(`"${cron}" has over five fields, so the first is read as seconds.`);
    // Otherwise it would work on whichever branch happened to be checked out that night.
    const repository = given.inPlace ? undefined : await findRepository(cwd);
    const base = given.base ?? (repository && (await describeHead(repository)).branch) ?? undefined;
    const resolved = await resolveOptions({ ...given, base }, context);
    // This refuses now whatever would stop each firing, and makes nothing.
    await prepareTask(context, { ...resolved, text: request });

    const [repo, options] = [await projectRoot(context), { ...given, base, attachments: resolved.attachments ?? [] }];
    const schedule = { ...timing, request, options, repo, cwd, configFile, nextAt, lastTask: null, problem: null };
    const id = app.store.db.write(() => {
      const id = app.store.db.count("schedule");
      keepEnvironment(app, id, callerEnvironment(context, repo));
      app.store.collection(SCHEDULES).set(id, schedule);
      return id;
    });
    await ensureHub(context).catch((error) =>
      context.warn(`It fires only when you run a command, until the hub runs. ${error.message}`),
    );
    return viewOf(id, schedule);
  },
  text: (added, paint) =>
    `${renderSchedules([added], paint)}\nThe hub keeps the time. To have it start again after a reboot: baton serve --install`,
});

export const run = defineAction({
  name: "run-schedule",
  summary: "Start a schedule's task now",
  input: one,
  output: taskView,
  access: PEOPLE,
  command: { usage: "schedule run <schedule>", startsTask: true },
  async run({ schedule: id }, context) {
    const create = await prepareFiring(context.app, id, scheduleNumbered(context, id), context.actor);
    return currentView(context, create().task.id);
  },
});

export const pause = defineAction({
  name: "pause-schedule",
  summary: "Pause or resume a schedule",
  input: z.extend(one, { paused: z._default(z.boolean(), true) }),
  output: scheduleView,
  access: PEOPLE,
  command: { usage: ["schedule pause <schedule>", "schedule resume <schedule>"], verbs: { resume: { paused: false } } },
  run: ({ schedule: id, paused }, context) =>
    context.app.store.db.write(() => {
      const schedule = scheduleNumbered(context, id);
      const changed = { ...schedule, nextAt: paused ? null : (schedule.nextAt ?? nextFiring(schedule)) };
      context.app.store.collection(SCHEDULES).set(id, changed);
      return viewOf(id, changed);
    }),
  text: (changed, paint) => renderSchedules([changed], paint),
});

export const remove = defineAction({
  name: "remove-schedule",
  summary: "Remove a schedule. A task that it has started goes on",
  input: one,
  output: scheduleView,
  access: PEOPLE,
  command: { usage: "schedule remove <schedule>" },
  run({ schedule: id }, context) {
    const schedule = scheduleNumbered(context, id);
    context.app.store.collection(SCHEDULES).remove(id);
    dropUnusedEnvironments(context.app);
    return viewOf(id, schedule);
  },
  text: ({ id }) => `Schedule ${id} is removed.`,
});
