import { Refusal } from "../../core/errors.js";
import type { Worktree } from "../../core/workspace.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { mergeTrees } from "../../workspace/merge.js";
import { targetOf } from "../../workspace/target.js";
import { acceptWithoutCommit } from "../accept/accept.js";
import { Blocked } from "../accept/blocked.js";
import { moveBranch } from "../accept/branch-update.js";
import { type Acceptance, withCommit } from "../accept/commit.js";
import type { Change } from "../accept/prepare.js";
import { refuseIfStacked } from "../order/flow.js";
import { type Assumption, AssumptionFailed, Turn } from "./turn.js";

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

async function tryOn(
  acceptance: Acceptance,
  { worktree, tree: files }: Change,
  turn: Turn,
  assumed: Assumption,
): Promise<void> {
  const { ctx } = acceptance;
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
  const planned = {
    tree,
    parent: assumed.commit,
    branch: worktree.target as string,
    targetMoved: tree !== files,
    ahead,
  };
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
      return await tryOn(acceptance, change, turn, assumed).catch(async (error) => {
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
