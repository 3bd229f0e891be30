import { describeBase, describeCheck } from "../../core/checks.js";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import type { AcceptBlocker } from "../../core/task.js";
import { describeLeaks } from "../scan/findings.js";
import { HookRefusal } from "./git-hooks.js";

const OUTPUT_CHARS = 1500;

/** Something in the change that stops an accept, and that an agent could put right. */
export class Blocked extends Refusal {
  readonly obstacle: AcceptBlocker;

  constructor(obstacle: Partial<AcceptBlocker>, cause?: string) {
    const whole = { targetMoved: false, conflicts: [], checks: [], ...obstacle };
    super(cause ?? causeOf(whole));
    this.obstacle = whole;
  }
}

function causeOf({ conflicts, checks, targetMoved, leaks, hook }: AcceptBlocker): string {
  if (leaks) return describeLeaks(leaks);
  if (hook) return new HookRefusal(hook).message;
  if (conflicts.length > 0) return `The branch has moved, and the change conflicts with it in ${listFiles(conflicts)}.`;
  const failures = checks
    .filter((check) => !check.passed)
    .map((check) => {
      const heading = [describeCheck(check), describeBase(check)].filter(Boolean).join(", which ");
      return `${heading}\n${check.output.trim().slice(-OUTPUT_CHARS)}`.trim();
    });
  return `${targetMoved ? "The branch has moved, and checks fail on the merged files" : "Checks fail"}: ${failures.join("\n")}`;
}

/** What the person can do about it. `candidate` is a race's run whose files are not the task's own. */
export function nextSteps(id: number, { checks, leaks, hook }: AcceptBlocker, candidate?: number): string {
  const verb = leaks ? "removed" : hook ? "fixed" : checks.length > 0 ? "repaired" : "resolved";
  const accept = `baton accept ${id}${candidate ? ` --run ${candidate}` : ""}`;
  return [
    `To have it ${verb}: ${candidate ? `baton rewind ${id} --run ${candidate}, then ` : ""}baton rerun ${id}`,
    hook?.hook.includes("msg") && `To write the message yourself: ${accept} --edit`,
    hook && `To skip the hooks: ${accept} --no-verify`,
    checks.length > 0 && `To accept it as it is: ${accept} --force`,
  ]
    .filter(Boolean)
    .join(". ");
}
