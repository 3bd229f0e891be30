import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";
import type { Part, VendorData } from "../core/conversation.js";
import type { Tokens } from "./prices.js";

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
