import * as z from "zod/mini";
import { chooseModel, missingKey, providersFor } from "../../agents/builtin/choosing.js";
import { messageOf } from "../../core/errors.js";
import { ANYONE, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { taskId } from "../../engine/actions/fields.js";
import { modelsOf, NO_LOCAL_MODEL } from "../../models/discovery.js";
import { ONLY } from "../../store/collections.js";
import type { SpendingKey } from "../../store/spending.js";
import { COSTS_SINCE } from "./storage.js";

const DAY_MS = 86_400_000;

export const costs = defineAction({
  summary: "Sum tokens and dollars",
  input: z.object({
    task: z.optional(taskId),
    days: z.optional(z.int("must be a number").check(z.positive("must be above 0"))),
  }),
  callers: ANYONE,
  run({ task, days }, { app }) {
    const { spending, tasks } = app.store;
    const usual = Math.max(app.store.collection(COSTS_SINCE).get(ONLY) ?? 0, Date.now() - 30 * DAY_MS);
    const since = days ? Date.now() - days * DAY_MS : task ? tasks.get(task).createdAt : usual;
    const by = (...keys: SpendingKey[]) => spending.totals(keys, { since, task });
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
});

export const resetCosts = defineAction({
  summary: "Start the sums afresh. Limits still count the whole month",
  input: z.object({}),
  callers: LOCAL_ONLY,
  run(_input, { app }) {
    const since = Date.now();
    app.store.collection(COSTS_SINCE).set(ONLY, since);
    return { since: new Date(since).toISOString() };
  },
});

export const providers = defineAction({
  summary: "List the model providers of the built-in agent",
  input: z.object({}),
  callers: ANYONE,
  async run(_input, context) {
    const { env, store } = context.app;
    const configuration = await currentConfiguration(context);
    const { costLimits, models } = configuration.settings;
    const reports = providersFor(configuration, env).map(async (provider) => {
      const report = {
        id: provider.id,
        spentUsd: store.spending.thisMonth(provider.id),
        limitUsd: costLimits[provider.id] ?? null,
      };
      const unready = (advice: string) => ({
        ...report,
        available: false,
        models: [] as string[],
        advice: advice as string | null,
      });
      if (!provider.configured) return unready(missingKey(provider) ?? "Install Ollama, or set OLLAMA_HOST.");
      try {
        const found = await modelsOf(provider, env);
        return provider.id === "local" && found.length === 0
          ? unready(NO_LOCAL_MODEL)
          : { ...report, available: true, models: found, advice: null };
      } catch (error) {
        return unready(messageOf(error));
      }
    });
    const usual = await chooseModel(configuration, env).then(
      ({ name }) => name,
      () => null,
    );
    return { default: usual, fallback: models.fallback ?? [], providers: await Promise.all(reports) };
  },
});
