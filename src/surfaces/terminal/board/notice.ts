import { Pause } from "../pause.js";
import { wrap } from "../screen.js";
import { box, type Hint, type Size } from "./drawing.js";
import type { Dialog, Interaction } from "./interaction.js";
import { MOVES, nameOf, SCROLLS } from "./keys.js";
import { MIN_PANE_ROWS } from "./layout.js";
import { Scroller } from "./scroller.js";

export interface Choice {
  key: string;
  label: string;
  /** It does nothing that is hard to take back, so it works at once and leaves the notice open. */
  isHarmless?: boolean;
  run(): void;
}

/** Text to read, and perhaps to confirm. A key confirms it only once it has been on screen long enough to be seen. */
export class Notice implements Dialog {
  readonly #scroller = new Scroller();
  readonly #pause: Pause;
  #content: { text: string; choices: Choice[] } | undefined;

  constructor(
    readonly ui: Interaction,
    readonly title: string,
  ) {
    this.#pause = new Pause(ui.changed);
  }

  get isLoading(): boolean {
    return !this.#content;
  }

  fill(text: string, choices: Choice[] = []): this {
    this.#content = { text, choices };
    return this;
  }

  hints(): Hint[] {
    const choices = this.#content?.choices ?? [];
    const usable = choices.filter(({ isHarmless }) => isHarmless || this.#pause.isOver);
    return [...usable.map(({ key, label }): Hint => [key, label]), ["Esc", choices.length > 0 ? "Cancel" : "Back"]];
  }

  render({ width, height }: Size): string[] {
    if (this.#content && !this.#pause.hasStarted) this.#pause.start();
    const lines = wrap(this.#content?.text ?? "…", width - 4);
    const needed = lines.length + 2;
    const size = { width, height: height - needed < MIN_PANE_ROWS ? height : needed };
    return box(size, true, this.ui.paint, (room) => this.#scroller.show(this.title, lines, room.height));
  }

  press(key: string): void {
    const name = nameOf(key);
    const choice = this.#content?.choices.find((it) => it.key === name);
    if (name === "q" || name === "n" || name === "?") this.ui.close();
    else if (!choice) this.#scroller.scroll(MOVES.get(name) ?? SCROLLS.get(name) ?? 0);
    else if (choice.isHarmless) choice.run();
    else if (!this.#pause.isOver) {
      this.ui.tell("That key came before this was shown. Look, then press it again.");
      // Otherwise a key that is held down would get through.
      if (this.#pause.hasStarted) this.#pause.start();
    } else {
      this.ui.close();
      choice.run();
    }
  }
}
