import type { Environment, Host, Job, Payment, Usage } from "../../core/agent.js";
import type { Result } from "./protocol.js";

type Counts = NonNullable<Result["usage"]>;

function tokensOf(counts: Counts): Omit<Usage, "costUsd"> {
  const { cache_read_input_tokens: cachedTokens = 0, cache_creation_input_tokens: written = 0 } = counts;
  const inputTokens = counts.input_tokens + written + cachedTokens;
  return { inputTokens, cachedTokens, outputTokens: counts.output_tokens };
}

/** The price table is large, and a short run has its true cost before anyone looks. */
const ESTIMATE_EVERY_MS = 5000;

/** It names no key for a subscription, and none for a cloud account or a gateway either. */
export function paymentOf(apiKeySource: string | undefined, env: Environment): Payment {
  const others = [
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
  ];
  return apiKeySource === "none" && !others.some((name) => env[name]) ? "subscription" : "key";
}

/** Claude Code states its cost only when a turn ends, which may take hours. So each reply is estimated, and then put right. */
export class Meter {
  readonly #host: Host;
  readonly #seen = new Set<string>();
  readonly #hasBudget: boolean;
  readonly #unpriced: { model: string; usage: Counts }[] = [];
  #timer: NodeJS.Timeout | undefined;
  #total: number;
  #estimated = 0;
  #context: { model: string; total: number } | undefined;

  constructor({ resume, budgetUsd }: Job, host: Host) {
    this.#host = host;
    this.#hasBudget = Boolean(budgetUsd);
    this.#total = resume?.costUsd ?? 0;
  }

  async estimate({ id, model, usage }: { id: string; model: string; usage?: Counts }): Promise<void> {
    if (!usage || this.#seen.has(id)) return;
    this.#seen.add(id);
    this.#unpriced.push({ model, usage });
    if (this.#hasBudget) return this.flush();
    this.#timer ??= setTimeout(() => void this.flush(), ESTIMATE_EVERY_MS);
  }

  /** Reports the replies that no result has accounted for yet. */
  async flush(): Promise<void> {
    this.#timer = void clearTimeout(this.#timer);
    if (this.#unpriced.length === 0) return;
    const { estimateCost } = await import("../../models/prices.js");
    let costUsd = 0;
    for (const { model, usage } of this.#unpriced.splice(0)) {
      const tokens = { ...tokensOf(usage), cacheWriteTokens: usage.cache_creation_input_tokens };
      costUsd += estimateCost("anthropic", model, tokens) ?? 0;
    }
    this.#estimated += costUsd;
    if (costUsd)
      this.#host.emit({ type: "usage", usage: { inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd } });
  }

  /** The latest reply of the main agent tells how much of the window is in use. */
  noteContext({ model, usage }: { model: string; usage?: Counts }): void {
    if (usage) this.#context = { model, total: tokensOf(usage).inputTokens + usage.output_tokens };
  }

  #reportContext(models: Result["modelUsage"] = {}): void {
    if (!this.#context) return;
    const { model, total } = this.#context;
    // A long-context model is listed with a suffix, as in "[1m]".
    const window = Object.entries(models).find(([name]) => name.startsWith(model))?.[1].contextWindow;
    if (window) this.#host.emit({ type: "context", use: { model, window, parts: { total } } });
  }

  settle({ usage, modelUsage, total_cost_usd: total = 0 }: Result): void {
    this.#reportContext(modelUsage);
    if (!usage || usage.input_tokens + usage.output_tokens === 0) return;
    this.#unpriced.length = 0;
    // A conversation that was killed starts counting from nothing again.
    const spent = total >= this.#total ? total - this.#total : total;
    this.#host.emit({ type: "usage", usage: { ...tokensOf(usage), costUsd: spent ? spent - this.#estimated : null } });
    [this.#total, this.#estimated] = [total, 0];
  }
}
