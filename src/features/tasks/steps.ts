import type { Configuration } from "../../config/load.js";
import type { TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { endRun, hasUnreadMessage, queue } from "../../core/lifecycle.js";
import { type Role, type Run, runAt, type Task } from "../../core/task.js";
import { checkChange } from "../../engine/checks/checks.js";
import { conflictFailure, failureOfChecks } from "../../engine/checks/failures.js";
import { checksOf } from "../../engine/configuration.js";
import type { StepRunner } from "../../engine/feature.js";
import { followCommitMessage } from "../../engine/run/commit-message.js";
import { type AgentReply, runLocallyOrOnNode } from "../../engine/run/remote.js";
import { decisionAfter } from "../../engine/run/requests.js";
import { openSandbox } from "../../engine/sandbox/sandbox.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { concludeReview } from "../review/steps.js";
import { concludePlan, planFirst } from "../specs/steps.js";

const changeStep =
  (role: Role): StepRunner =>
  async (ctx, configuration) =>
    planFirst(ctx, configuration) ?? runLocallyOrOnNode(ctx, role, configuration, concludeChange);

export const work = changeStep("work");
export const repair = changeStep("repair");

/** What follows the agent's answer in the ordinary flow: a question, or the checks and what they call for. */
async function concludeChange(
  ctx: StepContext,
  { run, answer, turn }: AgentReply,
  configuration: Configuration,
): Promise<StepResult> {
  if (ctx.journal.task().runs[run - 1]?.isPlan) return concludePlan(ctx, { run, answer });
  const decision = decisionAfter(ctx, run, answer);
  if (decision) return decision;

  await followCommitMessage(ctx.journal);
  const { checkpoint, choices } = ctx.journal.task();
  const conflict = checkpoint && choices.mode !== "observe" && (await conflictFailure(ctx.journal.task(), checkpoint));
  if (conflict) {
    ctx.journal.append({ type: "fact.recorded", text: conflict.message });
    return (task) => afterFailure(task, runAt(task, run), conflict, configuration.settings.repairRounds);
  }
  // A node has run the checks itself.
  if (turn) await checkChange(ctx, turn);
  const { settings } = configuration;
  const checks = checksOf(ctx.journal.task(), configuration);
  const checking = turn ?? { run, configuration, checks, sandbox: await openSandbox(ctx, settings) };
  const wasTakenBack = await concludeReview(ctx, checking);
  if (wasTakenBack) {
    const failure: Failure = { kind: "checks", message: "It made the checks worse, so its change was taken back." };
    return (task) => endRun(task, runAt(task, run), failure);
  }
  return (task) => afterChecks(task, runAt(task, run), settings.repairRounds);
}

function afterChecks(task: Task, run: Run, repairRounds: number): TaskEvent[] {
  const failure = failureOfChecks(task, run.checks);
  if (failure) return afterFailure(task, run, failure, repairRounds);
  const ended = endRun(task, run, null);
  if (hasUnreadMessage(task, run)) return [...ended, queue({ role: "work" })];
  const hasChange = run.after?.tree !== task.runs.find(({ before }) => before)?.before?.tree;
  return task.reviewer && hasChange ? [...ended, queue({ role: "review" })] : ended;
}

function afterFailure(task: Task, run: Run, failure: Failure, repairRounds: number): TaskEvent[] {
  const ended = endRun(task, run, failure);
  const canRepair = failure.kind !== "setup";
  if (canRepair && hasUnreadMessage(task, run)) return [...ended, queue({ role: "work" })];
  const repairsSoFar = task.runs.length - 1 - task.runs.findLastIndex(({ role }) => role !== "repair");
  return [
    ...ended,
    canRepair && repairsSoFar < repairRounds ? queue({ role: "repair" }) : { type: "task.failed", failure },
  ];
}
