import type { Environment } from "../core/agent.js";
import { Refusal, UsageError } from "../core/errors.js";
import { nearest } from "../core/spelling.js";
import { fetchFor } from "../system/network.js";
import type { Model, Provider } from "./providers.js";

const TIMEOUT_MS = 3000;

export const NO_LOCAL_MODEL = "Ollama has no model. Get one, for example: ollama pull qwen3-coder";

/** The models that a local Ollama has. Other providers are not asked, since their lists are mostly of no use for code. */
export async function modelsOf({ id, baseUrl, models }: Provider, env: Environment): Promise<string[]> {
  if (id !== "local") return [...new Set(models)];
  try {
    const response = await fetchFor(env)(`${baseUrl}/api/tags`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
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
  const options = { headers: headersFor(provider), signal: AbortSignal.timeout(TIMEOUT_MS) };
  return fetchFor(env)(
    provider.baseUrl + path,
    body ? { ...options, method: "POST", body: JSON.stringify(body) } : options,
  )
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
  throw new UsageError(
    `${provider.id} has no model "${id}". ${similar ? `Did you mean ${similar}?` : `It has: ${names.slice(0, 20).join(", ")}`}`,
  );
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
