import type { Configuration } from "../../config/load.js";
import { type Agent, keyBilling } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import { findModel, missingKey, providerNamed } from "../../models/providers.js";
import type { AgentDefinition } from "../definition.js";
import { availability } from "../program.js";
import { chooseModel, NO_KEY, providersFor, resolveModel } from "./model-choice.js";

export function builtinAgent(configuration: Configuration): Agent {
  return {
    id: "builtin",
    displayName: "The built-in agent",
    guard: "full",
    can: { resume: true, steer: true, images: true, usage: true, sandbox: true },
    kind: "builtin",

    billing(env, model = configuration.settings.models.default) {
      const providers = providersFor(configuration, env);
      const first = providers.find((it) => (model ? model.startsWith(`${it.id}:`) : it.configured));
      const own = first?.keyName ? keyBilling(first.keyName) : { route: first?.id ?? "none", account: "builtin" };
      // With a chain to fall back on, another agent's limit need not be this one's.
      return configuration.settings.models.fallback?.length ? { ...own, account: "builtin" } : own;
    },

    whyUnavailable(env, model) {
      const providers = providersFor(configuration, env);
      const { default: usual, fallback = [] } = configuration.settings.models;
      const name = model ?? usual;
      if (!name)
        return providers.some(({ configured, format }) => configured && format !== "chat") ? undefined : NO_KEY;
      try {
        const lacking = [name, ...fallback].map((it) =>
          missingKey(providerNamed(it, providers) ?? findModel(it, providers).provider),
        );
        return lacking.every(Boolean) ? lacking[0] : undefined;
      } catch (error) {
        return messageOf(error);
      }
    },

    resolveModel: (name, env) => resolveModel(configuration, env, name),

    async detect(env) {
      try {
        const { name } = await chooseModel(configuration, env);
        return availability(name, this.whyUnavailable(env));
      } catch (error) {
        return { available: false, version: null, advice: messageOf(error) };
      }
    },

    preload: () => import("./session.js"),
    run: async (job, host) => (await import("./session.js")).runSession(configuration, job, host),
  };
}

const VENDORS = ["ANTHROPIC", "OPENAI", "GEMINI", "OLLAMA"];

export const builtinDefinition: AgentDefinition = {
  names: ["builtin"],
  vendorPrefixes: VENDORS,
  servicePrefixes: ["GOOGLE_GEMINI"],
  projectKeys: VENDORS.map((vendor) => `${vendor}_API_KEY`),
  // It also reads those of the other agents.
  instructionFiles: ["AGENTS.md", "NEX.md"],
  create: builtinAgent,
};
