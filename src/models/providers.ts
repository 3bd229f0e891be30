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
  /** The first is its default. Any other name may be given too. */
  models: string[];
}

export type CustomProviders = Record<string, { baseUrl: string; apiKeyEnv?: string }>;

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
  function provider(
    id: string,
    format: Format,
    baseUrl: string,
    keyName: string | undefined,
    ...models: string[]
  ): Provider {
    const key = (keyName && env[keyName]?.trim()) || undefined;
    return { id, format, baseUrl, keyName, key, models, configured: !keyName || key !== undefined };
  }
  const anthropic = withPath(env.ANTHROPIC_BASE_URL || "https://api.anthropic.com", "/v1");
  const gemini = withPath(env.GOOGLE_GEMINI_BASE_URL || "https://generativelanguage.googleapis.com", "/v1beta");
  const openai = env.OPENAI_BASE_URL || "https://api.openai.com/v1";
  const standard = [
    provider(
      "anthropic",
      "anthropic",
      anthropic,
      "ANTHROPIC_API_KEY",
      "claude-sonnet-4-6",
      "claude-opus-4-6",
      "claude-haiku-4-5",
    ),
    provider("openai", "responses", openai, "OPENAI_API_KEY", "gpt-5.5", "gpt-5.4-mini"),
    provider("gemini", "gemini", gemini, "GEMINI_API_KEY", "gemini-2.5-pro", "gemini-2.5-flash"),
    provider("ollama", "ollama", "https://ollama.com", "OLLAMA_API_KEY", "qwen3-coder:480b", "gpt-oss:120b"),
    {
      ...provider("local", "ollama", ollamaAddress(env.OLLAMA_HOST), undefined),
      configured: Boolean(env.OLLAMA_HOST || which.sync("ollama", { path: env.PATH, nothrow: true })),
    },
  ];
  // An entry with a standard provider's name moves it to another address.
  const moved = standard.map((it) => {
    const entry = custom[it.id];
    return entry ? provider(it.id, it.format, entry.baseUrl, entry.apiKeyEnv ?? it.keyName, ...it.models) : it;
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

export function findModel(name: string, providers: Provider[]): Model {
  const [, prefix = "", id = ""] = /^([^:]*):(.+)$/.exec(name.trim()) ?? [];
  const provider = [...providers, DEMO].find((it) => it.id.toLowerCase() === prefix.toLowerCase());
  if (provider) return { name: `${provider.id}:${id}`, id, provider };
  const names = providers.map((it) => it.id).join(", ");
  throw new UsageError(`"${name}" is no model of the built-in agent. Write provider:model, with one of: ${names}.`);
}
