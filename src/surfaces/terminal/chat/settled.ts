import { MISPRESS_MS } from "../../../presenters/next-actions.js";

/** Says whether one thing has been on the screen long enough that a key can be meant for it. */
export class Settled {
  #subject: object | undefined;
  #timer: NodeJS.Timeout | undefined;
  isSettled = false;

  constructor(readonly onSettled: () => void) {}

  track(subject: object | undefined): void {
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.restart();
  }

  restart(): void {
    clearTimeout(this.#timer);
    this.isSettled = false;
    if (!this.#subject) return;
    this.#timer = setTimeout(() => {
      this.isSettled = true;
      this.onSettled();
    }, MISPRESS_MS).unref();
  }
}
