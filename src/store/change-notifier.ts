import { closeSync, type FSWatcher, openSync, utimesSync, watch } from "node:fs";

/** How soon a reader notices a change if the watch fails, as on a file system without watches. */
const FALLBACK_POLL_MS = 1000;
const THROTTLE_MS = 40;

/** A file that writers touch and readers watch, so that no process polls the database. */
export class ChangeNotifier {
  readonly #listeners = new Set<() => void>();
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #throttle: NodeJS.Timeout | undefined;
  #isPending = false;

  /** `requireSource` throws if there can be no more news, which ends every wait. */
  constructor(
    private readonly path: string,
    private readonly requireSource: () => void,
  ) {}

  install(): void {
    closeSync(openSync(this.path, "a"));
  }

  /** Notifies now, unless it has only just done so. Each time wakes every reader, and a busy run writes thousands of times. */
  notifySoon(): void {
    if (this.#throttle) {
      this.#isPending = true;
      return;
    }
    this.notify();
    this.#throttle = setTimeout(() => {
      this.#throttle = undefined;
      if (this.#isPending) this.notifySoon();
    }, THROTTLE_MS).unref();
  }

  notify(): void {
    this.#isPending = false;
    try {
      utimesSync(this.path, new Date(), new Date());
    } catch {
      // The write is committed and must not look failed. The fallback poll tells the readers.
    }
  }

  /** Calls `listener` whenever something may have changed, until the returned function is called. */
  listen(listener: () => void): () => void {
    if (this.#listeners.size === 0) this.#start();
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size > 0) return;
      this.#watcher?.close();
      clearInterval(this.#timer);
    };
  }

  /** Resolves with the first thing that `look` finds, looking now and after every change. */
  until<T>(look: () => T | undefined | false, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      const finish = (): void => {
        stop();
        signal?.removeEventListener("abort", check);
      };
      const check = (): void => {
        try {
          signal?.throwIfAborted();
          this.requireSource();
          const found = look();
          if (found === undefined || found === false) return;
          resolve(found);
        } catch (error) {
          reject(error);
        }
        finish();
      };
      const stop = this.listen(check);
      signal?.addEventListener("abort", check);
      check();
    });
  }

  #start(): void {
    const tellAll = (): void => {
      for (const listener of [...this.#listeners]) listener();
    };
    this.#timer = setInterval(tellAll, FALLBACK_POLL_MS);
    try {
      this.#watcher = watch(this.path, tellAll).on("error", tellAll);
    } catch {
      // The system is out of watches, which leaves the fallback poll.
    }
  }
}
