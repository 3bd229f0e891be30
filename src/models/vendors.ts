import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Effort } from "../core/agent.js";
import type { Model } from "./providers.js";

/** Loads only the one vendor's library. */
export async function connect({ id, provider }: Model, send: typeof fetch): Promise<LanguageModelV3> {
  const options = { baseURL: provider.baseUrl, apiKey: provider.key, fetch: send };
  switch (provider.format) {
    case "anthropic":
      return (await import("@ai-sdk/anthropic")).createAnthropic(options)(id);
    case "responses":
      return (await import("@ai-sdk/openai")).createOpenAI(options).responses(id);
    case "gemini":
      return (await import("@ai-sdk/google")).createGoogleGenerativeAI(options)(id);
    case "chat": {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      return createOpenAICompatible({ ...options, name: "compatible", includeUsage: true })(id);
    }
    case "ollama": {
      const { createOllama } = await import("ollama-ai-provider-v2");
      const headers: Record<string, string> = provider.key ? { authorization: `Bearer ${provider.key}` } : {};
      return createOllama({ baseURL: `${provider.baseUrl}/api`, headers, fetch: send })(id);
    }
    case "demo":
      return (await import("./demo.js")).scriptedModel;
  }
}

const THINKING_TOKENS: Record<Effort, number> = { low: 2048, medium: 8192, high: 16_384, max: 24_576 };
/** From Claude 4.6 on, a model takes an effort and no budget. */
const TAKES_THINKING_BUDGET = /^claude-(3|\w+-4(-[015])?(-\d{8})?$)/;

const BINDS_THINKING = /^claude-(fable-5-[1-9]|(opus|sonnet|haiku)-5-[5-9]|\w+-[6-9])(-|$)/;

export interface Tuning {
  effort?: Effort;
  window: number;
  maxOutputTokens: number;
  /** Requests with the same key share a cache. */
  cacheKey: string;
}

export function vendorOptions(
  { id, provider }: Model,
  { effort, window, maxOutputTokens, cacheKey }: Tuning,
): SharedV3ProviderOptions {
  const upToHigh = effort === "max" ? "high" : effort;
  switch (provider.format) {
    case "anthropic": {
      const thinking =
        effort && TAKES_THINKING_BUDGET.test(id)
          ? { thinking: { type: "enabled", budgetTokens: THINKING_TOKENS[effort] } }
          : effort && { thinking: { type: "adaptive" }, effort };
      // Compaction and a change of instructions both alter the history that such a block is bound to.
      const binding = BINDS_THINKING.test(id) && {
        thinking: { ...(effort && { type: "adaptive" }), blockBinding: { prefixMismatchBehavior: "drop_block" } },
      };
      return { anthropic: { cacheControl: { type: "ephemeral" }, ...thinking, ...binding } };
    }
    case "responses":
      return {
        openai: { store: false, promptCacheKey: cacheKey, reasoningEffort: effort === "max" ? "xhigh" : effort },
      };
    case "gemini": {
      if (!effort) return {};
      const thinkingConfig = id.startsWith("gemini-2")
        ? { thinkingBudget: THINKING_TOKENS[effort] }
        : { thinkingLevel: upToHigh };
      return { google: { thinkingConfig } };
    }
    case "chat":
      return { compatible: { reasoningEffort: upToHigh } };
    case "ollama":
      // Without num_ctx, Ollama silently cuts the prompt to its own small default.
      return {
        ollama: {
          think: effort !== undefined && effort !== "low",
          options: { num_ctx: window, num_predict: maxOutputTokens },
        },
      };
    case "demo":
      return {};
  }
}
