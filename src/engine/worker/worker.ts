import type { Configuration } from "../../config/load.js";
import { RunFailure } from "../../core/failure.js";
import { failWork, lacksRequiredSpec, overBudget, queue, STOPPED } from "../../core/lifecycle.js";
import type { Step } from "../../core/task.js";
import { isPrimaryRun } from "../../core/task.js";
import { runDebateStep } from "../../features/debate/flow.js";
import { runAssignedStep } from "../../features/nodes/assigned-run.js";
import { runLocallyOrOnNode } from "../../features/nodes/remote-run.js";
import { returnedRuns } from "../../features/nodes/state.js";
import { runRaceStep } from "../../features/race/flow.js";
import { runJudgeStep } from "../../features/race/judge.js";
import { runReviewStep } from "../../features/review/flow.js";
import { concludePlan } from "../../features/specs/flow.js";
import { concludeChange } from "../../features/tasks/flow.js";
import type { Claim } from "../../store/claims.js";
import type { App } from "../app.js";
import { configurationFor } from "../configuration.js";
import { failureOf } from "../errors.js";
import { failOver } from "../run/failover.js";
import { openJournal } from "./journal.js";
import { withRecovery } from "./recovery.js";
import { schedule } from "./scheduler.js";
import type { StepResult } from "./step-context.js";
import { type StepContext, withStepContext } from "./step-context.js";

/** Carries a claimed task through its steps until it needs a person, fails or is ready. */
export async function work(app: App, claim: Claim, interrupt: AbortSignal): Promise<void> {
  const journal = openJournal(app, claim);
  await withRecovery(app, async () => {
    for (let goesOn = true; goesOn; ) {
      const conclusion = await withStepContext(app, journal, interrupt, takeStep).catch((error): StepResult => {
        const failure = failureOf(app.home, error);
        return (task) => failWork(task, failure);
      });
      const decide: StepResult = (task) => (task.stopping ? failWork(task, STOPPED) : conclusion(task));
      // A process that is going away leaves any further step in the queue, for another.
      if (interrupt.aborted) return journal.release(decide);
      goesOn = journal.conclude(decide);
    }
  });
  schedule(app);
}

async function takeStep(ctx: StepContext): Promise<StepResult> {
  schedule(ctx.app);
  const step = await ctx.journal.until((task) => (task.hasSlot && task.next) || undefined, ctx.signal);
  const task = ctx.journal.task();
  const configuration = configurationFor(ctx.app, task);
  if (task.assignment) return runAssignedStep(ctx, configuration);
  const spent = returnedRuns(task).length === 0 && overBudget(task);
  if (spent) throw new RunFailure(spent);
  return runStep(ctx, step, configuration).catch((error): StepResult => {
    if (!(error instanceof RunFailure) || !isPrimaryRun(step) || task.race?.winner === null) throw error;
    return (it) => failOver(ctx.app, it, step, error.failure, configuration) ?? failWork(it, error.failure);
  });
}

async function runStep(ctx: StepContext, step: Step, configuration: Configuration): Promise<StepResult> {
  const task = ctx.journal.task();
  const needsSpec = lacksRequiredSpec(task, configuration.settings.requireSpec);
  switch (step.role) {
    case "act":
      return (await import("../../features/packs/flow.js")).runActStep(ctx, configuration);
    case "plan":
      return runLocallyOrOnNode(ctx, step.role, configuration, concludePlan);
    case "debate":
    case "recap":
      return runDebateStep(ctx, configuration);
    case "judge":
      return runJudgeStep(ctx, configuration);
    case "review":
      return runReviewStep(ctx, configuration);
    case "candidate":
    case "work":
    case "repair":
      if (needsSpec) return () => [queue({ role: "plan" })];
      if (task.race?.winner === null) return runRaceStep(ctx, configuration);
      return runLocallyOrOnNode(ctx, step.role, configuration, concludeChange);
  }
}
