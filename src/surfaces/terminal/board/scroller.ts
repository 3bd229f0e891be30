import { type Content, clamp } from "./drawing.js";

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
