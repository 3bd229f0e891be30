import { columns, oneLine } from "../../../text/format.js";
import { box, clamp, type Hint, type Size, selectionMark } from "./drawing.js";
import type { Dialog, Interaction } from "./interaction.js";
import { nameOf } from "./keys.js";

const MAX_ROWS = 10;

export interface PickerSource {
  /** Undefined until they are known. */
  readonly names: string[] | undefined;
  /** It may say more as time goes on. */
  describe(name: string): string;
}

/** A list to choose from with the arrows, which typing narrows. */
export class Picker implements Dialog {
  #typed = "";
  #index = 0;

  constructor(
    readonly ui: Interaction,
    readonly title: string,
    readonly source: PickerSource,
    readonly onPick: (name: string) => void,
  ) {}

  get isLoading(): boolean {
    return !this.source.names;
  }

  get #matching(): string[] {
    return this.source.names?.filter((name) => name.toLowerCase().includes(this.#typed.toLowerCase())) ?? [];
  }

  hints(): Hint[] {
    return [
      ["Enter", "Choose"],
      ["↑↓", "move, or type a name"],
      ["Esc", "Cancel"],
    ];
  }

  render({ width, height }: Size): string[] {
    const { paint } = this.ui;
    const names = this.#matching;
    const cells = names.map((name, index) => [
      selectionMark(index === this.#index, paint) + (index === this.#index ? paint("bold", name) : name),
      this.source.describe(name),
    ]);
    const rows = names.length > 0 ? columns(cells).split("\n") : [this.isLoading ? " …" : " None matches."];
    const size = { width, height: Math.min(height, Math.min(MAX_ROWS, rows.length) + 2) };
    return box(size, true, paint, (room) => ({
      title: this.#typed ? `${this.title}: ${oneLine(this.#typed, width)}` : this.title,
      lines: rows.slice(Math.max(0, this.#index + 1 - room.height)),
    }));
  }

  press(key: string): void {
    const name = nameOf(key);
    const picked = this.#matching[this.#index];
    if (name === "enter" && picked) {
      this.ui.close();
      this.onPick(picked);
    } else if (name === "up" || name === "down") {
      this.#index = clamp(this.#index + (name === "up" ? -1 : 1), 0, this.#matching.length - 1);
    } else if (name === "backspace" || name.length === 1) {
      this.#typed = name === "backspace" ? this.#typed.slice(0, -1) : this.#typed + name;
      this.#index = 0;
    }
  }
}
