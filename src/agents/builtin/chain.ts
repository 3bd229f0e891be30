import { setTimeout as delay } from "node:timers/promises";
import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import type { Configuration } from "../../config/load.js";
import type { Settings } from "../../config/settings.js";
import type { Effort, Environment, Host } from "../../core/agent.js";
import { type Message, textIn } from "../../core/conversation.js";
import { type Failure, RunFailure } from "../../core/failure.js";
import { faultOf } from "../../models/errors.js";
import { promptFor, type Reply, readReply } from "../../models/messages.js";
import { estimateCost, listedWindow, type Tokens } from "../../models/prices.js";
import { type Abilities, abilitiesOf, findModel, type Model, missingKey } from "../../models/providers.js";
import { connect, vendorOptions } from "../../models/vendors.js";
import { modelFetchFor } from "../../system/network.js";
import { chooseModel, providersFor } from "./model-choice.js";

const BACKOFF_MS = [500, 1000, 2000, 4000];
/** Any other service that does so is found out by its first refusal. */
const REFUSES_REASONING = /\b(groq|cerebras)\b/i;
const MAX_OUTPUT_TOKENS = 32_000;
/** A local model's window costs memory, so it starts small. `models.details` raises it. */
const UNLISTED_WINDOW = { local: 32_768, other: 128_000 };

export interface Question {
  system: string;
  messages: Message[];
  tools: LanguageModelV3FunctionTool[];
  onText(text: string): void;
}

interface ChainSetting {
  settings: Settings;
  env: Environment;
  effort?: Effort;
  cacheKey: string;
  /** How long it retries a fault for which the service states no wait. */
  retryMs?: number;
  host: Pick<Host, "emit" | "spentWith" | "signal">;
}

export class Overflow extends RunFailure {}
/** The chain has moved on. The next model may have other tools and another window, so the caller asks afresh. */
export class ModelChanged extends Error {}

/** The models to try, in order. It only moves forward, so it cannot loop. */
export class ModelChain {
  readonly #models: Model[];
  readonly #setting: ChainSetting;
  readonly #fetch: typeof fetch;
  readonly #failures: Failure[] = [];
  #connection: ReturnType<typeof connect> | undefined;
  #window: number | undefined;
  #warnedOfPrice = false;
  #omitsReasoning = false;
  #abilities: Promise<Abilities> | undefined;

  constructor(models: Model[], setting: ChainSetting) {
    this.#models = models.filter(({ name }, index) => models.findIndex((it) => it.name === name) === index);
    this.#setting = setting;
    this.#fetch = modelFetchFor(setting.env);
  }

  get model(): Model {
    return this.#models[this.#failures.length] ?? (this.#models.at(-1) as Model);
  }

  get window(): number {
    const { name, id, provider } = this.model;
    this.#window ??=
      this.#setting.settings.models.details?.[name]?.contextWindow ??
      (provider.id === "local" ? UNLISTED_WINDOW.local : (listedWindow(provider.id, id) ?? UNLISTED_WINDOW.other));
    return this.#window;
  }

  /** Throws `ModelChanged`, `Overflow`, or a `RunFailure` when no model is left. */
  async ask(question: Question): Promise<Reply> {
    const { host, settings, retryMs = Number.POSITIVE_INFINITY } = this.#setting;
    for (let [attempt, waitedMs] = [0, 0]; ; attempt++) {
      const obstacle = this.#obstacle() ?? (await this.#lackOfTools(question));
      if (obstacle) throw this.#giveUp(obstacle);
      try {
        return await this.#send(question);
      } catch (error) {
        host.signal.throwIfAborted();
        const { remedy, retryAfterMs, ...failure } = faultOf(error, this.model);
        if (remedy === "overflow") throw new Overflow(failure);
        if (remedy === "omit-reasoning" && !this.#omitsReasoning) {
          this.#omitsReasoning = true;
          continue;
        }
        const backoff = BACKOFF_MS[attempt];
        const wait = retryAfterMs ?? backoff ?? 0;
        waitedMs += wait;
        const allowedMs = settings.models.retrySeconds * 1000;
        const limitMs = retryAfterMs ? allowedMs : Math.min(retryMs, allowedMs);
        if (remedy !== "retry") throw this.#giveUp(failure);
        if (!backoff || waitedMs > limitMs) throw this.#giveUp({ ...failure, transient: true });
        host.emit({ type: "notice", text: `${failure.message} Trying again in ${Math.ceil(wait / 1000)} s.` });
        await delay(wait, undefined, { signal: host.signal });
      }
    }
  }

  /** For a question that any model of the chain can be asked as it is. */
  async askAny(system: string, text: string): Promise<Reply> {
    const onText = (): void => this.#setting.host.emit({ type: "pulse" });
    try {
      return await this.ask({ system, messages: [{ role: "user", text }], tools: [], onText });
    } catch (error) {
      if (error instanceof ModelChanged) return this.askAny(system, text);
      throw error;
    }
  }

  #obstacle(): Failure | undefined {
    const { provider } = this.model;
    const lack = missingKey(provider);
    if (lack) return { kind: "auth", message: lack };
    const limit = this.#setting.settings.costLimits[provider.id];
    if (limit === undefined || this.#setting.host.spentWith(provider.id) < limit) return undefined;
    const message = `${provider.id} has reached its limit of $${limit} for this month (costLimits).`;
    return { kind: "budget", message };
  }

  #abilitiesOfModel(): Promise<Abilities> {
    this.#abilities ??= abilitiesOf(this.model, this.#setting.env);
    return this.#abilities;
  }

  async #lackOfTools({ tools }: Question): Promise<Failure | undefined> {
    if (tools.length === 0 || (await this.#abilitiesOfModel()).tools) return undefined;
    const message = `${this.model.name} cannot call tools. Choose a model that can, such as qwen3-coder.`;
    return { kind: "unavailable", message };
  }

  #giveUp(failure: Failure): Error {
    const next = this.#models[this.#failures.push(failure)];
    [this.#connection, this.#window, this.#abilities, this.#omitsReasoning] = [undefined, undefined, undefined, false];
    if (next) {
      this.#setting.host.emit({ type: "notice", text: `${failure.message} Going on with ${next.name}.` });
      return new ModelChanged();
    }
    const decisive =
      this.#failures.find(({ kind }) => kind === "budget") ??
      this.#failures.find(({ transient }) => transient) ??
      (this.#failures[0] as Failure);
    return new RunFailure({ ...decisive, message: this.#failures.map(({ message }) => message).join("\n") });
  }

  async #send({ system, messages, tools, onText }: Question): Promise<Reply> {
    const { model, window } = this;
    const { host, cacheKey } = this.#setting;
    const effort = (await this.#abilitiesOfModel()).thinking ? this.#setting.effort : undefined;
    const omitsReasoning =
      this.#omitsReasoning || REFUSES_REASONING.test(`${model.provider.id} ${model.provider.baseUrl}`);
    const maxOutputTokens = Math.min(MAX_OUTPUT_TOKENS, Math.floor(window / 5));
    this.#connection ??= connect(model, this.#fetch);
    const { stream } = await (await this.#connection).doStream({
      prompt: promptFor(model.name, system, messages, omitsReasoning),
      tools: tools.length > 0 ? tools : undefined,
      // An unknown service may refuse a limit above its own.
      maxOutputTokens: model.provider.format === "chat" ? undefined : maxOutputTokens,
      providerOptions: vendorOptions(model, { effort, window, maxOutputTokens, cacheKey }),
      abortSignal: host.signal,
    });
    const reply = await readReply(stream, onText);
    const { cacheWriteTokens: _, ...tokens } = reply.tokens;
    host.emit({ type: "usage", model: model.name, usage: { ...tokens, costUsd: this.#costOf(reply.tokens) } });
    return reply;
  }

  #costOf(tokens: Tokens): number | null {
    const { name, id, provider } = this.model;
    const { settings, host } = this.#setting;
    const { inputPrice, outputPrice } = settings.models.details?.[name] ?? {};
    if (inputPrice !== undefined && outputPrice !== undefined) {
      return (tokens.inputTokens * inputPrice + tokens.outputTokens * outputPrice) / 1e6;
    }
    const cost = ["local", "demo"].includes(provider.id) ? 0 : estimateCost(provider.id, id, tokens);
    if (cost === null && provider.id in settings.costLimits && !this.#warnedOfPrice) {
      this.#warnedOfPrice = true;
      const text = `${name} has no known price, so costLimits cannot count it. Set one in models.details.`;
      host.emit({ type: "notice", text });
    }
    return cost;
  }
}

/** One answer from the default model, with no tools and no history. */
export async function askOnce(
  configuration: Configuration,
  env: Environment,
  host: ChainSetting["host"],
  system: string,
  text: string,
): Promise<string> {
  const { settings } = configuration;
  const fallback = (settings.models.fallback ?? []).map((name) => findModel(name, providersFor(configuration, env)));
  const models = [await chooseModel(configuration, env), ...fallback];
  const chain = new ModelChain(models, { settings, env, host, cacheKey: "baton" });
  return textIn((await chain.askAny(system, text)).parts).trim();
}
