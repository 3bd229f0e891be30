import { stripVTControlCharacters } from "node:util";
import { Lexer, type MarkedToken, type Tokens } from "marked";
import { UsageError } from "../../core/errors.js";

const MAX_ITEMS = 500;

export interface Item {
  text: string;
  /** The headings that it stands under. */
  heading: string | null;
  /** It is ticked or struck through. With no box, it may also say so, or stand under something that is done. */
  isDone: boolean;
  /** The position of the item that it is nested in. */
  parent: number | null;
  /** The positions of the items that it comes after: its parent, and those that it names with "(after 2, 3)". */
  after: number[];
}

const AFTER = /[ \t]*\((?:after|depends on):? +((?:#?\d+(?:, *| and |, and )?)+)\)/i;

const ITEM = /^\s*(?:[-*+]|\d+[.)])\s/;
/** Such as "Backend:" or "**Backend**", which people write in place of a heading. */
const LABEL = /^(?:\*\*[^*]+\*\*:?|\p{Lu}.{0,60}:)\s*$/u;
const DONE_HEADING = /^[^\p{L}]*(?:done|completed?|finished|shipped|won['’]?t (?:do|fix))[^\p{L}]*$/iu;
const STRUCK = /^~~.*~~(?:\s*\(.*\))?$/s;
const DONE_TEXT = /^DONE\b|(?:[✅✓✔]\uFE0F?|\([Dd]one\))$/u;

function mendMarker(line: string): string {
  return line
    .replace(/^(\s*)(?:[•◦▪▫‣●○·]\s*|(?:[–—]|\(?[a-z]\)|[a-z]\.|\(\d+\))\s+)/, "$1- ")
    .replace(/^-(?=\p{L})|(?<=^\s+)-(?=\p{Lu}\p{Ll})/u, "- ")
    .replace(/^(\s*\d+)(?:[.)](?=\p{L})| [-–] )/u, "$1. ")
    .replace(/^(\s*)(?:[-*+]\s*)?(?=[☐☑☒✅✓✔]|\[ ?[xX✓✔-]? ?\](?!\())/, "$1- ")
    .replace(/^(\s*(?:-|\d+[.)]) +)(?:☐|\[ ?\](?!\())\s*/, "$1[ ] ")
    .replace(/^(\s*(?:-|\d+[.)]) +)(?:[☑☒✅✓✔]\uFE0F?|\[ ?[xX✓✔-] ?\](?!\())\s*/, "$1[x] ");
}

const indentOf = (line: string): number => line.search(/\S/);

/** Rewrites the ways in which people write lists that Markdown does not know. */
function asMarkdown(text: string): string {
  const lines = stripVTControlCharacters(text)
    .replace(/^\uFEFF/, "")
    .replace(/^---\r?\n[\w-]+:[\s\S]*?\n---\r?\n/, "")
    .replaceAll("\u00a0", " ")
    .split(/\r\n?|\n/);
  const margin = lines.reduce((least, line) => (line.trim() ? Math.min(least, indentOf(line)) : least), Infinity);
  let isCode = false;
  /** How far the list under the last heading is indented. Markdown would take four spaces for code. */
  let listMargin: number | undefined;
  const mended = lines.map((whole, at) => {
    if (/^\s*(```|~~~)/.test(whole)) isCode = !isCode;
    const line = isCode ? whole.slice(margin) : mendMarker(whole.slice(margin));
    if (!isCode && ITEM.test(line)) listMargin ??= indentOf(line);
    else if (!isCode && (/^#+\s/.test(line) || LABEL.test(line))) {
      listMargin = undefined;
      const next = lines.find((it, index) => index > at && it.trim()) ?? "";
      if (!line.startsWith("#") && ITEM.test(mendMarker(next))) return `###### ${line}`;
    }
    return line.slice(Math.min(listMargin ?? 0, Math.max(indentOf(line), 0)));
  });
  return mended.join("\n");
}

function textOf({ tokens }: Tokens.ListItem): string {
  const own = tokens.filter(({ type }) => !["list", "checkbox", "space"].includes(type));
  const blocks = own.map(({ type, raw }) =>
    (type === "text" || type === "paragraph" ? raw.replace(/\s*\n\s*/g, " ") : raw).trim(),
  );
  return blocks.join("\n\n").replace(/^\[[ xX]?\]\s*/, "");
}

/** Where a list stands. */
interface Place {
  headings: string[];
  parent: number | null;
  /** It is under a finished item, or a heading such as "Done". */
  isDone: boolean;
}

const TOP: Place = { headings: [], parent: null, isDone: false };

function under(place: Place, heading: string): Place {
  const name = heading.replace(/^\*\*|[*:\s]+$/g, "");
  return { ...place, headings: [...place.headings, name], isDone: place.isDone || DONE_HEADING.test(name) };
}

/** The items of every list in the text, in order. */
export function readItems(text: string): Item[] {
  const items: Item[] = [];
  /** By the number that it is shown with, under each heading. */
  const numbered = new Map<string, number>();
  let outer: { indent: number; at: number }[] = [];

  function readItem(token: Tokens.ListItem, number: number | undefined, place: Place): void {
    const own = textOf(token);
    const lists = token.tokens.filter((it): it is Tokens.List => it.type === "list");
    // A task made of a mere label would change nothing, and hold up all that is under it.
    const isLabel = lists.length > 0 && number === undefined && LABEL.test(own) && own.split(" ").length <= 2;
    if (!own || (isLabel && !token.task)) {
      for (const list of lists) readList(list, own ? under(place, own) : place);
      return;
    }
    if (items.length === MAX_ITEMS) throw new UsageError(`The list has over ${MAX_ITEMS} items. Split it.`);
    // Markdown wants three spaces under "1.", and people write two.
    const [at, indent] = [items.length, indentOf(token.raw)];
    if (place.parent === null) outer = outer.filter((it) => it.indent + 2 <= indent);
    const parent = place.parent ?? outer.at(-1)?.at ?? null;
    if (place.parent === null) outer.push({ indent, at });

    const isUnderDone = parent === null ? place.isDone : (items[parent] as Item).isDone;
    const isDone = STRUCK.test(own) || (token.task ? token.checked === true : isUnderDone || DONE_TEXT.test(own));
    const heading = place.headings.join(" > ") || null;
    items.push({ text: own, heading, isDone, parent, after: [] });
    if (number !== undefined && parent === null) numbered.set(`${heading} ${number}`, at);
    for (const list of lists) readList(list, { ...place, parent: at });
  }

  function readList({ items: tokens, ordered }: Tokens.List, place: Place): void {
    const written = tokens.map(({ raw }) => Number.parseInt(raw, 10));
    // Markdown counts on by itself where each item is written "1.".
    const numbers = new Set(written).size === 1 ? written.map((first, at) => first + at) : written;
    for (const [at, token] of tokens.entries()) readItem(token, ordered ? numbers[at] : undefined, place);
  }

  let headings: Tokens.Heading[] = [];
  for (const token of Lexer.lex(asMarkdown(text)) as MarkedToken[]) {
    if (token.type === "heading") headings = [...headings.filter(({ depth }) => depth < token.depth), token];
    if (token.type === "list") readList(token, headings.map(({ text }) => text).reduce(under, TOP));
    else if (token.type !== "space") outer = [];
  }

  for (const item of items) {
    const named = (AFTER.exec(item.text)?.[1]?.match(/\d+/g) ?? []).map((number) => {
      const elsewhere = [...numbered].filter(([key]) => key.endsWith(` ${number}`));
      const at = numbered.get(`${item.heading} ${number}`) ?? (elsewhere.length === 1 ? elsewhere[0]?.[1] : undefined);
      if (at !== undefined) return at;
      throw new UsageError(`"${item.text.slice(0, 60)}" comes after item ${number}, but no one item has that number.`);
    });
    item.text = item.text.replace(AFTER, "");
    item.after = [...new Set(item.parent === null ? named : [item.parent, ...named])];
  }
  // This refuses a cycle now, before anything is started.
  inStartOrder(items);
  return items;
}

/** The items' positions, with each after those that it waits for. Refuses a cycle. */
export function inStartOrder(items: Item[]): number[] {
  const order = new Set<number>();
  function add(at: number, path: number[]): void {
    if (path.includes(at))
      throw new UsageError(
        `These items wait for each other: ${[...path.slice(path.indexOf(at)), at].map((it) => it + 1).join(" → ")}.`,
      );
    if (order.has(at)) return;
    for (const earlier of (items[at] as Item).after) add(earlier, [...path, at]);
    order.add(at);
  }
  for (const at of items.keys()) add(at, []);
  return [...order];
}
