import type { Configuration } from "../../config/load.js";
import { decisionIn } from "../../core/decision.js";
import type { TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { endRun, hasUnreadMessage, queue } from "../../core/lifecycle.js";
import type { Request, Run, Task } from "../../core/task.js";
import { conflictFailure, failureOfChecks } from "../../engine/checks/failures.js";
import { checkWorkspace } from "../../engine/checks/workspace-checks.js";
import { checksOf } from "../../engine/configuration.js";
import { openSandbox } from "../../engine/gate/sandbox.js";
import { followCommitMessage } from "../../engine/run/commit-message.js";
import type { Turn } from "../../engine/run/turn.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import type { AgentReply } from "../nodes/remote-run.js";
import { concludeReview } from "../review/flow.js";

/** What follows the agent's answer in the ordinary flow: a question, or the checks and what they call for. */
export async function concludeChange(
  ctx: StepContext,
  { run, answer, turn }: AgentReply,
  configuration: Configuration,
): Promise<StepResult> {
  const decision = decisionAfter(ctx, run, answer);
  if (decision) return decision;

  await followCommitMessage(ctx.journal);
  const { checkpoint, choices } = ctx.journal.task();
  const conflict = checkpoint && choices.mode !== "observe" && (await conflictFailure(ctx.journal.task(), checkpoint));
  if (conflict) {
    ctx.journal.append({ type: "fact.recorded", text: conflict.message });
    return (task) => afterFailure(task, task.runs[run - 1] as Run, conflict, configuration.settings.repairRounds);
  }
  // A node has run the checks itself.
  if (turn) await checkChange(ctx, turn);
  const { settings } = configuration;
  const checks = checksOf(ctx.journal.task(), configuration);
  if (await concludeReview(ctx, turn ?? { run, configuration, checks, sandbox: await openSandbox(ctx, settings) })) {
    const failure: Failure = { kind: "checks", message: "It made the checks worse, so its change was taken back." };
    return (task) => endRun(task, task.runs[run - 1] as Run, failure);
  }
  return (task) => afterChecks(task, task.runs[run - 1] as Run, settings.repairRounds);
}

export async function checkChange(ctx: StepContext, { run, checks, sandbox, configuration }: Turn): Promise<void> {
  const { workspace, checkpoint, choices, chat, runs } = ctx.journal.task();
  const { role, changedFiles } = runs[run - 1] as Run;
  const onlyTalked = chat && role === "work" && workspace.kind !== "folder" && changedFiles.length === 0;
  // In observe mode there is no change to check, and a check could itself change files.
  if (checks.length === 0 || choices.mode === "observe" || onlyTalked) return;
  await checkWorkspace(ctx, configuration.settings, checks, { files: checkpoint, run, sandbox });
}

/** Ends the run with a question, if its answer ends with the decision block. */
export function decisionAfter({ journal }: StepContext, run: number, answer: string): StepResult | undefined {
  const text = decisionIn(answer);
  if (text === undefined) return undefined;
  const request: Request = {
    id: journal.newRequestId(),
    run,
    kind: "decision",
    summary: text,
    question: { text, options: [] },
  };
  return (task) => [...endRun(task, task.runs[run - 1] as Run, null), { type: "request.opened", request }];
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
