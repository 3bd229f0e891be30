import type { Paint } from "../../../text/format.js";
import type { Block } from "../blocks.js";
import { clip, keyName, type View } from "../screen.js";

const CLOSING_KEYS = ["ctrl+o", "ctrl+c", "escape", "q"];

/** The latest part of the transcript with nothing folded. It opens at the end. */
export class Pager implements View {
  #layout = { width: 0, lines: [] as string[] };
  #fromEnd = 0;
  #rows = 0;

  constructor(
    readonly blocks: Block[],
    readonly paint: Paint,
    readonly close: () => void,
  ) {}

  render(width: number, height: number): string[] {
    if (width !== this.#layout.width) this.#layout = { width, lines: this.blocks.flatMap((it) => it(width, true)) };
    const { lines } = this.#layout;
    this.#rows = height - 1;
    this.#fromEnd = Math.max(0, Math.min(this.#fromEnd, lines.length - this.#rows));
    const end = lines.length - this.#fromEnd;
    const start = Math.max(0, end - this.#rows);
    const footer = ` Lines ${start + 1}-${end} of ${lines.length} · arrows and PageUp scroll · Ctrl+O closes`;
    return [
      ...Array.from({ length: this.#rows }, (_, row) => lines[start + row] ?? ""),
      this.paint("inverse", clip(footer, width, true)),
    ];
  }

  press(data: string): void {
    const key = keyName(data);
    const [page, all] = [this.#rows - 1, this.#layout.lines.length];
    const back = { up: 1, k: 1, pageUp: page, b: page, home: all, g: all };
    const forward = { down: -1, j: -1, pageDown: -page, " ": -page, end: -all, G: -all };
    if (CLOSING_KEYS.includes(key)) this.close();
    else this.#fromEnd += new Map(Object.entries({ ...back, ...forward })).get(key) ?? 0;
  }
}
