import which from "which";
import type { Environment } from "../core/agent.js";
import { UsageError } from "../core/errors.js";

export type Format = "anthropic" | "responses" | "gemini" | "ollama" | "chat" | "demo";

export interface Provider {
  id: string;
  format: Format;
  baseUrl: string;
  /** The variable that holds its key, if it needs one. */
  keyName?: string;
  key?: string;
  /** Whether there is reason to think that the person has it. */
  configured: boolean;
  /** Its default, its strongest and its cheapest. Any other name may be given too. */
  models: string[];
}

export type CustomProviders = Record<string, { baseUrl: string; apiKeyEnv?: string }>;

const MODELS = {
  // Not 5.6 yet: Opus refuses some zero-retention accounts, and Sonnet may refuse keywords in an MCP tool's schema.
  anthropic: ["claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5"],
  openai: ["gpt-6.2-sol", "gpt-6.2-astra", "gpt-6-luna"],
  gemini: ["gemini-3.1-pro-preview", "gemini-3.1-pro-preview", "gemini-3.8-flash"],
  ollama: ["gpt-oss:120b", "gpt-oss:120b", "gpt-oss:20b"],
};

const withPath = (base: string, path: string): string =>
  base.replace(/\/+$/, "").replace(new RegExp(`(${path})?$`), path);

/** As Ollama's own client reads OLLAMA_HOST: the scheme and the port may be left out. */
export function ollamaAddress(host = ""): string {
  const given = host.trim() || "127.0.0.1";
  if (given.includes("://")) return given.replace(/\/+$/, "");
  const [, name, port = ":11434", path] = /^(.*?)(:\d+)?(\/.*)?$/.exec(given) ?? [];
  return `http://${name || "127.0.0.1"}${port}${path?.replace(/\/+$/, "") ?? ""}`;
}

export function knownProviders(env: Environment, custom: CustomProviders): Provider[] {
  function provider(id: string, format: Format, baseUrl: string, keyName?: string, models: string[] = []): Provider {
    const key = (keyName && env[keyName]?.trim()) || undefined;
    return { id, format, baseUrl, keyName, key, models, configured: !keyName || key !== undefined };
  }
  const anthropic = withPath(env.ANTHROPIC_BASE_URL || "https://api.anthropic.com", "/v1");
  const gemini = withPath(env.GOOGLE_GEMINI_BASE_URL || "https://generativelanguage.googleapis.com", "/v1beta");
  const openai = env.OPENAI_BASE_URL || "https://api.openai.com/v1";
  const standard = [
    provider("anthropic", "anthropic", anthropic, "ANTHROPIC_API_KEY", MODELS.anthropic),
    provider("openai", "responses", openai, "OPENAI_API_KEY", MODELS.openai),
    provider("gemini", "gemini", gemini, "GEMINI_API_KEY", MODELS.gemini),
    provider("ollama", "ollama", "https://ollama.com", "OLLAMA_API_KEY", MODELS.ollama),
    {
      ...provider("local", "ollama", ollamaAddress(env.OLLAMA_HOST)),
      configured: Boolean(env.OLLAMA_HOST || which.sync("ollama", { path: env.PATH, nothrow: true })),
    },
  ];
  // An entry with a standard provider's name moves it to another address.
  const moved = standard.map((it) => {
    const entry = custom[it.id];
    return entry ? provider(it.id, it.format, entry.baseUrl, entry.apiKeyEnv ?? it.keyName, it.models) : it;
  });
  const added = Object.entries(custom).filter(([id]) => !standard.some((it) => it.id === id));
  return [...moved, ...added.map(([id, { baseUrl, apiKeyEnv }]) => provider(id, "chat", baseUrl, apiKeyEnv))];
}

export const DEMO_MODEL = "demo:scripted";
const DEMO: Provider = { id: "demo", format: "demo", baseUrl: "", configured: true, models: [] };

export interface Model {
  /** `provider:model`. */
  name: string;
  /** What the provider calls it. */
  id: string;
  provider: Provider;
}

/** A name with no version, such as `sonnet` or `gemini-flash`, stands for the current model that has those words. */
function currentModel(alias: string, { models }: Provider): string | undefined {
  if (/\d/.test(alias)) return undefined;
  const words = alias.toLowerCase().split("-");
  return models.find((id) => words.every((word) => id.split(/[-:]/).includes(word)));
}

export const providerNamed = (name: string, providers: Provider[]): Provider | undefined =>
  [...providers, DEMO].find(({ id }) => id.toLowerCase() === name.trim().split(":")[0]?.toLowerCase());

/** From `provider:model`, a provider alone, or an alias. A model's own name may hold colons. */
export function findModel(name: string, providers: Provider[]): Model {
  const modelOf = (provider: Provider, id: string): Model => ({ name: `${provider.id}:${id}`, id, provider });
  const [named, given] = [providerNamed(name, providers), /:(.+)$/.exec(name.trim())?.[1]];
  const id = named && (given ? (currentModel(given, named) ?? given) : named.models[0]);
  if (named && id) return modelOf(named, id);
  for (const provider of named ? [] : providers) {
    const known = provider.models.includes(name.trim()) ? name.trim() : currentModel(name.trim(), provider);
    if (known) return modelOf(provider, known);
  }
  const names = providers.map((it) => it.id).join(", ");
  throw new UsageError(`"${name}" is no model of the built-in agent. Write provider:model, with one of: ${names}.`);
}

/** The model of the same provider that suits a sub-agent's kind of work, if Baton knows a better one than the main agent's. */
export function modelForWork(kind: "reading" | "editing" | "building", main: Model): Model | undefined {
  const [usual, strongest, cheapest] = main.provider.models;
  // A model that the person chose for its price is not traded up.
  const id = { reading: cheapest, editing: undefined, building: main.id === usual ? strongest : undefined }[kind];
  return id ? findModel(`${main.provider.id}:${id}`, [main.provider]) : undefined;
}
