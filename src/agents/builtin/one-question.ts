import type { Configuration } from "../../config/load.js";
import type { Environment } from "../../core/agent.js";
import { textIn } from "../../core/conversation.js";
import { findModel } from "../../models/providers.js";
import { type ChainSetting, ModelChain } from "./chain.js";
import { chooseModel, providersFor } from "./model-choice.js";

/** One answer from the default model, with no tools and no history. */
export async function askOnce(
  configuration: Configuration,
  env: Environment,
  host: ChainSetting["host"],
  system: string,
  text: string,
): Promise<string> {
  const { settings } = configuration;
  const fallback = (settings.models.fallback ?? []).map((name) => findModel(name, providersFor(configuration, env)));
  const chain = new ModelChain([await chooseModel(configuration, env), ...fallback], {
    settings,
    env,
    host,
    cacheKey: "baton",
  });
  return textIn((await chain.askAny(system, text)).parts).trim();
}
