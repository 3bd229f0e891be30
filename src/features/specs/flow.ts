import { RunFailure } from "../../core/failure.js";
import { endRun, hasUnreadMessage, queue, reviseSpec } from "../../core/lifecycle.js";
import type { Run } from "../../core/task.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import type { AgentReply } from "../nodes/remote-run.js";
import { decisionAfter } from "../tasks/flow.js";

/** The answer of a planning run, which is read-only, is the next revision of the spec. */
export function concludePlan(ctx: StepContext, { run: number, answer: text }: AgentReply): StepResult {
  const decision = decisionAfter(ctx, number, text);
  if (decision) return decision;
  const { agent } = ctx.journal.task().runs[number - 1] as Run;
  if (!text.trim()) throw new RunFailure({ kind: "crashed", message: `${agent} wrote no spec.` });

  const id = ctx.journal.newRequestId();
  return (task) => {
    const run = task.runs[number - 1] as Run;
    const next = hasUnreadMessage(task, run)
      ? [queue({ role: "plan" })]
      : reviseSpec(task, { text, author: run.agent }, id);
    return [...endRun(task, run, null), ...next];
  };
}
