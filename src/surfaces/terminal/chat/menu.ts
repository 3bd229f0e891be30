import { decodeKittyPrintable, matchesKey } from "@earendil-works/pi-tui";
import { escapeInvisible } from "../../../core/format.js";
import type { Paint } from "../../../text/format.js";
import { clip, wrap } from "../screen.js";

/** As many as have a digit. */
const ROWS = 9;
const LINES_PER_ITEM = 3;

export interface MenuItem {
  label: string;
  /** A letter that picks it, besides its number. */
  key?: string;
}

/** A numbered list. Arrows and Enter, or one key, pick from it. With `multiple`, those keys tick and Enter ends. */
export class Menu {
  #cursor = 0;
  readonly #ticked = new Set<number>();

  constructor(
    public items: MenuItem[],
    readonly onPick: (indexes: number[]) => void,
    readonly multiple = false,
  ) {}

  /** Says whether the key was one of its own. */
  press(key: string): boolean {
    const { length } = this.items;
    const typed = (decodeKittyPrintable(key) ?? key).toLowerCase();
    const index = this.items.findIndex((item, at) => item.key === typed || (at < ROWS && `${at + 1}` === typed));
    if (matchesKey(key, "up")) this.#cursor = (this.#cursor + length - 1) % length;
    else if (matchesKey(key, "down")) this.#cursor = (this.#cursor + 1) % length;
    else if (matchesKey(key, "enter"))
      this.onPick(this.#ticked.size > 0 ? [...this.#ticked].sort((a, b) => a - b) : [this.#cursor]);
    else if (this.multiple && (index !== -1 || typed === " ")) this.#tick(index === -1 ? this.#cursor : index);
    else if (index !== -1) this.onPick([index]);
    else return false;
    return true;
  }

  render(width: number, paint: Paint, isActive = true): string[] {
    const start = Math.max(0, Math.min(this.#cursor - ROWS + 2, this.items.length - ROWS));
    const rows = this.items.slice(start, start + ROWS).flatMap(({ label, key }, row) => {
      const index = start + row;
      const isChosen = isActive && index === this.#cursor;
      const box = this.multiple ? `[${this.#ticked.has(index) ? "x" : " "}] ` : "";
      const head = `${isChosen ? "❯" : " "} ${index < ROWS ? `${index + 1}.` : "  "} ${box}`;
      const lines = wrap(escapeInvisible(label) + (key ? ` (${key})` : ""), width - head.length);
      return lines
        .slice(0, isChosen ? undefined : LINES_PER_ITEM)
        .map((line, at) => (at === 0 ? head : " ".repeat(head.length)) + line)
        .map((line) => (isChosen ? paint(["bold", "cyan"], line) : isActive ? line : paint("dim", line)));
    });
    const position = this.items.length > ROWS ? [paint("dim", `  ${this.#cursor + 1} of ${this.items.length}`)] : [];
    return [...rows, ...position].map((line) => clip(line, width));
  }

  #tick(index: number): void {
    this.#cursor = index;
    if (!this.#ticked.delete(index)) this.#ticked.add(index);
  }
}
