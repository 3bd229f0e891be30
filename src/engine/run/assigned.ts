import type { Configuration } from "../../config/load.js";
import { decisionIn } from "../../core/decision.js";
import { RunFailure } from "../../core/failure.js";
import { traitsOf } from "../../core/flow.js";
import { endRun, STEP_DROPPED } from "../../core/lifecycle.js";
import { activeRun } from "../../core/task.js";
import { checkChange } from "../checks/workspace-checks.js";
import type { StepContext, StepResult } from "../worker/step-context.js";
import { namedAgent } from "./routing.js";
import { prepareRun } from "./start.js";
import { takeTurn } from "./turn.js";

/** On a node: does the one run that home has sent. What follows from it is home's to decide. */
export async function runAssignedStep(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const run = activeRun(ctx.journal.update(() => [STEP_DROPPED]));
  if (!run) return () => [];
  const { number, model, role } = run;
  const agent = await Promise.resolve()
    .then(() => namedAgent(run.agent, configuration, ctx.app.env, model))
    .catch(({ message }) => Promise.reject(new RunFailure({ kind: "unavailable", message })));
  const turn = await prepareRun(ctx, { agent, run: number, model }, configuration);
  const answer = await takeTurn(ctx, turn);
  if (!traitsOf(role).readOnly && decisionIn(answer) === undefined) await checkChange(ctx, turn);
  return (task) => endRun(task, run, null);
}
