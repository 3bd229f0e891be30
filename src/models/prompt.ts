import type { LanguageModelV3Message, LanguageModelV3Prompt, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Message, Part } from "../core/conversation.js";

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
