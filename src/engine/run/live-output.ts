import { settledLength } from "../../core/secrets.js";
import { COMMAND_OUTPUT } from "../storage.js";
import type { StepContext } from "../worker/step-context.js";

/** Most commands have ended by then, and cost no write. */
const WRITE_EVERY_MS = 250;
const TAIL_CHARS = 4000;

/** Shares the output of a run's commands with the screens while they run. Only a command's result is logged. */
export class LiveOutput {
  readonly #tails = new Map<string, string>();
  #timer: NodeJS.Timeout | undefined;
  #hasWritten = false;

  constructor(readonly ctx: StepContext) {}

  show(call: string, tail: string): void {
    this.#tails.set(call, tail);
    this.#timer ??= setTimeout(() => this.#write(), WRITE_EVERY_MS);
  }

  finish(call: string): void {
    this.#tails.delete(call);
  }

  close(): void {
    this.#tails.clear();
    clearTimeout(this.#timer);
    if (this.#hasWritten) this.#write();
  }

  #write(): void {
    const { app, journal, abort } = this.ctx;
    this.#timer = undefined;
    if (this.#tails.size === 0 && !this.#hasWritten) return;
    // The end may be the first half of a secret, which could not be recognised yet.
    const safe = (tail: string): string => app.secrets.redact(tail.slice(0, settledLength(tail))).slice(-TAIL_CHARS);
    const tails = Object.fromEntries([...this.#tails].map(([call, tail]) => [call, safe(tail)]));
    this.#hasWritten = this.#tails.size > 0;
    try {
      const [stored, { id }] = [app.store.collection(COMMAND_OUTPUT), journal.task()];
      journal.keep(() => (this.#hasWritten ? stored.set(id, tails) : stored.remove(id)));
    } catch (error) {
      abort(error);
    }
  }
}
