import type { TaskEvent } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import type { Step, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { commitAsBaton } from "../../workspace/git.js";
import { treeOf } from "../../workspace/merge.js";
import { targetOf } from "../../workspace/target.js";

/** Puts the task at the end of its branch's queue. Slots go to those at the front, so it gives up any that it has. */
export function joinQueue({ store }: App, task: Task, options: Step["landing"]): TaskEvent[] {
  const { id, workspace, hasSlot, failure } = task;
  const landing = { ...options, ...(failure && { failure }) };
  const lane = workspace.kind === "worktree" ? `${workspace.repository.commonDir} ${workspace.target}` : `task ${id}`;
  return [
    { type: "task.warned", topic: "landing", text: null },
    queue({ role: "land", turn: { lane, rank: store.db.count("landing") }, landing }),
    ...(hasSlot ? [{ type: "slot.released" as const }] : []),
  ];
}

/** What was assumed of the branch no longer holds, so the change must be merged and checked again. */
export class AssumptionFailed extends Error {}

/** A task that is further ahead has no slot, and would never get one while those behind it hold them all. */
export class SlotNeeded extends Error {}

/** The files that the branch has, or will have if those ahead all land. */
export interface Assumption {
  commit: string;
  tree: string;
}

/** One task's place in the queue. */
export class Turn {
  readonly #turn: NonNullable<Step["turn"]>;

  constructor(
    readonly ctx: StepContext,
    readonly worktree: Worktree,
  ) {
    this.#turn = ctx.journal.task().next?.turn as NonNullable<Step["turn"]>;
  }

  #until<T>(look: (ahead: Task | undefined) => T | undefined | false, signal: AbortSignal): Promise<T> {
    const { db, tasks } = this.ctx.app.store;
    return db.changes.until(() => {
      const ahead = tasks.before(this.#turn);
      if (ahead && !ahead.hasSlot) throw new SlotNeeded();
      return look(ahead);
    }, signal);
  }

  async #tip(): Promise<Assumption> {
    const { tip } = await targetOf(this.worktree);
    return { commit: tip, tree: await treeOf(this.worktree.repository, tip) };
  }

  async assume(): Promise<Assumption> {
    const found = await this.#until((ahead) => (ahead ? (ahead.expected ?? undefined) : "first"), this.ctx.signal);
    return found === "first" ? this.#tip() : found;
  }

  /** Tells those behind what to build on. */
  async expect(tree: string, on: Assumption): Promise<void> {
    const { repository } = this.worktree;
    const commit =
      tree === on.tree ? on.commit : await commitAsBaton(repository, tree, [on.commit], "Expected to land");
    this.ctx.journal.append({ type: "landing.expected", commit, tree });
  }

  /** Returns the branch's tip once all that were ahead have gone, or throws as soon as it cannot be as assumed. */
  async waitUntilFirst(assumed: Assumption, signal: AbortSignal): Promise<string> {
    await this.#until((ahead) => {
      if (ahead?.expected && ahead.expected.tree !== assumed.tree) throw new AssumptionFailed();
      return !ahead;
    }, signal);
    const { commit, tree } = await this.#tip();
    if (tree !== assumed.tree) throw new AssumptionFailed();
    return commit;
  }
}
