import type { Environment } from "../core/agent.js";
import { Refusal } from "../core/errors.js";
import { fetchFor } from "../system/network.js";
import type { Provider } from "./providers.js";

const TIMEOUT_MS = 3000;

export const NO_LOCAL_MODEL = "Ollama has no model. Get one, for example: ollama pull qwen3-coder";

/** The models that a local Ollama has. Other providers are not asked, since their lists are mostly of no use for code. */
export async function modelsOf({ id, baseUrl, models }: Provider, env: Environment): Promise<string[]> {
  if (id !== "local") return models;
  try {
    const response = await fetchFor(env)(`${baseUrl}/api/tags`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const tags = (await response.json()) as { models: { name: string }[] | null };
    return (tags.models ?? []).map(({ name }) => name).filter((name) => !name.includes("embed"));
  } catch {
    throw new Refusal(`Ollama does not answer at ${baseUrl}. Start it with: ollama serve`);
  }
}
