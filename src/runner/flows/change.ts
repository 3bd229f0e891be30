import type { Configuration } from "../../config/load.js";
import { decisionIn } from "../../domain/decision.js";
import type { TaskEvent } from "../../domain/events.js";
import type { Failure } from "../../domain/failure.js";
import { endRun, hasUnreadMessage, queue } from "../../domain/lifecycle.js";
import type { Request, Run, Task } from "../../domain/task.js";
import { conflictFailure, failureOfChecks } from "../check-failure.js";
import { followCommitMessage } from "../commit-message.js";
import { checksOf } from "../configuration.js";
import { openSandbox } from "../sandbox.js";
import type { Conclusion, Shift } from "../shift.js";
import type { Turn } from "../turn.js";
import { checkWorkspace } from "../workspace-checks.js";
import type { Answered } from "./away.js";
import { settleReview } from "./review.js";

/** What follows the agent's answer in the ordinary flow: a question, or the checks and what they call for. */
export async function concludeChange(
  shift: Shift,
  { run, answer, turn }: Answered,
  configuration: Configuration,
): Promise<Conclusion> {
  const decision = decisionAfter(shift, run, answer);
  if (decision) return decision;

  await followCommitMessage(shift.journal);
  const { checkpoint, choices } = shift.journal.task();
  const conflict =
    checkpoint && choices.mode !== "observe" && (await conflictFailure(shift.journal.task(), checkpoint));
  if (conflict) {
    shift.journal.append({ type: "fact.recorded", text: conflict.message });
    return (task) => afterFailure(task, task.runs[run - 1] as Run, conflict, configuration.settings.repairRounds);
  }
  // A node has run the checks itself.
  if (turn) await checkChange(shift, turn);
  const { settings } = configuration;
  const checks = checksOf(shift.journal.task(), configuration);
  if (await settleReview(shift, turn ?? { run, configuration, checks, sandbox: await openSandbox(shift, settings) })) {
    const failure: Failure = { kind: "checks", message: "It made the checks worse, so its change was taken back." };
    return (task) => endRun(task, task.runs[run - 1] as Run, failure);
  }
  return (task) => afterChecks(task, task.runs[run - 1] as Run, settings.repairRounds);
}

export async function checkChange(shift: Shift, { run, checks, sandbox, configuration }: Turn): Promise<void> {
  const { workspace, checkpoint, choices, chat, runs } = shift.journal.task();
  const { role, changedFiles } = runs[run - 1] as Run;
  const onlyTalked = chat && role === "work" && workspace.kind !== "folder" && changedFiles.length === 0;
  // In observe mode there is no change to check, and a check could itself change files.
  if (checks.length === 0 || choices.mode === "observe" || onlyTalked) return;
  await checkWorkspace(shift, configuration.settings, checks, { files: checkpoint, run, sandbox });
}

/** Ends the run with a question, if its answer ends with the decision block. */
export function decisionAfter({ journal }: Shift, run: number, answer: string): Conclusion | undefined {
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
