import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import type { Step, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { commitAsBaton } from "../../workspace/git.js";
import { mergeTrees, treeOf } from "../../workspace/merge.js";
import { targetOf } from "../../workspace/target.js";
import { acceptWithoutCommit } from "../accept/accept.js";
import { Blocked } from "../accept/blocked.js";
import { moveBranch } from "../accept/branch-update.js";
import { type Acceptance, withCommit } from "../accept/commit.js";
import type { Change } from "../accept/prepare.js";
import { refuseIfStacked } from "../order/flow.js";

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
class AssumptionFailed extends Error {}

/** A task that is further ahead has no slot, and would never get one while those behind it hold them all. */
export class SlotNeeded extends Error {}

/** The files that the branch has, or will have if those ahead all land. */
type Assumption = NonNullable<Task["expected"]>;

/** One task's place in the queue. */
class Turn {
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

/** Moves the branch, unless someone has committed to it since the checks began. */
async function commitTo(ctx: StepContext, worktree: Worktree, made: { commit: string; parent: string }): Promise<void> {
  await ctx.journal.withLease(worktree.repository.commonDir, ctx.signal, async () => {
    const { branch, from, tip } = await targetOf(worktree);
    if (tip !== made.parent) throw new AssumptionFailed();
    await moveBranch(ctx, worktree, { branch, from, commit: made.commit, forced: false }).catch(async (error) => {
      throw (await targetOf(worktree)).tip === tip ? error : new AssumptionFailed();
    });
  });
}

async function tryOn(acceptance: Acceptance, files: string, turn: Turn, assumed: Assumption): Promise<void> {
  const { ctx, worktree } = turn;
  const { tree, conflicts } = await mergeTrees(worktree.repository, worktree.base, assumed.commit, files);
  if (conflicts.length > 0) throw new Blocked({ targetMoved: true, conflicts: conflicts.map(({ path }) => path) });
  async function waitForTurn(): Promise<string> {
    const parent = await turn.waitUntilFirst(assumed, ctx.signal);
    refuseIfStacked(ctx.journal.task());
    return parent;
  }
  if (tree === assumed.tree) {
    await turn.expect(tree, assumed);
    await waitForTurn();
    return acceptWithoutCommit(acceptance);
  }

  // Checks on files that will never land are cut short.
  const [outdated, checked] = [new AbortController(), new AbortController()];
  turn.waitUntilFirst(assumed, AbortSignal.any([ctx.signal, checked.signal])).catch((error) => {
    if (error instanceof AssumptionFailed && !checked.signal.aborted) outdated.abort(error);
  });
  const ahead = {
    expect: (hooked: string) => turn.expect(hooked, assumed),
    waitForTurn() {
      checked.abort();
      return waitForTurn();
    },
  };
  const branch = worktree.target as string;
  const planned = { tree, parent: assumed.commit, branch, targetMoved: tree !== files, ahead };
  const interruptible = { ...acceptance, ctx: { ...ctx, signal: AbortSignal.any([ctx.signal, outdated.signal]) } };
  await withCommit(interruptible, worktree, planned, (made) => commitTo(ctx, worktree, made))
    .catch((error) => {
      throw outdated.signal.reason ?? error;
    })
    .finally(() => checked.abort());
}

/** Checks the change on top of those ahead of it while they are checked too, and lands it when they have gone. */
export async function landInTurn(acceptance: Acceptance, change: Change): Promise<void> {
  const turn = new Turn(acceptance.ctx, change.worktree);
  for (;;) {
    const assumed = await turn.assume();
    try {
      return await tryOn(acceptance, change.tree, turn, assumed).catch(async (error) => {
        if (!(error instanceof Refusal)) throw error;
        // It may be the fault of one ahead that will not land. Meanwhile those behind go on without this one.
        await turn.expect(assumed.tree, assumed);
        await turn.waitUntilFirst(assumed, acceptance.ctx.signal);
        throw error;
      });
    } catch (error) {
      if (!(error instanceof AssumptionFailed)) throw error;
    }
  }
}
