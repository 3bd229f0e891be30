import type { Host } from "../../core/agent.js";
import { type Entry, type Message, replay, textIn, tokensOf, unansweredCalls } from "../../core/conversation.js";
import type { ModelChain } from "./chain.js";

const SUMMARY_PROMPT =
  "This is part of a coding agent's work. Write the notes that it needs to carry on without it: what it found, which " +
  "files it changed and how, what failed, and what is left to do. Keep names, paths and figures exact.";
const NO_RESULT = "The run ended before this call had a result. It may or may not have run.";
const RESULT_CHARS = 1500;

function transcribe(message: Message): string {
  if (message.role === "user") return `Told: ${message.text}`;
  if (message.role === "tool") return `Result: ${message.text.slice(0, RESULT_CHARS)}`;
  const lines = message.parts.map((part) => {
    if (part.type === "call") return `Called ${part.name} ${JSON.stringify(part.input).slice(0, RESULT_CHARS)}`;
    return part.type === "text" ? `Said: ${part.text}` : "";
  });
  return lines.join("\n");
}

/** Where the kept end of a history starts: within `room`, and never between a call and its result. */
export function cutPoint(messages: Message[], room: number): number {
  let [cut, used] = [messages.length, 0];
  for (let index = messages.length - 1; index > 0; index--) {
    used += tokensOf(messages[index] as Message);
    if (used > room) break;
    if (messages[index]?.role !== "tool") cut = index;
  }
  return cut;
}

/** One conversation. Each message is stored before it is acted on. */
export class History {
  readonly id: string;
  readonly #store: Host["conversation"];
  messages: Message[] = [];
  /** An estimate, corrected whenever a provider reports its own count. */
  tokens = 0;

  constructor(id: string, store: Host["conversation"]) {
    this.id = id;
    this.#store = store;
    this.#reset(store.load(id));
    for (const { id, name } of unansweredCalls(this.messages)) {
      this.add({ role: "tool", id, name, ok: false, text: NO_RESULT });
    }
  }

  add(message: Message): void {
    this.#store.append(this.id, message);
    this.messages.push(message);
    this.tokens += tokensOf(message);
  }

  /** Replaces the older part with notes on it. What the person wrote stays word for word. False if nothing can go. */
  async compact(chain: ModelChain, window: number): Promise<boolean> {
    const cut = cutPoint(this.messages, window / 5);
    const old = this.messages.slice(0, cut);
    if (old.every(({ role }) => role === "user")) return false;
    const isPersons = (message: Message): boolean => message.role === "user" && !message.byBaton;
    const transcript = old.map(transcribe).join("\n");
    // About half the window. The start holds the request and any earlier notes.
    const excerpt =
      transcript.length > 2 * window
        ? `${transcript.slice(0, window / 2)}\n[…]\n${transcript.slice(-1.5 * window)}`
        : transcript;
    const notes = textIn((await chain.askAny(SUMMARY_PROMPT, Buffer.from(excerpt).toString())).parts);
    const recap = `Your earlier steps were replaced by these notes:\n${notes}`;
    const replacement: Message[] = [...old.filter(isPersons), { role: "user", byBaton: true, text: recap }];
    const entry: Entry = { role: "compaction", replacement, kept: this.messages.length - cut };
    this.#store.append(this.id, entry);
    this.#reset([...this.messages, entry]);
    return true;
  }

  #reset(entries: Entry[]): void {
    this.messages = replay(entries);
    this.tokens = this.messages.reduce((sum, message) => sum + tokensOf(message), 0);
  }
}
