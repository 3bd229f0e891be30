// Between Baton's own form of a conversation and that of the vendors' libraries: the prompt, then the reply.

import type {
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  LanguageModelV3StreamPart,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import type { Message, Part, VendorData } from "../core/conversation.js";
import type { Tokens } from "./prices.js";

type ReplyPart = Extract<LanguageModelV3Message, { role: "assistant" }>["content"][number];

/** Signatures and reasoning mean something only to the model that wrote them, and others refuse them. */
function replyPart(part: Part, isOwn: boolean, omitsReasoning: boolean): ReplyPart | undefined {
  const providerOptions = isOwn ? (part.vendor as SharedV3ProviderOptions | undefined) : undefined;
  if (part.type === "call")
    return { type: "tool-call", toolCallId: part.id, toolName: part.name, input: part.input, providerOptions };
  // It goes back as the model wrote it.
  if (part.type === "reasoning" && part.isTagged)
    return isOwn ? { type: "text", text: `<think>${part.text}</think>` } : undefined;
  const isKept = part.type === "text" ? part.text.trim() !== "" : isOwn && !omitsReasoning;
  return isKept ? { type: part.type, text: part.text, providerOptions } : undefined;
}

/** The history as one model may be sent it. */
export function promptFor(
  model: string,
  system: string,
  messages: Message[],
  omitsReasoning: boolean,
): LanguageModelV3Prompt {
  const prompt: LanguageModelV3Prompt = [{ role: "system", content: system }];
  for (const message of messages) {
    const last = prompt.at(-1);
    if (message.role === "user") {
      const images = (message.images ?? []).map(({ type, data }) => ({ type: "file" as const, mediaType: type, data }));
      prompt.push({ role: "user", content: [{ type: "text", text: message.text }, ...images] });
    } else if (message.role === "assistant") {
      const content = message.parts
        .map((part) => replyPart(part, message.model === model, omitsReasoning))
        .filter((part) => part !== undefined);
      if (content.some(({ type }) => type !== "reasoning")) prompt.push({ role: "assistant", content });
    } else {
      const output = { type: message.ok ? "text" : "error-text", value: message.text } as const;
      const result = { type: "tool-result", toolCallId: message.id, toolName: message.name, output } as const;
      if (last?.role === "tool") last.content.push(result);
      else prompt.push({ role: "tool", content: [result] });
    }
  }
  return prompt;
}

export interface Reply {
  /** A call's `input` is still the text that the model wrote. */
  parts: Part[];
  tokens: Tokens;
  /** `length`: it hit the output limit, so its last part may be incomplete. */
  ending: "complete" | "length" | "filtered";
}

const BROKE_OFF = "the answer broke off";

function merge(earlier: VendorData | undefined, later: VendorData | undefined): VendorData | undefined {
  if (!later) return earlier;
  const vendors = Object.entries(later).map(([vendor, data]) => [vendor, { ...earlier?.[vendor], ...data }]);
  return { ...earlier, ...Object.fromEntries(vendors) };
}

const OPENING_TAGS = ["<think>", "<thinking>", "<thought>"];
/** Some chat templates open the tag themselves, so that only its end arrives, on a line of its own. */
const TAGGED =
  /^(?:\s*<(think|thinking|thought)>[\s\S]*?(?:<\/\1>\s*|$))+|^(?:(?!<think>|```)[\s\S])*?\n<\/think>\n\s*/;

/** Some services leave a model's reasoning at the start of its text. */
function splitTagged(part: Part): Part[] {
  const [tagged] = (part.type === "text" && TAGGED.exec(part.text)) || [];
  if (part.type !== "text" || tagged === undefined) return [part];
  return [
    { type: "reasoning", text: tagged.replace(/<\/?(think|thinking|thought)>/g, ""), isTagged: true },
    { ...part, text: part.text.slice(tagged.length) },
  ];
}

/** The part of an unfinished text that is sure to be no reasoning. */
function outsideTags(text: string): string {
  if (!/^\s*(<|$)/.test(text)) return text;
  return OPENING_TAGS.some((tag) => tag.startsWith(text.trimStart())) ? "" : text.replace(TAGGED, "");
}

/** Gathers a streamed answer. `onText` also hears of thinking, with an empty string. */
export async function readReply(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  onText: (text: string) => void,
): Promise<Reply> {
  const parts = new Map<string, Part>();
  for await (const event of stream) {
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = event.type.startsWith("text") ? "text" : "reasoning";
        const earlier = parts.get(type + event.id) as Extract<Part, { text: string }> | undefined;
        const delta = "delta" in event ? event.delta : "";
        const before = earlier?.text ?? "";
        parts.set(type + event.id, {
          type,
          text: before + delta,
          vendor: merge(earlier?.vendor, event.providerMetadata),
        });
        const shown = type === "text" ? outsideTags(before + delta).slice(outsideTags(before).length) : "";
        onText(shown);
        break;
      }
      case "tool-input-delta":
        onText("");
        break;
      case "tool-call": {
        const { toolCallId: id, toolName: name, input, providerMetadata: vendor } = event;
        parts.set(`call${parts.size}`, { type: "call", id, name, input, vendor });
        break;
      }
      case "error":
        throw event.error;
      case "finish": {
        const { inputTokens, outputTokens } = event.usage;
        const { unified, raw } = event.finishReason;
        // The libraries report a finish even when the connection just closed.
        const isCut = unified === "error" || (unified === "other" && !raw);
        if (isCut || (event.providerMetadata?.ollama && inputTokens.total === undefined)) throw new Error(BROKE_OFF);
        const tokens = {
          inputTokens: inputTokens.total ?? 0,
          cachedTokens: inputTokens.cacheRead ?? 0,
          cacheWriteTokens: inputTokens.cacheWrite,
          outputTokens: outputTokens.total ?? 0,
        };
        const ending = unified === "length" ? "length" : unified === "content-filter" ? "filtered" : "complete";
        return { parts: [...parts.values()].flatMap(splitTagged), tokens, ending };
      }
    }
  }
  throw new Error(BROKE_OFF);
}
