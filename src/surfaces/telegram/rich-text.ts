import type { MessageEntity } from "grammy/types";

/** Text with Telegram's entities. No markup is ever written into the text, so nothing in it needs escaping. */
export interface RichText {
  text: string;
  entities: MessageEntity[];
}

export type Content = RichText | string;

/** Telegram counts UTF-16 code units, as JavaScript does. */
const MAX_LENGTH = 4096;
/** It drops the formatting after this many entities, and refuses a message whose links come to about 9 KB. */
const MAX_ENTITIES = 100;
const MAX_LINK_BYTES = 4000;

const richOf = (content: Content): RichText =>
  typeof content === "string" ? { text: content, entities: [] } : content;
const endOf = ({ offset, length }: MessageEntity): number => offset + length;
const isCode = ({ type }: MessageEntity): boolean => type === "code" || type === "pre";

/** Joins the parts that are there. */
export function join(parts: (Content | false | null | undefined)[], separator = ""): RichText {
  const whole: RichText = { text: "", entities: [] };
  for (const { text, entities } of parts.flatMap((part) => (part ? richOf(part) : []))) {
    if (!text) continue;
    if (whole.text) whole.text += separator;
    for (const entity of entities) whole.entities.push({ ...entity, offset: entity.offset + whole.text.length });
    whole.text += text;
  }
  return whole;
}

function covered(
  text: string,
  entity: Omit<MessageEntity, "offset" | "length">,
  inner: MessageEntity[] = [],
): RichText {
  const whole = { ...entity, offset: 0, length: text.length } as MessageEntity;
  return { text, entities: text.trim() ? [whole, ...inner] : [] };
}

export const code = (text: string): RichText => covered(text, { type: "code" });

export const codeBlock = (text: string, language?: string): RichText =>
  covered(text, { type: "pre", ...(language && { language }) });

/** A link can hold neither code nor another link. */
export function link(label: Content, url: string): RichText {
  const { text, entities } = richOf(label);
  const inner = entities.filter((it) => !isCode(it) && it.type !== "text_link");
  return covered(text, { type: "text_link", ...{ url } }, inner);
}

/** Quotes cannot be nested. */
export function quote(content: Content): RichText {
  const { text, entities } = richOf(content);
  const inner = entities.filter(({ type }) => type !== "blockquote");
  return covered(text, { type: "blockquote" }, inner);
}

/** These styles cannot hold code, so they cover the text around it. */
export function styled(type: "bold" | "italic" | "strikethrough", content: Content): RichText {
  const { text, entities } = richOf(content);
  const spans: MessageEntity[] = [];
  let offset = 0;
  for (const gap of [...entities.filter(isCode), { offset: text.length, length: 0 }]) {
    if (text.slice(offset, gap.offset).trim()) spans.push({ type, offset, length: gap.offset - offset });
    offset = gap.offset + gap.length;
  }
  const all = [...spans, ...entities.filter((it) => it.type !== type)];
  return { text, entities: all.sort((a, b) => a.offset - b.offset || b.length - a.length) };
}

export const bold = (content: Content): RichText => styled("bold", content);

export const titled = (title: string, content: Content): RichText => join([bold(title), content], "\n");

/** An entity that the cut runs through goes on in both halves. */
function slice({ text, entities }: RichText, start: number, end: number): RichText {
  const kept = entities.flatMap((entity) => {
    const [from, to] = [Math.max(entity.offset, start), Math.min(endOf(entity), end)];
    return from < to ? { ...entity, offset: from - start, length: to - from } : [];
  });
  return { text: text.slice(start, end), entities: kept };
}

/** Where the text from `start` first exceeds one of Telegram's limits. */
function limitFrom({ text, entities }: RichText, start: number): number {
  let linkBytes = 0;
  const excess = entities
    .filter((entity) => endOf(entity) > start)
    .find((entity, index) => {
      linkBytes += entity.type === "text_link" ? Buffer.byteLength(entity.url) : 0;
      return entity.offset > start && (index >= MAX_ENTITIES || linkBytes > MAX_LINK_BYTES);
    });
  return Math.min(text.length, start + MAX_LENGTH, excess?.offset ?? text.length);
}

/** The best place to cut before `limit`: after a paragraph, a line or a word, and never inside a character. */
export function cutBefore(text: string, start: number, limit: number): number {
  if (limit >= text.length) return text.length;
  const breaks = ["\n\n", "\n", " "].map((gap) => text.lastIndexOf(gap, limit));
  const isInsideCharacter = /[\udc00-\udfff]/.test(text.charAt(limit)) && limit > start + 1;
  return breaks.find((at) => at > (start + limit) / 2) ?? (isInsideCharacter ? limit - 1 : limit);
}

/** Messages that Telegram takes, each with its formatting whole. */
export function* split(content: Content): Generator<RichText> {
  const whole = richOf(content);
  const { text } = whole;
  for (let start = 0; start < text.length; ) {
    while (text[start] === "\n") start++;
    const end = cutBefore(text, start, limitFrom(whole, start));
    const shown = text.slice(start, end).trimEnd();
    if (shown) yield slice(whole, start, start + shown.length);
    start = text[end] === " " ? end + 1 : end;
  }
}
