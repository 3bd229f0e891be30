import type { Configuration } from "../config/load.js";
import { RunFailure } from "../domain/failure.js";
import { failWork, lacksRequiredSpec, overBudget, queue, STOPPED } from "../domain/lifecycle.js";
import { returnedRuns } from "../domain/placement.js";
import type { Step } from "../domain/task.js";
import { isMainLine } from "../domain/task.js";
import type { Claim } from "../store/claims.js";
import { configurationFor } from "./configuration.js";
import { dispatch } from "./dispatch.js";
import { failOver } from "./failover.js";
import { failureOf } from "./faults.js";
import { runAssignedStep } from "./flows/assigned.js";
import { hereOrAway } from "./flows/away.js";
import { concludeChange } from "./flows/change.js";
import { runDebateStep } from "./flows/debate.js";
import { runJudgeStep } from "./flows/judge.js";
import { concludePlan } from "./flows/plan.js";
import { runRaceStep } from "./flows/race.js";
import { runReviewStep } from "./flows/review.js";
import type { Baton } from "./installation.js";
import { openJournal } from "./journal.js";
import { settlingDuring } from "./settle.js";
import type { Conclusion } from "./shift.js";
import { duringShift, type Shift } from "./shift.js";

/** Carries a claimed task through its steps until it needs a person, fails or is ready. */
export async function work(baton: Baton, claim: Claim, interrupt: AbortSignal): Promise<void> {
  const journal = openJournal(baton, claim);
  await settlingDuring(baton, async () => {
    for (let goesOn = true; goesOn; ) {
      const conclusion = await duringShift(baton, journal, interrupt, takeStep).catch((error): Conclusion => {
        const failure = failureOf(baton.home, error);
        return (task) => failWork(task, failure);
      });
      const decide: Conclusion = (task) => (task.stopping ? failWork(task, STOPPED) : conclusion(task));
      // A process that is going away leaves any further step in the queue, for another.
      if (interrupt.aborted) return journal.release(decide);
      goesOn = journal.conclude(decide);
    }
  });
  dispatch(baton);
}

async function takeStep(shift: Shift): Promise<Conclusion> {
  dispatch(shift.baton);
  const step = await shift.journal.until((task) => (task.hasSlot && task.next) || undefined, shift.signal);
  const task = shift.journal.task();
  const configuration = configurationFor(shift.baton, task);
  if (task.assignment) return runAssignedStep(shift, configuration);
  const spent = returnedRuns(task).length === 0 && overBudget(task);
  if (spent) throw new RunFailure(spent);
  return runStep(shift, step, configuration).catch((error): Conclusion => {
    if (!(error instanceof RunFailure) || !isMainLine(step) || task.race?.winner === null) throw error;
    return (it) => failOver(shift.baton, it, step, error.failure, configuration) ?? failWork(it, error.failure);
  });
}

async function runStep(shift: Shift, step: Step, configuration: Configuration): Promise<Conclusion> {
  const task = shift.journal.task();
  const needsSpec = lacksRequiredSpec(task, configuration.settings.requireSpec);
  switch (step.role) {
    case "act":
      return (await import("./flows/act.js")).runActStep(shift, configuration);
    case "plan":
      return hereOrAway(shift, step.role, configuration, concludePlan);
    case "debate":
    case "recap":
      return runDebateStep(shift, configuration);
    case "judge":
      return runJudgeStep(shift, configuration);
    case "review":
      return runReviewStep(shift, configuration);
    case "candidate":
    case "work":
    case "repair":
      if (needsSpec) return () => [queue({ role: "plan" })];
      if (task.race?.winner === null) return runRaceStep(shift, configuration);
      return hereOrAway(shift, step.role, configuration, concludeChange);
  }
}
