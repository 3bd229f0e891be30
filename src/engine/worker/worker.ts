import { RunFailure } from "../../core/failure.js";
import { flowOf, traitsOf } from "../../core/flow.js";
import { failWork, STOPPED } from "../../core/lifecycle.js";
import { isPrimaryRun } from "../../core/task.js";
import type { Claim } from "../../store/claims.js";
import type { App } from "../app.js";
import { failureOf } from "../errors.js";
import { loadStep } from "../feature.js";
import { failOver } from "../run/failover.js";
import { budgetFailure } from "../run/limits.js";
import { returnedRuns, runAssignedStep } from "../run/remote.js";
import { withRecovery } from "./recovery.js";
import { schedule } from "./scheduler.js";
import { openJournal, type StepContext, type StepResult, withStepContext } from "./step-context.js";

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
      goesOn = journal.conclude(decide, { isLeaving: interrupt.aborted });
    }
  });
  schedule(app);
}

async function takeStep(ctx: StepContext): Promise<StepResult> {
  schedule(ctx.app);
  const step = await ctx.journal.until((task) => (task.hasSlot && task.next) || undefined, ctx.signal);
  const task = ctx.journal.task();
  const configuration = ctx.configuration();
  if (task.assignment) return runAssignedStep(ctx, configuration);
  const spent = returnedRuns(task).length === 0 && !traitsOf(step.role).noAgent && budgetFailure(ctx.app, task);
  if (spent) throw new RunFailure(spent);
  // The flow of the task's kind may have its own way to do the work.
  const { role } = (step.role === "work" && flowOf(task)?.nextStep?.(task)) || step;
  const runStep = await loadStep(ctx.app.features, role);
  return runStep(ctx, configuration).catch((error): StepResult => {
    if (!(error instanceof RunFailure) || !isPrimaryRun({ role })) throw error;
    return (it) => failOver(ctx.app, it, step, error.failure, configuration) ?? failWork(it, error.failure);
  });
}
