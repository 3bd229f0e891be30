import { Lexer, type Token, type Tokens } from "marked";
import { UsageError } from "../../core/errors.js";

const MAX_ITEMS = 500;

export interface Item {
  text: string;
  /** The heading that it stands under. */
  heading: string | null;
  /** It is ticked or struck through. */
  isDone: boolean;
  /** The position of the item that it is nested in. */
  parent: number | null;
  /** The positions of the items that it comes after: its parent, and those that it names with "(after 2, 3)". */
  after: number[];
}

const AFTER = /[ \t]*\((?:after|depends on):? +((?:#?\d+(?:, *| and |, and )?)+)\)/i;

/** Rewrites the ways in which people write lists that Markdown does not know. */
function asMarkdown(text: string): string {
  const lines = text
    .replace(/^\uFEFF/, "")
    .replace(/^---\r?\n[\s\S]*?\n---\r?\n/, "")
    .replaceAll("\u00a0", " ")
    .split(/\r\n?|\n/);
  const margin = lines.reduce(
    (least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least),
    Number.POSITIVE_INFINITY,
  );
  let isCode = false;
  const mended = lines.map((whole) => {
    const line = whole.slice(margin);
    if (/^\s*(```|~~~)/.test(line)) isCode = !isCode;
    if (isCode) return line;
    return line
      .replace(/^(\s*)(?:[•◦▪▫‣●○·]\s*|(?:[–—]|\(?[a-z]\)|[a-z]\.|\(\d+\))\s+)/, "$1- ")
      .replace(/^(\s*)(?:[-*+]\s*)?(?:☐|\[ ?\](?!\())\s*/, "$1- [ ] ")
      .replace(/^(\s*)(?:[-*+]\s*)?(?:[☑☒✅]\uFE0F?|\[ ?[xX✓-] ?\](?!\())\s*/, "$1- [x] ");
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

function requireNoCycle(items: Item[]): void {
  const cleared = new Set<number>();
  function visit(at: number, path: number[]): void {
    if (path.includes(at))
      throw new UsageError(
        `These items wait for each other: ${[...path.slice(path.indexOf(at)), at].map((it) => it + 1).join(" → ")}.`,
      );
    if (cleared.has(at)) return;
    for (const earlier of (items[at] as Item).after) visit(earlier, [...path, at]);
    cleared.add(at);
  }
  for (const at of items.keys()) visit(at, []);
}

/** The items of every list in the text, in order. */
export function readItems(text: string): Item[] {
  const items: Item[] = [];
  /** By the number that is written before it, under each heading. */
  const numbered = new Map<string, number>();
  let [heading, outer]: [string | null, { indent: number; at: number }[]] = [null, []];

  function readList(list: Tokens.List, parent: number | null): void {
    for (const token of list.items) {
      // Markdown wants three spaces under "1.", and people write two.
      const indent = token.raw.search(/\S/);
      if (parent === null) outer = outer.filter((it) => it.indent + 2 <= indent);
      const [own, within, at] = [textOf(token), parent ?? outer.at(-1)?.at ?? null, items.length];
      if (at === MAX_ITEMS) throw new UsageError(`The list has over ${MAX_ITEMS} items. Split it.`);
      if (own)
        items.push({
          text: own,
          heading,
          isDone: token.checked === true || /^~~.*~~$/s.test(own),
          parent: within,
          after: [],
        });
      if (own && parent === null) outer.push({ indent, at });
      const number = /^\s*(\d+)/.exec(token.raw)?.[1];
      if (own && number && within === null) numbered.set(`${heading} ${number}`, at);
      for (const inner of token.tokens) if (inner.type === "list") readList(inner as Tokens.List, own ? at : within);
    }
  }
  for (const token of Lexer.lex(asMarkdown(text)) as Token[]) {
    if (token.type === "list") readList(token as Tokens.List, null);
    else if (token.type !== "space") outer = [];
    if (token.type === "heading") heading = token.text;
  }

  for (const item of items) {
    const named = (AFTER.exec(item.text)?.[1]?.match(/\d+/g) ?? []).map((number) => {
      const elsewhere = [...numbered].filter(([key]) => key.endsWith(` ${number}`));
      const at = numbered.get(`${item.heading} ${number}`) ?? (elsewhere.length === 1 ? elsewhere[0]?.[1] : undefined);
      if (at !== undefined) return at;
      throw new UsageError(`"${item.text.slice(0, 60)}" comes after item ${number}, but no one item has that number.`);
    });
    Object.assign(item, {
      text: item.text.replace(AFTER, ""),
      after: [...new Set(item.parent === null ? named : [item.parent, ...named])],
    });
  }
  requireNoCycle(items);
  return items;
}

/** The items' positions, with each after those that it waits for. */
export function inStartOrder(items: Item[]): number[] {
  const order = new Set<number>();
  function add(at: number): void {
    if (order.has(at)) return;
    (items[at] as Item).after.forEach(add);
    order.add(at);
  }
  for (const at of items.keys()) add(at);
  return [...order];
}
