import { type Paint, plain } from "../../../text/format.js";
import type { Offer } from "../../slash/command.js";
import { clip, wrap } from "../screen.js";
import { spinner } from "./live-lines.js";
import { Menu } from "./menu.js";

/** The list that a slash command offers. It opens before its options are known, and keeps the keys pressed until then. */
export class Picker {
  readonly typedAhead: string[] = [];
  #shown: { title: string; menu: Menu } | undefined;

  readonly hint = "A number or Enter picks · Esc cancels";

  /** `isExpected`: the command always brings a list, so keys that follow it are meant for that. */
  constructor(
    readonly isExpected: boolean,
    readonly onPick: (line: string) => void,
  ) {}

  fill({ title, options }: Offer): void {
    const items = options.map(({ label }) => ({ label: plain(label) }));
    this.#shown = { title, menu: new Menu(items, ([index = 0]) => this.onPick(options[index]?.line ?? "")) };
  }

  /** Says whether the key was one of its own. */
  press(key: string): boolean {
    return this.#shown ? this.#shown.menu.press(key) : this.typedAhead.push(key) > 0;
  }

  render(width: number, height: number, isActive: boolean, paint: Paint): string[] {
    if (!this.#shown) return [clip(`${spinner(paint)} Loading the list`, width)];
    const title = wrap(paint("bold", plain(this.#shown.title)), width);
    return [...title, ...this.#shown.menu.render(width, height - title.length, isActive, paint)];
  }
}
