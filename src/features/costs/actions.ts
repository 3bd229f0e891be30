import * as z from "zod/mini";
import { chooseModel, providersFor } from "../../agents/builtin/model-choice.js";
import { messageOf } from "../../core/errors.js";
import { dollars } from "../../core/format.js";
import { ANYONE, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { flag, positiveInt, taskId } from "../../engine/actions/fields.js";
import { boolean, number, numberOrNull, string, stringOrNull, strings, usage } from "../../engine/actions/outputs.js";
import { missingKey, modelsOf, NO_LOCAL_MODEL } from "../../models/providers.js";
import { ONLY } from "../../store/collections.js";
import type { SpendingKey } from "../../store/spending.js";
import { columns, indent, paragraphs, plain } from "../../text/format.js";
import { COSTS_SINCE } from "./storage.js";

const DAY_MS = 86_400_000;

/** `costUsd` sums what is known. `partial` says that some use had no price. */
const total = z.catchall(z.extend(usage, { partial: boolean }), z.unknown());
const totals = z.array(total);

export const costs = defineAction({
  name: "costs",
  summary: "Sum tokens and dollars, or those of one task by run",
  input: z.object({
    task: z.optional(taskId),
    days: flag("--days <n>", "how far back; 30 by default", z.optional(positiveInt)),
  }),
  output: z.object({
    since: string,
    total: z.optional(total),
    days: totals,
    repos: totals,
    agents: totals,
    providers: totals,
    tasks: totals,
    runs: totals,
  }),
  access: ANYONE,
  command: { usage: "costs [task]", help: { group: "Look", example: "baton costs --days 7" } },
  readOnly: true,
  run({ task, days }, { app }) {
    const { spending, tasks } = app.store;
    const usual = Math.max(app.store.collection(COSTS_SINCE).get(ONLY) ?? 0, Date.now() - 30 * DAY_MS);
    const since = days ? Date.now() - days * DAY_MS : task ? tasks.get(task).createdAt : usual;
    const by = (...keys: SpendingKey[]) => spending.totals(keys, { since, task }).map((it) => ({ ...it }));
    return {
      since: new Date(since).toISOString(),
      total: by()[0],
      days: by("day", "agent"),
      repos: by("repo"),
      agents: by("agent"),
      providers: by("provider").filter(({ provider }) => provider),
      tasks: by("task"),
      runs: task ? by("run", "agent") : [],
    };
  },
  text: (costs, paint) => {
    type Total = (typeof costs.days)[number];
    const figures = ({ costUsd, partial, inputTokens, cachedTokens, outputTokens }: Total): string[] => [
      dollars(costUsd) + (partial && costUsd !== null ? " and some unknown" : ""),
      paint("dim", `${inputTokens} in (${cachedTokens} cached), ${outputTokens} out`),
    ];
    const table = (title: string, totals: Total[], label: (total: Total) => unknown): string | false =>
      totals.length > 0 &&
      `${paint("bold", title)}\n${indent(columns(totals.map((it) => [plain(String(label(it))), ...figures(it)])))}`;
    const since = costs.since.slice(0, 10);
    if (!costs.total || costs.days.length === 0) return `No use was reported since ${since}.`;
    const costliest = costs.tasks.filter(({ task }) => task).toSorted((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0));
    const overview = [
      table("By agent", costs.agents, ({ agent }) => agent),
      table("By day", costs.days, ({ day, agent }) => `${day} ${agent}`),
      table("By repository", costs.repos, ({ repo }) => repo),
      table("Most expensive tasks", costliest.slice(0, 10), ({ task }) => `Task ${task}`),
    ];
    return paragraphs(
      `Since ${since}: ${figures(costs.total).join("  ")}`,
      table("By run", costs.runs, ({ run, agent }) => `${run} ${agent}`),
      table("By provider, for the built-in agent", costs.providers, ({ provider }) => provider),
      ...(costs.runs.length > 0 ? [] : overview),
    );
  },
});

export const resetCosts = defineAction({
  name: "reset-costs",
  summary: "Reset the totals. Cost limits still count the whole month",
  input: z.object({}),
  output: z.object({ since: string }),
  access: LOCAL_ONLY,
  command: { usage: "costs reset" },
  run(_input, { app }) {
    const since = Date.now();
    app.store.collection(COSTS_SINCE).set(ONLY, since);
    return { since: new Date(since).toISOString() };
  },
  text: () => "The sums start from now. Limits still count the whole month.",
});

export const providers = defineAction({
  name: "providers",
  summary: "List the model providers of the built-in agent",
  input: z.object({}),
  output: z.object({
    default: stringOrNull,
    fallback: strings,
    providers: z.array(
      z.object({
        id: string,
        available: boolean,
        models: strings,
        advice: stringOrNull,
        spentUsd: number,
        limitUsd: numberOrNull,
      }),
    ),
  }),
  access: ANYONE,
  command: {
    usage: "providers",
    help: { group: "Set up", example: "baton providers", summary: "List the agents and the model providers together" },
    slash: ["providers"],
  },
  readOnly: true,
  async run(_input, context) {
    const { env, store } = context.app;
    const configuration = await currentConfiguration(context);
    const { costLimits, models } = configuration.settings;
    const reports = providersFor(configuration, env).map(async (provider) => {
      const { id } = provider;
      const report = { id, spentUsd: store.spending.thisMonth(id), limitUsd: costLimits[id] ?? null };
      const unready = (advice: string) => ({ ...report, available: false, models: [], advice });
      if (!provider.configured) return unready(missingKey(provider) ?? "Install Ollama, or set OLLAMA_HOST.");
      try {
        const found = await modelsOf(provider, env);
        if (id === "local" && found.length === 0) return unready(NO_LOCAL_MODEL);
        return { ...report, available: true, models: found, advice: null };
      } catch (error) {
        return unready(messageOf(error));
      }
    });
    const usual = await chooseModel(configuration, env).catch(() => undefined);
    return { default: usual?.name ?? null, fallback: models.fallback ?? [], providers: await Promise.all(reports) };
  },
  text: ({ providers, fallback, default: usual }, paint) => {
    const rows = providers.map(({ id, available, models, advice, spentUsd, limitUsd }) => [
      paint("bold", id),
      available ? paint("green", "ready") : paint("red", "not ready"),
      available ? `${dollars(spentUsd)}${limitUsd === null ? "" : ` of ${dollars(limitUsd)}`} this month` : "",
      paint("dim", plain(advice ?? models.join(", "))),
    ]);
    return paragraphs(columns(rows), usual && `Default: ${[usual, ...fallback].join(", then ")}`);
  },
});
