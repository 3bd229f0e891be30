import which from "which";
import type { Environment } from "../core/agent.js";
import { Refusal, UsageError } from "../core/errors.js";
import { nearest } from "../core/spelling.js";
import { fetchFor } from "../system/network.js";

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

export function missingKey({ id, keyName, key }: Provider): string | undefined {
  return keyName && !key ? `${id} needs a key. Put ${keyName} in the environment or in $BATON_HOME/.env.` : undefined;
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

// What a provider says of its own models when asked.

const QUERY_MS = 3000;

export const NO_LOCAL_MODEL = "Ollama has no model. Get one, for example: ollama pull qwen3-coder";

/** The models that a local Ollama has. Other providers are not asked, since their lists are mostly of no use for code. */
export async function modelsOf({ id, baseUrl, models }: Provider, env: Environment): Promise<string[]> {
  if (id !== "local") return [...new Set(models)];
  try {
    const response = await fetchFor(env)(`${baseUrl}/api/tags`, { signal: AbortSignal.timeout(QUERY_MS) });
    const tags = (await response.json()) as { models: { name: string }[] | null };
    return (tags.models ?? []).map(({ name }) => name).filter((name) => !name.includes("embed"));
  } catch {
    throw new Refusal(`Ollama does not answer at ${baseUrl}. Start it with: ollama serve`);
  }
}

function headersFor({ format, key }: Provider): Record<string, string> {
  if (!key) return {};
  if (format === "anthropic") return { "x-api-key": key, "anthropic-version": "2023-06-01" };
  return format === "gemini" ? { "x-goog-api-key": key } : { authorization: `Bearer ${key}` };
}

/** Undefined if it does not answer, which the first real request will explain. */
async function query<Answer>(
  provider: Provider,
  env: Environment,
  path: string,
  body?: object,
): Promise<Answer | undefined> {
  const options = { headers: headersFor(provider), signal: AbortSignal.timeout(QUERY_MS) };
  const request = body ? { ...options, method: "POST", body: JSON.stringify(body) } : options;
  return fetchFor(env)(provider.baseUrl + path, request)
    .then((response) => (response.ok ? (response.json() as Promise<Answer>) : undefined))
    .catch(() => undefined);
}

const LIST_PATHS = {
  anthropic: "/models?limit=1000",
  gemini: "/models?pageSize=1000",
  ollama: "/api/tags",
  responses: "/models",
  chat: "/models",
};

/** Refuses a model that its provider's own list lacks. */
export async function requireListed({ id, provider }: Model, env: Environment): Promise<void> {
  if (provider.format === "demo" || !provider.configured) return;
  type Entry = { id?: string; name?: string };
  const list = await query<{ data?: Entry[]; models?: Entry[] }>(provider, env, LIST_PATHS[provider.format]);
  const names = (list?.data ?? list?.models ?? []).map((it) => (it.id ?? it.name ?? "").replace(/^models\//, ""));
  // A list gives the dated or tagged name, and a router takes a suffix that its list leaves out.
  const isListed = names.some(
    (name) => [name, name.replace(/-\d{8}$|:latest$/, "")].includes(id) || id.startsWith(`${name}:`),
  );
  if (isListed || names.length === 0) return;
  const similar = nearest(id, names);
  const advice = similar ? `Did you mean ${similar}?` : `It has: ${names.slice(0, 20).join(", ")}`;
  throw new UsageError(`${provider.id} has no model "${id}". ${advice}`);
}

export interface Abilities {
  tools: boolean;
  thinking: boolean;
}

/** Ollama refuses a request that asks a model for what it can't do. */
export async function abilitiesOf({ id, provider }: Model, env: Environment): Promise<Abilities> {
  const shown =
    provider.format === "ollama"
      ? await query<{ capabilities?: string[] }>(provider, env, "/api/show", { model: id })
      : undefined;
  const has = (name: string): boolean => shown?.capabilities?.includes(name) ?? true;
  return { tools: has("tools"), thinking: has("thinking") };
}
