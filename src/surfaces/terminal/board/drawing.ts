import { visibleWidth } from "@earendil-works/pi-tui";
import type { Paint } from "../../../text/format.js";
import { clip } from "../screen.js";

const CACHED_LINES = 2000;
const fitted = new Map<string, string>();

/** Exactly `width` columns. Measuring text is most of a repaint's cost, and most lines are those of the last one. */
function padTo(line: string, width: number): string {
  const key = `${width} ${line}`;
  if (fitted.size > CACHED_LINES) fitted.clear();
  if (!fitted.has(key)) fitted.set(key, clip(line, width, true));
  return fitted.get(key) as string;
}

/** `left` gives way, so that `right` ends at the edge. */
export const spread = (left: string, right: string, width: number): string =>
  padTo(left, width - visibleWidth(right)) + right;

export const clamp = (value: number, lowest: number, highest: number): number =>
  Math.max(lowest, Math.min(highest, value));

export const selectionMark = (isSelected: boolean, paint: Paint): string => (isSelected ? paint("cyan", "▌") : " ");

/** What a pane has to show. */
export interface Content {
  title: string;
  lines: string[];
  /** Goes in the lower border, as in "2 of 5". */
  position?: string;
}

export interface Size {
  width: number;
  height: number;
}

/** `draw` is given the room inside the border. */
export function box(
  { width, height }: Size,
  isFocused: boolean,
  paint: Paint,
  draw: (room: Size) => Content,
): string[] {
  const room = { width: width - 2, height: Math.max(0, height - 2) };
  const { title, lines, position } = draw(room);
  const border = (text: string): string => paint(isFocused ? "cyan" : "dim", text);
  const rule = (label: string): string => "─".repeat(Math.max(0, width - 3 - visibleWidth(label)));
  const heading = ` ${clip(title, width - 6)} `;
  const ending = position ? clip(` ${position} `, width - 4) : "";
  const side = border("│");
  return [
    border("╭─") + (isFocused ? paint("bold", heading) : heading) + border(`${rule(heading)}╮`),
    ...Array.from({ length: room.height }, (_, row) => side + padTo(lines[row] ?? "", room.width) + side),
    border(`╰${rule(ending)}${ending}─╯`),
  ];
}

export type Hint = [key: string, meaning: string];

/** As many as fit, in their order. The last always shows. */
export function hintLine(hints: Hint[], width: number, paint: Paint): string {
  const shown = [...hints];
  const length = (): number => shown.reduce((sum, [key, meaning]) => sum + key.length + meaning.length + 3, 0);
  while (shown.length > 1 && length() > width + 1) shown.splice(-2, 1);
  return clip(` ${shown.map(([key, meaning]) => `${paint("bold", key)} ${paint("dim", meaning)}`).join("  ")}`, width);
}

/** Yellow and cyan are hard to read on a light ground. */
export function forLightGround(paint: Paint): Paint {
  const darker = (style: string): string => ({ yellow: "magenta", cyan: "blue" })[style] ?? style;
  return (style, text) => paint([style].flat().map(darker) as Parameters<Paint>[0], text);
}
