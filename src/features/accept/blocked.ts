import { describeBase, describeCheck } from "../../core/checks.js";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import type { AcceptBlocker } from "../../core/task.js";
import { changeTarget } from "../../engine/files/target.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { shellLine } from "../../system/shell.js";
import { describeLeaks } from "../scan/findings.js";
import { HookRefusal } from "./git-hooks.js";
import type { AcceptOptions } from "./prepare.js";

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

/** What a repeat of the accept must be given, to land the same files in the same place. */
interface Attempt extends Pick<AcceptOptions, "onto" | "pr" | "staysOpen" | "paths"> {
  /** A race's run whose files are not the task's own. */
  candidate?: number;
}

/** Checks that fail on a part of the change may pass on the whole, which is all that an agent would see. */
const failsAsPart = ({ checks }: AcceptBlocker, { paths = [] }: Attempt): boolean =>
  paths.length > 0 && checks.length > 0;

/** What the person can do about it. */
export function nextSteps(id: number, obstacle: AcceptBlocker, attempt: Attempt): string {
  const { checks, leaks, hook } = obstacle;
  const { candidate, onto, pr, staysOpen, paths = [] } = attempt;
  const verb = leaks ? "removed" : hook ? "fixed" : checks.length > 0 ? "repaired" : "resolved";
  const options = [
    ...(candidate ? ["--run", `${candidate}`] : []),
    ...(onto ? ["--onto", onto] : []),
    ...(pr && !staysOpen ? ["--pr"] : []),
  ];
  const accept = (flag: string): string =>
    `baton ${staysOpen ? "pr" : "accept"} ${id} ${shellLine([...options, flag])}${paths.length > 0 ? " -- PATH…" : ""}`;
  return [
    failsAsPart(obstacle, attempt)
      ? "They ran without the rest of the change, so name any other paths that these need"
      : `To have it ${verb}: ${candidate ? `baton rewind ${id} --run ${candidate}, then ` : ""}baton rerun ${id}`,
    hook?.hook.includes("msg") && `To write the message yourself: ${accept(staysOpen ? "--message" : "--edit")}`,
    hook && `To skip the hooks: ${accept("--no-verify")}`,
    checks.length > 0 && `To ${staysOpen ? "push" : "accept"} it as it is: ${accept("--force")}`,
  ]
    .filter(Boolean)
    .join(". ");
}

/** Keeps the obstacle for the next run. To resolve one with another branch, that branch must be the task's target. */
export async function recordObstacle(
  { journal }: StepContext,
  { obstacle, message }: Blocked,
  attempt: Attempt,
): Promise<Refusal> {
  const { candidate, onto } = attempt;
  const isForAgent = candidate === undefined && !failsAsPart(obstacle, attempt);
  const retargeted = isForAgent && onto && obstacle.targetMoved && (await changeTarget(journal, onto));
  if (isForAgent) journal.append({ type: "accept.blocked", obstacle });
  const outcome = retargeted ? `Nothing has landed. ${retargeted}\n` : "Nothing was changed. ";
  return new Refusal(`${message}\n${outcome}${nextSteps(journal.task().id, obstacle, attempt)}`);
}
