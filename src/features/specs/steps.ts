import type { Configuration } from "../../config/load.js";
import { RunFailure } from "../../core/failure.js";
import { endRun, hasUnreadMessage, queue } from "../../core/lifecycle.js";
import { runAt } from "../../core/task.js";
import type { StepRunner } from "../../engine/feature.js";
import { type AgentReply, runLocallyOrOnNode } from "../../engine/run/remote.js";
import { decisionAfter } from "../../engine/run/requests.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { lacksRequiredSpec, reviseSpec } from "./flow.js";

export const plan: StepRunner = (ctx, configuration) => runLocallyOrOnNode(ctx, "plan", configuration, concludePlan);

/** Queues a planning run in place of the work, if the settings require a spec that the task lacks. */
export function planFirst({ journal }: StepContext, { settings }: Configuration): StepResult | undefined {
  return lacksRequiredSpec(journal.task(), settings.requireSpec) ? () => [queue({ role: "plan" })] : undefined;
}

/** The answer of a planning run, or a plan that an agent made unasked, is the next revision of the spec. */
export function concludePlan(ctx: StepContext, { run: number, answer: text }: AgentReply): StepResult {
  const decision = decisionAfter(ctx, number, text);
  if (decision) return decision;
  const { agent } = runAt(ctx.journal.task(), number);
  if (!text.trim()) throw new RunFailure({ kind: "crashed", message: `${agent} wrote no spec.` });

  const id = ctx.journal.newRequestId();
  return (task) => {
    const run = runAt(task, number);
    const next = hasUnreadMessage(task, run)
      ? [queue({ role: "plan" })]
      : reviseSpec(task, { text, author: run.agent }, id);
    return [...endRun(task, run, null), ...next];
  };
}
