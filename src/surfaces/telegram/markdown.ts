import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { columns } from "../../text/format.js";
import { bold, type Content, code, codeBlock, join, link, quote, type RichText, styled } from "./rich-text.js";

/** Longer text goes as a file anyway, and some inputs take the lexer a long time. */
const MAX_CHARS = 13_000;
/** The lexer may read the rest of a paragraph again for each of these marks, and of a line for each level of nesting. */
const MAX_MARKS = 300;
const MARKS = /[*_~[]/g;
const DEEP_NESTING = /^[ \t]*(?:(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])[ \t]*){20}/m;
/** About what a phone shows of a fixed-width line. */
const TABLE_COLUMNS = 36;
const MAX_URL_CHARS = 1000;
const STYLES = { strong: "bold", em: "italic", del: "strikethrough" } as const;

/** Telegram refuses the whole message over one link that it does not like, such as a path or localhost. */
function webAddress(href: string): string | undefined {
  if (!URL.canParse(href)) return undefined;
  const { protocol, hostname, username, href: address } = new URL(href);
  const isPublic = /^https?:$/.test(protocol) && /^([a-z\d-]+\.)+[a-z][a-z\d-]+$/.test(hostname) && !username;
  return isPublic && address.length <= MAX_URL_CHARS ? address : undefined;
}

function renderLink({ href, text, title, tokens }: Tokens.Link | Tokens.Image): Content {
  const [url, label] = [webAddress(href), join([inline(tokens), title && `(${title})`], " ")];
  if (url) return link(label.text.trim() ? label : href, url);
  return [text, `mailto:${text}`].includes(href) ? text : join([label, href && code(href)], " ");
}

function renderInline(token: MarkedToken): Content {
  switch (token.type) {
    case "strong":
    case "em":
    case "del":
      return styled(STYLES[token.type], inline(token.tokens));
    case "codespan":
      return code(token.text);
    case "link":
    case "image":
      return renderLink(token);
    case "text":
      return token.tokens ? inline(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "br":
      return "\n";
    case "checkbox":
      return "";
    default:
      // HTML, among others, is shown as it was written.
      return token.raw;
  }
}

const inline = (tokens: Token[]): RichText => join(tokens.map((token) => renderInline(token as MarkedToken)));

function renderList({ items, ordered, start }: Tokens.List, depth: number): RichText {
  const lines = items.map(({ task, checked, tokens }, index) => {
    const marker = ordered ? `${Number(start) + index}.` : !task && (depth === 0 ? "•" : "◦");
    const markers = join([marker, task && (checked ? "☑" : "☐")], " ");
    const body = blocks(tokens, depth + 1, "\n");
    const startsWithCodeBlock = body.entities[0]?.type === "pre" && body.entities[0].offset === 0;
    return join(["    ".repeat(depth), markers, startsWithCodeBlock ? "\n" : " ", body]);
  });
  return join(lines, "\n");
}

const lettersOf = (table: string): string => table.replace(/[\s|\\:-]/g, "");

/** Telegram has no tables. A narrow one keeps its columns, and a wide one becomes a paragraph for each row. */
function renderTable({ header, rows, raw }: Tokens.Table): RichText {
  // The lexer drops the cells that a row has too many, as when a command in it holds a pipe.
  const written = [header, ...rows].flat().map(({ text }) => text);
  if (lettersOf(written.join("")) !== lettersOf(raw)) return codeBlock(raw.trimEnd());
  const [titles = [], ...cells] = [header, ...rows].map((row) => row.map(({ tokens }) => inline(tokens)));
  const grid = columns([titles, ...cells].map((row) => row.map(({ text }) => text)));
  const hasLink = cells.flat().some(({ entities }) => entities.some(({ type }) => type === "text_link"));
  const isNarrow = grid.split("\n").every((line) => line.length <= TABLE_COLUMNS);
  if ((isNarrow && !hasLink) || cells.length === 0) return codeBlock(grid);
  const field = (cell: RichText, at: number): Content =>
    cell.text && join([titles[at], at === 0 ? bold(cell) : cell], ": ");
  const paragraphs = cells.map((row) => join(row.map(field), "\n"));
  return join(paragraphs, "\n\n");
}

function renderBlock(token: MarkedToken, depth: number): Content {
  switch (token.type) {
    case "heading":
      return bold(inline(token.tokens));
    case "paragraph":
      return inline(token.tokens);
    case "code":
      return codeBlock(token.text, /^[\w+#-]{1,20}/.exec(token.lang ?? "")?.[0]);
    case "blockquote":
      return quote(blocks(token.tokens, 0));
    case "list":
      return renderList(token, depth);
    case "table":
      return renderTable(token);
    case "hr":
      return "⎯⎯⎯";
    case "space":
      return "";
    case "html":
    case "def":
      return token.raw.trimEnd();
    default:
      return renderInline(token);
  }
}

function blocks(tokens: Token[], depth: number, separator = "\n\n"): RichText {
  const groups: Content[][] = [];
  for (const [at, token] of tokens.entries()) {
    // A list stays close to the line that introduces it.
    if (token.type !== "list" || tokens[at - 1]?.type !== "paragraph") groups.push([]);
    groups.at(-1)?.push(renderBlock(token as MarkedToken, depth));
  }
  const paragraphs = groups.map((group) => join(group, "\n"));
  return join(paragraphs, separator);
}

/** Leaves a paragraph as it was written if formatting it would hold up the hub. */
class BoundedLexer extends Lexer {
  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if ((source.match(MARKS)?.length ?? 0) <= MAX_MARKS) return super.inlineTokens(source, tokens);
    tokens.push({ type: "text", raw: source, text: source });
    return tokens;
  }
}

/** Markdown as Telegram's own formatting. */
export function fromMarkdown(source: string): RichText {
  if (source.length > MAX_CHARS || DEEP_NESTING.test(source)) return join([source]);
  try {
    return blocks(new BoundedLexer({ gfm: true }).lex(source), 0);
  } catch (error) {
    // Thousands of nested quotes or lists overflow the stack.
    if (error instanceof RangeError) return join([source]);
    throw error;
  }
}
