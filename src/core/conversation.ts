// The built-in agent's history, in a form that belongs to no vendor. It is stored, so it may grow but never change.

/** What a vendor needs sent back with a part, such as a thought signature. */
export type VendorData = Record<string, Record<string, unknown>>;

export interface CallPart {
  type: "call";
  id: string;
  name: string;
  input: unknown;
  vendor?: VendorData;
}

/** `isTagged`: reasoning that came in <think> tags among the text. */
export type Part = { type: "text" | "reasoning"; text: string; vendor?: VendorData; isTagged?: boolean } | CallPart;

export type Message =
  /** `byBaton`: a nudge or a recap, not the person's words. */
  | { role: "user"; text: string; images?: { type: string; data: string }[]; byBaton?: boolean }
  | { role: "assistant"; model: string; parts: Part[] }
  | { role: "tool"; id: string; name: string; ok: boolean; text: string };

/** A compaction is appended like a message: it stands for all before it but the last `kept`. */
export type Entry = Message | { role: "compaction"; replacement: Message[]; kept: number };

export function replay(entries: Entry[]): Message[] {
  let messages: Message[] = [];
  for (const entry of entries) {
    if (entry.role !== "compaction") messages.push(entry);
    else messages = [...entry.replacement, ...messages.slice(messages.length - entry.kept)];
  }
  return messages;
}

export const callsIn = (parts: Part[]): CallPart[] => parts.filter((part) => part.type === "call");

export const textIn = (parts: Part[]): string =>
  parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("");

/** The calls of the last reply that have no result, as after a crash. */
export function unansweredCalls(messages: Message[]): CallPart[] {
  const index = messages.findLastIndex(({ role }) => role === "assistant");
  const reply = messages[index];
  const answered = messages.slice(index).flatMap((message) => (message.role === "tool" ? message.id : []));
  return reply?.role === "assistant" ? callsIn(reply.parts).filter(({ id }) => !answered.includes(id)) : [];
}

const IMAGE_TOKENS = 1500;

/** No vendor's tokenizer is at hand, so this errs on the high side. */
export const estimateTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / 3.5);

export function tokensOf(message: Message): number {
  if (message.role === "assistant") {
    const texts = message.parts.map((part) => (part.type === "call" ? JSON.stringify(part.input) : part.text));
    return estimateTokens(texts.join(""));
  }
  return estimateTokens(message.text) + (message.role === "user" ? (message.images?.length ?? 0) * IMAGE_TOKENS : 0);
}

export interface ContextUse {
  model: string;
  window: number;
  /** Tokens, by part. An agent that cannot tell the parts gives one, `total`. */
  parts: Record<string, number>;
}

export const tokensUsed = ({ parts }: ContextUse): number => Object.values(parts).reduce((sum, it) => sum + it, 0);

export interface ChecklistItem {
  id: string;
  title: string;
  status: "pending" | "in_progress" | "done" | "failed";
  depends_on?: string[];
}

export const CHECKLIST_TITLE = "Update the checklist";
