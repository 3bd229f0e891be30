import { dollars, duration, plural } from "../../core/format.js";
import type { Update } from "../../engine/actions/follow.js";

/** What the agent has done since the person last set it going. */
export class TurnTotals {
  #steps = 0;
  #tools = 0;
  #tokens = 0;
  #costUsd: number | null = null;
  readonly files = new Set<string>();

  constructor(readonly startedAt: number) {}

  add(update: Update, hasRunningCall: boolean): void {
    if (update.type === "trace.tool") this.#tools++;
    // A step is one reply of the model: a batch of calls, or its last words.
    if ((update.type === "trace.tool" && !hasRunningCall) || update.type === "run.reported") this.#steps++;
    if (update.type === "run.changed") for (const file of update.changedFiles) this.files.add(file);
    if (update.type !== "run.usage") return;
    this.#tokens += update.usage.inputTokens + update.usage.outputTokens;
    if (update.usage.costUsd !== null) this.#costUsd = (this.#costUsd ?? 0) + update.usage.costUsd;
  }

  soFar(now: number): string {
    const parts = [
      clock(now - this.startedAt),
      this.#steps > 0 && `step ${this.#steps}`,
      this.#tokens > 0 && `${this.#tokens} tokens`,
    ];
    return parts.filter(Boolean).join(" · ");
  }

  atEnd(endedAt: number): string {
    const counts = [plural(this.#steps, "step"), plural(this.#tools, "tool"), plural(this.files.size, "file")];
    return [...counts, clock(endedAt - this.startedAt), dollars(this.#costUsd)].join(" · ");
  }
}

/** It keeps the seconds, so that it is seen to move. */
function clock(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 || seconds >= 3600 ? duration(ms) : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
