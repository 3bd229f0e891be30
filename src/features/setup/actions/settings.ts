import * as z from "zod/mini";
import { providersFor, resolveModel } from "../../../agents/builtin/model-choice.js";
import { withSetting } from "../../../config/json-file.js";
import { readTextFile, replaceTextFile } from "../../../config/text-file.js";
import { UsageError } from "../../../core/errors.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../../engine/actions/action.js";
import { currentConfiguration } from "../../../engine/actions/current-project.js";
import { text } from "../../../engine/actions/fields.js";
import { numberOrNull, string, strings } from "../../../engine/actions/outputs.js";

export function saveSetting(
  { app, configFile = app.home.config }: ActionContext,
  path: string[],
  value: unknown,
): void {
  replaceTextFile(configFile, withSetting(readTextFile(configFile)?.trim() || "{}", path, value));
}

export const setFallback = defineAction({
  name: "set-fallback",
  summary: "Set the built-in agent's fallback chain, in your own settings",
  input: z.object({ models: z.array(text) }),
  output: strings,
  access: LOCAL_ONLY,
  async run({ models }, context) {
    const configuration = await currentConfiguration(context);
    const chain = await Promise.all(models.map((name) => resolveModel(configuration, context.app.env, name)));
    saveSetting(context, ["models", "fallback"], chain);
    return chain;
  },
});

export const setCostLimit = defineAction({
  name: "set-cost-limit",
  summary: "Set or lift a provider's limit per calendar month, in your own settings",
  input: z.object({
    provider: text,
    dollars: z.nullable(z.number("must be a number, or off").check(z.nonnegative("must not be negative"))),
  }),
  output: z.object({ provider: string, dollars: numberOrNull }),
  access: LOCAL_ONLY,
  async run({ provider, dollars }, context) {
    const configuration = await currentConfiguration(context);
    const ids = providersFor(configuration, context.app.env).map(({ id }) => id);
    if (!ids.includes(provider)) throw new UsageError(`The provider must be one of ${ids.join(", ")}.`);
    if (dollars !== null || provider in configuration.settings.costLimits)
      saveSetting(context, ["costLimits", provider], dollars ?? undefined);
    return { provider, dollars };
  },
});
