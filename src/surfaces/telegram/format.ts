import type { Api } from "grammy/web";
import { InputFile } from "grammy/web";

const MAX_CHARS = 4000;
const MAX_PARTS = 3;

export const escapeHtml = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Pieces within Telegram's limit, cut at a line where there is one, and never inside a character. */
export function split(text: string): string[] {
  const parts: string[] = [];
  for (let rest = text.trim(); rest; ) {
    const whole = /[\ud800-\udbff]/.test(rest.charAt(MAX_CHARS - 1)) ? MAX_CHARS - 1 : MAX_CHARS;
    const line = rest.lastIndexOf("\n", MAX_CHARS);
    const end = rest.length > MAX_CHARS && line > MAX_CHARS / 2 ? line : whole;
    parts.push(rest.slice(0, end));
    rest = rest.slice(end).replace(/^\n+/, "");
  }
  return parts.filter((part) => part.trim());
}

export type Buttons = [label: string, data: string][];

export interface Outgoing {
  /** Shown in bold above the rest. */
  heading?: string;
  body: string;
  /** Whether the body keeps its columns. */
  fixed?: boolean;
  fileName?: string;
  buttons?: Buttons[];
  /** The task that a reply to it goes to. */
  task?: number;
  /** In a forum group. */
  topic?: number;
}

export const keyboard = (rows: Buttons[] = []) => ({
  inline_keyboard: rows.map((row) => row.map(([text, callback_data]) => ({ text, callback_data }))),
});

/** Each piece is escaped and wrapped by itself, so its markup is always balanced. What is longer still goes as a file. */
export async function deliver(
  api: Api,
  chat: number,
  { heading = "", body, fixed, fileName = "details.txt", buttons, topic: message_thread_id }: Outgoing,
): Promise<number[]> {
  const parts = split(body);
  const isLong = parts.length > (fixed ? 1 : MAX_PARTS);
  const sent: number[] = [];
  if (isLong)
    sent.push(
      (await api.sendDocument(chat, new InputFile(Buffer.from(body), fileName), { message_thread_id })).message_id,
    );
  const texts = isLong
    ? ["It is in the file above."]
    : parts.map((part) => (fixed ? `<pre>${escapeHtml(part)}</pre>` : escapeHtml(part)));
  const title = heading && `<b>${escapeHtml([...heading].slice(0, 45).join(""))}</b>\n`;
  for (const [index, text] of (texts.length > 0 ? texts : [title ? "" : "Done."]).entries()) {
    const reply_markup = buttons && index >= texts.length - 1 ? keyboard(buttons) : undefined;
    const options = {
      parse_mode: "HTML" as const,
      link_preview_options: { is_disabled: true },
      reply_markup,
      message_thread_id,
    };
    sent.push((await api.sendMessage(chat, (index === 0 ? title : "") + text, options)).message_id);
  }
  return sent;
}
