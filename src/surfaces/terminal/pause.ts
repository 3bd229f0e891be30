import { MISPRESS_MS } from "../../presenters/next-actions.js";

/** Timers may fire a little early. */
const SLACK_MS = 10;

/** The time that a person needs to see something new. A key that comes sooner was not meant for it. */
export class Pause {
  #startedAt: number | undefined;
  #subject: object | undefined;

  constructor(readonly onEnd: () => void = () => undefined) {}

  get hasStarted(): boolean {
    return this.#startedAt !== undefined;
  }

  get isOver(): boolean {
    return this.#startedAt !== undefined && performance.now() - this.#startedAt >= MISPRESS_MS;
  }

  start(): void {
    this.#startedAt = performance.now();
    setTimeout(this.onEnd, MISPRESS_MS + SLACK_MS).unref();
  }

  /** Starts again whenever another thing is shown. While nothing is, it does not end. */
  track(subject: object | undefined): void {
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.#startedAt = undefined;
    if (subject) this.start();
  }
}
