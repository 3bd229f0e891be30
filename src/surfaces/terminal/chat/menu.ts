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
  /** The first and the last item that were drawn. */
  #visible = { first: 0, last: ROWS - 1 };

  constructor(
    public items: MenuItem[],
    readonly onPick: (indexes: number[]) => void,
    readonly multiple = false,
  ) {}

  /** The item that this number or letter names, or -1. */
  indexOf(key: string): number {
    const typed = (decodeKittyPrintable(key) ?? key).toLowerCase();
    return this.items.findIndex((item, at) => item.key === typed || (at < ROWS && `${at + 1}` === typed));
  }

  /** Says whether the key was one of its own. */
  press(key: string): boolean {
    const { length } = this.items;
    const index = this.indexOf(key);
    if (matchesKey(key, "up")) this.#cursor = (this.#cursor + length - 1) % length;
    else if (matchesKey(key, "down")) this.#cursor = (this.#cursor + 1) % length;
    else if (matchesKey(key, "enter"))
      this.onPick(this.#ticked.size > 0 ? [...this.#ticked].sort((a, b) => a - b) : [this.#cursor]);
    else if (this.multiple && matchesKey(key, "space")) this.#tick(this.#cursor);
    else if (index === -1) return this.#ticked.size > 0 && key === ",";
    else if (this.multiple) this.#tick(index);
    // What is out of sight is only brought into it.
    else if (index < this.#visible.first || index > this.#visible.last) this.#cursor = index;
    else this.onPick([index]);
    return true;
  }

  /** As many items around the cursor as there is room for. */
  render(width: number, height: number, isActive: boolean, paint: Paint): string[] {
    const { length } = this.items;
    const rowsOf = (first: number, last: number): string[] =>
      this.items.slice(first, last + 1).flatMap((it, row) => this.#linesOf(it, first + row, width, isActive, paint));
    let first = Math.max(0, Math.min(this.#cursor - ROWS + 2, length - ROWS));
    let last = Math.min(first + ROWS, length) - 1;
    const isPartial = (): boolean => last - first + 1 < length;
    while (first < last && rowsOf(first, last).length + Number(isPartial()) > height) {
      if (last > this.#cursor) last--;
      else first++;
    }
    this.#visible = { first, last };
    const position = isPartial() ? [paint("dim", `  ${this.#cursor + 1} of ${length}`)] : [];
    return [...rowsOf(first, last), ...position].slice(0, Math.max(1, height)).map((line) => clip(line, width));
  }

  #linesOf({ label, key }: MenuItem, index: number, width: number, isActive: boolean, paint: Paint): string[] {
    const isChosen = isActive && index === this.#cursor;
    const box = this.multiple ? `[${this.#ticked.has(index) ? "x" : " "}] ` : "";
    const head = `${isChosen ? "❯" : " "} ${index < ROWS ? `${index + 1}.` : "  "} ${box}`;
    const all = wrap(escapeInvisible(label) + (key ? ` (${key})` : ""), width - head.length);
    const isCut = !isChosen && all.length > LINES_PER_ITEM;
    return (isCut ? [...all.slice(0, LINES_PER_ITEM - 1), `${all[LINES_PER_ITEM - 1]}…`] : all)
      .map((line, at) => (at === 0 ? head : " ".repeat(head.length)) + line)
      .map((line) => (isChosen ? paint(["bold", "cyan"], line) : isActive ? line : paint("dim", line)));
  }

  #tick(index: number): void {
    this.#cursor = index;
    if (!this.#ticked.delete(index)) this.#ticked.add(index);
  }
}
