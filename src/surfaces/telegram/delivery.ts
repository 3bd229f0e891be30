import { type Api, InputFile } from "grammy/web";
import { type Content, codeBlock, join, type RichText, split, titled } from "./rich-text.js";

const MAX_MESSAGES = 3;

export type Buttons = [label: string, data: string][];

export interface Outgoing {
  /** Shown in bold above the rest. */
  heading?: string;
  body: Content;
  /** The whole of something that the body holds only the start of. */
  file?: { name: string; text: string };
  /** What goes as a file if the body takes more than `maxMessages`. By default, its text. `summary` is shown in its place. */
  overflow?: { name: string; text: string; maxMessages?: number; summary?: string };
  buttons?: Buttons[];
  /** The task that a reply to it goes to. */
  task?: number;
  /** In a forum group. */
  topic?: number;
}

/** Columns that are split over several messages are of no use, so more than one becomes a file. */
export const fixedWidth = (name: string, text: string, language?: string): Outgoing => ({
  body: codeBlock(text, language),
  overflow: { name, text, maxMessages: 1 },
});

export const keyboard = (rows: Buttons[] = []) => ({
  inline_keyboard: rows.map((row) => row.map(([text, callback_data]) => ({ text, callback_data }))),
});

/** Undefined if there would be more than `limit`. */
function messagesOf(content: Content, limit: number): RichText[] | undefined {
  const messages: RichText[] = [];
  for (const message of split(content)) if (messages.push(message) > limit) return undefined;
  return messages;
}

/** Returns the ids of the messages. The buttons are on the last. */
export async function deliver(api: Api, chat: number, outgoing: Outgoing): Promise<number[]> {
  const { heading = "", body, file, buttons, topic: message_thread_id } = outgoing;
  const overflow = outgoing.overflow ?? { name: "details.txt", text: join([body]).text };
  const messages = messagesOf(titled(heading, body), overflow.maxMessages ?? MAX_MESSAGES);
  const sent: number[] = [];
  for (const { name, text } of [file ?? [], messages ? [] : overflow].flat()) {
    const document = new InputFile(Buffer.from(text), name);
    sent.push((await api.sendDocument(chat, document, { message_thread_id })).message_id);
  }
  const pointer = overflow.summary
    ? `${overflow.summary}\nAll of it is in the file above.`
    : "It is in the file above.";
  const texts = messages ?? [titled(heading, pointer)];
  for (const [index, { text, entities }] of texts.entries()) {
    const reply_markup = buttons && index === texts.length - 1 ? keyboard(buttons) : undefined;
    const options = { entities, link_preview_options: { is_disabled: true }, reply_markup, message_thread_id };
    sent.push((await api.sendMessage(chat, text, options)).message_id);
  }
  return sent;
}
