import { stripVTControlCharacters, styleText } from "node:util";
import { eastAsianWidth } from "get-east-asian-width";
import { INVISIBLE } from "../core/format.js";
import type { TaskState } from "../core/task.js";

type Style = Parameters<typeof styleText>[0];
export type Paint = (style: Style, text: string) => string;

export function painterFor(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): Paint {
  const colours = stream.isTTY && !env.NO_COLOR && env.TERM !== "dumb";
  return (style, text) => (colours ? styleText(style, text, { stream }) : text);
}

/** Node's own pattern takes a millisecond to compile, and most text has no escape sequence. */
const withoutEscapes = (text: string): string =>
  text.includes("\x1b") || text.includes("\x9b") ? stripVTControlCharacters(text) : text;

/** Foreign text without its control characters. Where they could hide something, use `escapeInvisible`. */
export function plain(text: string): string {
  return withoutEscapes(text).replace(INVISIBLE, "");
}

const isAscii = (text: string): boolean => !/[^ -~]/.test(text);

/** In a terminal's cells: two for a Chinese character or an emoji, and none for an accent. */
function widthOf(cell: string): number {
  const text = withoutEscapes(cell);
  if (isAscii(text)) return text.length;
  return [...text.replace(/\p{Mn}/gu, "")].reduce((sum, it) => sum + eastAsianWidth(it.codePointAt(0) as number), 0);
}

/** The measure for a limit that is not a terminal's width. */
export const countCharacters = (text: string): number => [...text].length;

/** Foreign text on one line, cut to `width` terminal cells unless another measure is given. */
export function oneLine(text: string, width: number, measure = widthOf): string {
  const line = plain(text.slice(0, width * 8))
    .replace(/\s+/g, " ")
    .trim();
  if (measure(line) <= width) return line;
  if (isAscii(line)) return `${line.slice(0, width - 1)}…`;
  let kept = "";
  let room = width - 1;
  for (const letter of line) {
    room -= measure(letter);
    if (room < 0) break;
    kept += letter;
  }
  return `${kept}…`;
}

export function indent(text: string, prefix = "  "): string {
  return text.trimEnd().replace(/^(?=.)/gm, prefix);
}

export function lastLines(text: string, count: number): string {
  return plain(text).trimEnd().split("\n").slice(-count).join("\n");
}

const STATE_STYLES: Record<TaskState, Style> = {
  needs_you: "yellow",
  failed: "red",
  ready: "green",
  working: "cyan",
  queued: "dim",
  in_review: "blue",
  done: "dim",
};

export function stateLabel(state: TaskState, paint: Paint): string {
  return paint(STATE_STYLES[state], state.replace("_", " "));
}

/** Rows in aligned columns. Cells may be coloured. */
export function columns(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, widthOf(cell));
  }
  const pad = (cell: string, index: number): string => cell + " ".repeat((widths[index] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

/** Joins the parts that are there, with a blank line between. */
export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

export const localTime = (iso: string): string =>
  new Date(iso).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });

export const unpainted: Paint = (_style, text) => text;
