import { visibleWidth } from "@earendil-works/pi-tui";
import { diffLines } from "../../core/diff.js";
import { plural } from "../../core/format.js";
import type { ToolCall } from "../../core/operation.js";
import { renderNumberedDiff } from "../../text/diff.js";
import { oneLine, type Paint, plain } from "../../text/format.js";
import { markdownLines } from "./markdown.js";
import { clip, wrap } from "./screen.js";

/** Something printed, which can be laid out again at another width, or with nothing left out. */
export type Block = (width: number, isExpanded?: boolean) => string[];

const MESSAGE_LINES = 12;
const OUTPUT_LINES = 4;
const FAILURE_LINES = 8;
const EDIT_LINES = 24;

export const textBlock =
  (text: string): Block =>
  (width) =>
    wrap(text, width);

export function markdownBlock(text: string, paint: Paint): Block {
  return (width) => ["", ...markdownLines(text, width, paint)];
}

const foldedHint = (hidden: number, paint: Paint): string => paint("dim", `… ${plural(hidden, "more line")}`);

/** What the person has said. A long one is folded. */
export function personBlock(text: string, paint: Paint): Block {
  return (width, isExpanded) => {
    const all = wrap(plain(text), width - 2).map((line) => paint("bold", line));
    const lines =
      isExpanded || all.length <= MESSAGE_LINES + 1
        ? all
        : [...all.slice(0, MESSAGE_LINES), foldedHint(all.length - MESSAGE_LINES, paint)];
    return ["", ...lines.map((line, index) => `${paint("cyan", index === 0 ? "❯" : " ")} ${line}`)];
  };
}

export function bubble(title: string, text: string, colour: Parameters<Paint>[0], paint: Paint): Block {
  return (width) => {
    const heading = clip(` ${plain(title)} `, width - 4);
    const side = paint(colour, "│");
    return [
      "",
      paint(colour, `╭─${heading}${"─".repeat(Math.max(0, width - 3 - visibleWidth(heading)))}╮`),
      ...markdownLines(text, width - 4, paint).map((line) => `${side} ${clip(line, width - 4, true)} ${side}`),
      paint(colour, `╰${"─".repeat(width - 2)}╯`),
    ];
  };
}

interface FinishedCall {
  summary: string;
  operations: ToolCall["operations"];
  ok: boolean;
  output: string;
  found?: string;
  /** Its diff is shown elsewhere, as in a request. */
  hidesDiff?: boolean;
  /** How much of its output is shown while it is folded. */
  lines?: number;
}

/** Output as a terminal would have left it: a progress bar redraws its line after a carriage return. */
function linesOf(output: string): string[] {
  const lines = output.split("\n").map((line) => plain(line.replace(/\r+$/, "").split("\r").at(-1) ?? "").trimEnd());
  const text = lines.join("\n").replace(/^\n+|\n+$/g, "");
  return text ? text.split("\n") : [];
}

const quoted = (line: string, paint: Paint): string => `    ${paint("dim", "│")} ${line}`;

/** The last `count` lines that say something. Long ones are wrapped, since their end may hold the error. */
export function outputTail(output: string, count: number, width: number, paint: Paint): string[] {
  const lines = linesOf(output).filter(Boolean);
  const wrapped = lines.slice(-count).map((line) => wrap(line.slice(0, 2 * (width - 8)), width - 6));
  while (wrapped.length > 1 && wrapped.flat().length > count) wrapped.shift();
  const hidden = lines.length - wrapped.length;
  const shown = wrapped.flat().map((line) => paint("dim", line));
  return [...(hidden > 0 ? [foldedHint(hidden, paint)] : []), ...shown].map((line) => quoted(line, paint));
}

function changedLines(diffs: string[]): string {
  const lines = diffs.flatMap((diff) => diffLines(diff));
  const count = (wanted: string): number => lines.filter(({ kind }) => kind === wanted).length;
  return `+${count("added")} -${count("removed")}`;
}

/** One line for what a call did and found, with the diff of an edit or the end of what it printed. */
export function toolBlock(call: FinishedCall, paint: Paint): Block {
  const { summary, operations, ok, output, found, hidesDiff, lines = ok ? OUTPUT_LINES : FAILURE_LINES } = call;
  const diffs = ok ? operations.flatMap((it) => (it.type === "write" && it.diff) || []) : [];
  const outcome = diffs.length > 0 ? changedLines(diffs) : found;
  const mark = ok ? paint("green", "✓") : paint("red", "✗");
  const note = outcome ? paint("dim", ` · ${oneLine(outcome, 30)}`) : "";
  const prints = !ok || operations.some(({ type }) => type === "command" || type === "tool");
  const showDiffs = (width: number, limit?: number): string[] =>
    diffs.flatMap((diff) => wrap(renderNumberedDiff(diff, paint, limit), width));

  return (width, isExpanded) => {
    if (isExpanded) {
      const printed = diffs.length > 0 ? [] : linesOf(output).flatMap((line) => wrap(line, width - 6));
      const heading = wrap(`  ${mark} ${paint("bold", plain(summary))}${note}`, width);
      return [...heading, ...showDiffs(width), ...printed.map((line) => quoted(line, paint))];
    }
    const room = width - 4 - (outcome ? outcome.length + 3 : 0);
    return [
      clip(`  ${mark} ${clip(oneLine(summary, width), room)}${note}`, width),
      ...(hidesDiff ? [] : showDiffs(width, EDIT_LINES)),
      ...(prints ? outputTail(output, lines, width, paint) : []),
    ];
  };
}
