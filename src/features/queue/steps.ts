import type { Configuration } from "../../config/load.js";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { plural } from "../../core/format.js";
import { hasUnreadInput, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import type { Snapshot, Step, Task } from "../../core/task.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { acceptWithoutCommit } from "../accept/accept.js";
import { Blocked } from "../accept/blocked.js";
import { cleanUpWorkspace } from "../accept/cleanup.js";
import { prepareAcceptance } from "../accept/prepare.js";
import { gatherEvidence, objectionsTo } from "./evidence.js";
import { changeAutoLand } from "./flow.js";
import { landInTurn } from "./land.js";
import { joinQueue, SlotNeeded } from "./turn.js";

/** It leaves the queue. What its agent can put right goes back to that, if the task is to land by itself. */
function turnAway(task: Task, error: Refusal, isAuto: boolean, { settings }: Configuration): TaskEvent[] {
  const rounds = task.autoLand?.rounds ?? 0;
  const blocked: TaskEvent[] = error instanceof Blocked ? [{ type: "accept.blocked", obstacle: error.obstacle }] : [];
  if (isAuto && blocked.length > 0 && rounds < settings.landRounds)
    return [...blocked, changeAutoLand({ rounds: rounds + 1 }), queue({ role: "work" })];
  const tries = isAuto && rounds > 0 ? `, although it went back to its agent ${plural(rounds, "time")}` : "";
  const text = `It did not land${tries}. ${error.message.split("\n")[0]}`;
  const settled = task.autoLand ? [changeAutoLand({ isDue: false })] : [];
  const failure = task.next?.landing?.failure;
  const end: TaskEvent = failure ? { type: "task.failed", failure } : STEP_DROPPED;
  return [...blocked, ...settled, { type: "task.warned", topic: "landing", text }, end];
}

/** Decides whether a `--land` task may join the queue. */
export async function weigh(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  try {
    const { acceptance, change } = await prepareAcceptance(ctx, { unattended: true });
    if (!change) throw new Refusal("It has no branch to land on.");
    const evidence = await gatherEvidence(acceptance, change.worktree, acceptance.files as Snapshot);
    return (task) => {
      const weighed = changeAutoLand({ isDue: false, evidence });
      if (hasUnreadInput(task)) return [weighed, queue({ role: "work" })];
      // One that is stacked is weighed again when the task below it has landed.
      if (evidence.objections.length > 0 || task.order?.on || task.order?.restack) return [weighed, STEP_DROPPED];
      return [weighed, ...joinQueue(ctx.app, task, { tree: evidence.tree, isAuto: true })];
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return (task) => turnAway(task, error, true, configuration);
  }
}

export async function land(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const step = ctx.journal.task().next as Step;
  const { isAuto = false, tree, noVerify } = step.landing ?? {};
  try {
    const { acceptance, change } = await prepareAcceptance(ctx, { tree, noVerify, unattended: true });
    // The settings may have changed while it waited for its turn.
    const objections = isAuto ? await objectionsTo(acceptance) : [];
    if (objections.length > 0) throw new Refusal(objections.join(" "));
    await (change ? landInTurn(acceptance, change) : acceptWithoutCommit(acceptance));
  } catch (error) {
    if (error instanceof SlotNeeded) return () => [queue(step), { type: "slot.released" }];
    if (!(error instanceof Refusal)) throw error;
    return (task) => turnAway(task, error, isAuto, configuration);
  }
  const landed = ctx.journal.task().checkpoint;
  await cleanUpWorkspace(ctx);
  return ({ checkpoint }) => {
    if (!checkpoint || checkpoint.tree === landed?.tree) return [];
    const text = `Its files were edited while it was in the queue, and it landed without those edits. They are kept in ${checkpoint.ref}.`;
    return [{ type: "task.warned", topic: "landing", text }];
  };
}
