import { calcPrice } from "@pydantic/genai-prices";
import type { Usage } from "../core/agent.js";

export type Tokens = Omit<Usage, "costUsd"> & { cacheWriteTokens?: number };

const vendorOf = (provider: string): string => (provider === "gemini" ? "google" : provider);

function lookUp(
  provider: string,
  model: string,
  usage: Record<string, number | undefined>,
): ReturnType<typeof calcPrice> {
  const found = calcPrice(usage, model, { providerId: vendorOf(provider) });
  // An agent's default model is often a point release newer than the table, and a budget must still stop it.
  const earlier = model.replace(/(?<=-\d)([.-])(\d)(?=-|$)/, (_, mark, minor) => (minor > 1 ? mark + (minor - 1) : ""));
  return found ?? (earlier === model ? null : lookUp(provider, earlier, usage));
}

/** The list price in dollars, from a table that ships with Baton. Null for a model that it does not know. */
export function estimateCost(provider: string, model: string, tokens: Tokens): number | null {
  const usage = {
    input_tokens: tokens.inputTokens,
    cache_read_tokens: tokens.cachedTokens,
    cache_write_tokens: tokens.cacheWriteTokens ?? 0,
    output_tokens: tokens.outputTokens,
  };
  try {
    return lookUp(provider, model, usage)?.total_price ?? null;
  } catch {
    return null; // The counts contradict each other, which is no reason to fail a run.
  }
}

export function listedWindow(provider: string, model: string): number | undefined {
  return lookUp(provider, model, {})?.model.context_window;
}
