import type { Configuration } from "../../config/load.js";
import type { Environment } from "../../core/agent.js";
import { Refusal } from "../../core/errors.js";
import {
  findModel,
  knownProviders,
  type Model,
  modelsOf,
  NO_LOCAL_MODEL,
  type Provider,
  providerNamed,
  requireListed,
} from "../../models/providers.js";

export const NO_KEY =
  "No model is set up. Put ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OLLAMA_API_KEY in the environment or " +
  "in $BATON_HOME/.env, or install Ollama. A key in the project's .env counts after: baton trust";

export function providersFor({ keys, settings }: Configuration, env: Environment): Provider[] {
  const set = Object.entries(env).filter(([, value]) => value);
  return knownProviders({ ...keys, ...Object.fromEntries(set) }, settings.providers);
}

/** The model that was named, or else the default one, or else the first that is to be had. */
export async function chooseModel(configuration: Configuration, env: Environment, named?: string): Promise<Model> {
  const providers = providersFor(configuration, env);
  const name =
    named ??
    configuration.settings.models.default ??
    providers.find(({ configured, format }) => configured && format !== "chat")?.id;
  if (!name) throw new Refusal(NO_KEY);
  if (name.trim().toLowerCase() !== "local") return findModel(name, providers);
  const [first] = await modelsOf(providerNamed(name, providers) as Provider, env);
  if (!first) throw new Refusal(NO_LOCAL_MODEL);
  return findModel(`local:${first}`, providers);
}

/** The same, for a name that a person has just typed. */
export async function resolveModel(configuration: Configuration, env: Environment, name: string): Promise<string> {
  const model = await chooseModel(configuration, env, name);
  await requireListed(model, env);
  return model.name;
}
