import { setTimeout as delay } from "node:timers/promises";
import { BATON } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import type { App } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { explainError } from "../../engine/errors.js";
import { schedule } from "../../engine/worker/scheduler.js";
import type { ResponseCache } from "../../forges/client.js";
import { changePullRequest, openPullRequestOf } from "./flow.js";
import type { PullRequest } from "./state.js";
import { syncPullRequest } from "./sync.js";

const TICK_MS = 500;
/** A pull request that has been quiet for an hour is read every six minutes, and never less often than this many polls. */
const [QUIET_SHARE, SLOWEST] = [0.1, 10];
/** For a task whose polling is off or whose settings are broken, in case that changes. */
const RECHECK_MS = 60_000;

/** Reads each open pull request in turn, one request at a time. */
export class Poller {
  #tasks: Task[] = [];
  #seq: number | undefined;
  readonly #polled = new Map<number, { at: number; everyMs: number; head: string; responses: ResponseCache }>();

  constructor(
    readonly app: App,
    readonly signal: AbortSignal,
    readonly report: (problem: string | undefined) => void,
  ) {}

  /** Polls those whose turn has come by `now`. */
  async pollDue(now: number): Promise<void> {
    const { log, tasks } = this.app.store;
    if (this.#seq !== log.lastSeq()) {
      this.#seq = log.lastSeq();
      this.#tasks = tasks.openWith("$.pullRequest.number").filter(openPullRequestOf);
      for (const id of this.#polled.keys()) if (!this.#tasks.some((it) => it.id === id)) this.#polled.delete(id);
    }
    const tokens = new Map();
    const due = this.#tasks.filter((task) => this.#isDue(task, now));
    for (const task of due) {
      const { head } = task.pullRequest as PullRequest;
      const earlier = this.#polled.get(task.id);
      const responses = earlier?.head === head ? earlier.responses : new Map();
      const polled = { at: now, everyMs: RECHECK_MS, head, responses };
      this.#polled.set(task.id, polled);
      try {
        const everyMs = configurationFor(this.app, task).settings.pullRequests.pollSeconds * 1000;
        if (everyMs === 0) continue;
        polled.everyMs = everyMs;
        await syncPullRequest({ app: this.app, actor: BATON, signal: this.signal }, task.id, {
          memory: { responses, tokens },
        });
        this.#shareRateLimit(task.id);
        schedule(this.app);
        this.report(undefined);
      } catch (error) {
        this.signal.throwIfAborted();
        this.report(`Task ${task.id}: ${explainError(this.app.home, error)}`);
      }
    }
  }

  #isDue({ id, updatedAt }: Task, now: number): boolean {
    const last = this.#polled.get(id);
    if (!last) return true;
    const wait = Math.min(Math.max(last.everyMs, (now - updatedAt) * QUIET_SHARE), last.everyMs * SLOWEST);
    return now - last.at >= wait || now < last.at;
  }

  /** A limit is the token's, so no other pull request on that forge may ask before it lifts. */
  #shareRateLimit(id: number): void {
    const { tasks } = this.app.store;
    const { problem, site } = tasks.find(id)?.pullRequest ?? {};
    if (!problem?.retryAt || problem.retryAt <= Date.now()) return;
    for (const other of this.#tasks.filter(({ pullRequest }) => pullRequest?.site === site))
      tasks.update(other.id, BATON, (it) =>
        it.pullRequest?.problem?.retryAt === problem.retryAt ? [] : [changePullRequest({ problem })],
      );
  }

  async run(): Promise<never> {
    for (;;) {
      await this.pollDue(Date.now());
      await delay(TICK_MS, undefined, { signal: this.signal });
    }
  }
}
