import { randomUUID } from "node:crypto";
import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import {
  type CallPart,
  type ContextUse,
  callsIn,
  estimateTokens,
  type Part,
  textIn,
  tokensOf,
} from "../../core/conversation.js";
import { RunFailure } from "../../core/failure.js";
import type { Reply } from "../../models/messages.js";
import { type Attempt, prepareCall, runCalls } from "./calls.js";
import { type ModelChain, ModelChanged, Overflow } from "./chain.js";
import type { History } from "./history.js";
import type { Tool, ToolContext } from "./tools/tool.js";

const COMPACT_AT = 0.75;
const MAX_NUDGES = 2;
const OLLAMA_DEFAULT_WINDOW = 4096;
const NUDGES = {
  silent: "You ended without a word. Report what you did and found, and what is left.",
  length: "Your answer hit the output limit. Go on from where it broke off, in smaller pieces.",
  limit:
    "The step limit is reached, so call no more tools. Say honestly what is done, what is not, and what should come next.",
};

export interface Assignment {
  chain: ModelChain;
  history: History;
  system: string;
  toolsFor(model: string): Tool[];
  context: ToolContext;
  maxSteps: number;
  /** Moves what the person has said meanwhile into the history. Says whether there was anything. */
  takeSteering(): boolean;
}

/** The tools that one model is given, and the tokens that they take up. */
interface Offer {
  model: string;
  tools: Tool[];
  definitions: LanguageModelV3FunctionTool[];
  tokens: number;
}

/** Asks the model and runs its calls until it has answered. One serves the agent, and one each sub-agent. */
export class Loop {
  readonly #callIds: Set<string>;
  #offer: Offer | undefined;
  #warnedOfCut = false;

  constructor(readonly work: Assignment) {
    const calls = work.history.messages.flatMap((it) => (it.role === "assistant" ? callsIn(it.parts) : []));
    this.#callIds = new Set(calls.map(({ id }) => id));
  }

  async run(): Promise<{ text: string; finished: boolean }> {
    const { history, context, maxSteps, takeSteering } = this.work;
    const nudge = (text: string): void => history.add({ role: "user", text, byBaton: true });
    for (let [steps, nudges] = [0, 0]; ; ) {
      takeSteering();
      const { text, attempts, ending } = await this.#step();
      if (attempts.length > 0 && steps++ < maxSteps) {
        await runCalls(attempts, context, (result) => history.add(result));
      } else if (attempts.length > 0) {
        this.#decline(attempts);
        nudge(NUDGES.limit);
        const last = await this.#step();
        this.#decline(last.attempts);
        return { text: last.text, finished: false };
      } else if (takeSteering()) {
        nudges = 0;
      } else if (ending === "filtered") {
        throw new RunFailure({ kind: "unavailable", message: `${this.work.chain.model.name} declined to answer.` });
      } else if (text && (ending === "complete" || nudges === MAX_NUDGES)) {
        return { text, finished: true };
      } else if (nudges++ < MAX_NUDGES) {
        nudge(ending === "length" ? NUDGES.length : NUDGES.silent);
      } else {
        const message = "The model fell silent, and gave no report when asked for one.";
        throw new RunFailure({ kind: "crashed", message });
      }
    }
  }

  contextUse(): ContextUse {
    const { chain, history, system } = this.work;
    const sum = (role: string): number =>
      history.messages.reduce((total, it) => total + (it.role === role ? tokensOf(it) : 0), 0);
    const parts = {
      system: estimateTokens(system),
      tools: this.#tools().tokens,
      user: sum("user"),
      assistant: sum("assistant"),
      results: sum("tool"),
    };
    return { model: chain.model.name, window: chain.window, parts };
  }

  #decline(attempts: Attempt[]): void {
    for (const { id, name } of attempts.map(({ part }) => part)) {
      this.work.history.add({ role: "tool", id, name, ok: false, text: "Not run: the step limit is reached." });
    }
  }

  #tools(): Offer {
    const model = this.work.chain.model.name;
    if (this.#offer?.model === model) return this.#offer;
    const tools = this.work.toolsFor(model);
    // Left unsaid, OpenAI would make every optional argument required.
    const strict = this.work.chain.model.provider.format === "responses" ? false : undefined;
    const definitions = tools.map(({ name, description, parameters }) => ({
      type: "function" as const,
      name,
      description,
      inputSchema: parameters as object,
      strict,
    }));
    this.#offer = { model, tools, definitions, tokens: estimateTokens(JSON.stringify(definitions)) };
    return this.#offer;
  }

  async #step(): Promise<{ text: string; attempts: Attempt[]; ending: Reply["ending"] }> {
    const { chain, history, context } = this.work;
    const reply = await this.#ask();
    const attempts: Attempt[] = [];
    const parts = reply.parts.map((part, index): Part => {
      if (part.type !== "call") return part;
      const isCutOff = reply.ending === "length" && index === reply.parts.length - 1;
      const attempt = prepareCall({ ...part, id: this.#portableId(part) }, this.#tools().tools, isCutOff);
      attempts.push(attempt);
      return attempt.part;
    });
    history.add({ role: "assistant", model: chain.model.name, parts });
    const text = textIn(parts).trim();
    if (text) context.host.emit({ type: "message", text, subagent: context.subagent });
    return { text, attempts, ending: reply.ending };
  }

  /** Some services repeat ids, or use characters that others refuse. */
  #portableId({ id }: CallPart): string {
    const portable = /^[\w-]{1,40}$/.test(id) && !this.#callIds.has(id) ? id : `call_${randomUUID().slice(-12)}`;
    this.#callIds.add(portable);
    return portable;
  }

  async #ask(): Promise<Reply> {
    const { chain, history, system, context } = this.work;
    const onText = (text: string): void =>
      context.host.emit(text && !context.subagent ? { type: "delta", text } : { type: "pulse" });
    for (let overflows = 0; ; ) {
      const { definitions, tokens } = this.#tools();
      const fixed = tokens + estimateTokens(system);
      try {
        if (fixed + history.tokens > chain.window * COMPACT_AT) await this.#compact(chain.window);
        const reply = await chain.ask({ system, messages: history.messages, tools: definitions, onText });
        this.#checkCount(reply.tokens.inputTokens, fixed + history.tokens);
        history.tokens = Math.max(history.tokens, reply.tokens.inputTokens - fixed);
        return reply;
      } catch (error) {
        if (error instanceof ModelChanged) continue;
        // The provider knows better than the table, so the size that it has just refused stands in for the window.
        const mayHelp = error instanceof Overflow && ++overflows <= 2;
        if (!mayHelp || !(await this.#compact(Math.min(chain.window, fixed + history.tokens) / overflows))) throw error;
      }
    }
  }

  async #compact(window: number): Promise<boolean> {
    const { chain, history, context } = this.work;
    const before = history.tokens;
    if (!(await history.compact(chain, window))) return false;
    const text = `The conversation was compacted from about ${before} tokens to ${history.tokens}.`;
    context.host.emit({ type: "notice", text });
    return true;
  }

  #checkCount(reported: number, estimated: number): void {
    const { chain, context } = this.work;
    const fallsShort = estimated > OLLAMA_DEFAULT_WINDOW && reported < (estimated * 2) / 3;
    if (this.#warnedOfCut || chain.model.provider.format !== "ollama" || !fallsShort) return;
    this.#warnedOfCut = true;
    const text = `Ollama read ${reported} of about ${estimated} tokens, so it may have cut the prompt. Set the model's true contextWindow in models.details.`;
    context.host.emit({ type: "notice", text });
  }
}
