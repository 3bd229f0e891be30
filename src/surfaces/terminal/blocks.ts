import { visibleWidth } from "@earendil-works/pi-tui";
import { plural } from "../../core/format.js";
import { type Paint, plain } from "../../text/format.js";
import { markdownLines } from "./markdown.js";
import { clip, wrap } from "./screen.js";

/** Something printed, which can be laid out again at another width, or with nothing left out. */
export type Block = (width: number, isExpanded?: boolean) => string[];

const MESSAGE_LINES = 12;

export const textBlock =
  (text: string): Block =>
  (width) =>
    wrap(text, width);

export function markdownBlock(text: string, paint: Paint): Block {
  return (width) => ["", ...markdownLines(text, width, paint)];
}

export const foldedHint = (hidden: number, paint: Paint): string => paint("dim", `… ${plural(hidden, "more line")}`);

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
