// What the board's panes and dialogs are drawn with, and how the panes share the screen.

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

/** A window on text that may be longer than its pane. */
export class Scroller {
  #top = 0;
  #last = 0;
  #isAtEnd: boolean;
  /** How many lines from the start have been on screen, with none skipped. */
  seen = 0;

  /** With `followsEnd` it starts at the end, and stays there as lines arrive unless it is scrolled away. */
  constructor(readonly followsEnd = false) {
    this.#isAtEnd = followsEnd;
  }

  scroll(lines: number): void {
    this.#top = clamp(this.#top + lines, 0, this.#last);
    this.#isAtEnd = this.followsEnd && this.#top === this.#last;
  }

  /** Brings the first line that has not been on screen to the top. */
  readOn(): void {
    this.scroll(this.seen - this.#top);
  }

  show(title: string, lines: string[], height: number): Content {
    this.#last = Math.max(0, lines.length - height);
    this.#top = this.#isAtEnd ? this.#last : Math.min(this.#top, this.#last);
    if (this.#top <= this.seen) this.seen = Math.max(this.seen, this.#top + height);
    const more = [this.#top > 0 && "↑", this.#top < this.#last && "↓"].filter(Boolean).join("");
    return {
      title,
      lines: lines.slice(this.#top, this.#top + height).map((line) => ` ${line}`),
      position: more && `${more} J K`,
    };
  }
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

export type Focus = "tasks" | "files" | "diff";

/** A dialog that would leave the panes fewer rows takes their place. */
export const MIN_PANE_ROWS = 9;
const STACKED_BELOW = 70;
/** With fewer columns, a diff that has the focus takes them all. */
const ROOMY = 120;

interface Panes {
  tasks(size: Size): string[];
  files(size: Size): string[];
  main(size: Size): string[];
}

export function arrange({ width, height }: Size, focus: Focus, isZoomed: boolean, panes: Panes): string[] {
  if (isZoomed || height < MIN_PANE_ROWS || (focus === "diff" && width < ROOMY)) return panes.main({ width, height });
  if (width < STACKED_BELOW || height < 12) {
    const upper = Math.max(4, Math.floor(height * 0.4));
    const list = focus === "tasks" ? panes.tasks : panes.files;
    return [...list({ width, height: upper }), ...panes.main({ width, height: height - upper })];
  }
  const left = clamp(Math.floor(width * 0.4), 32, 56);
  const filesHeight = Math.floor(height * (focus === "tasks" ? 0.3 : 0.62));
  const lists = [
    ...panes.tasks({ width: left, height: height - filesHeight }),
    ...panes.files({ width: left, height: filesHeight }),
  ];
  const main = panes.main({ width: width - left, height });
  return lists.map((line, row) => line + main[row]);
}
