import { RunFailure } from "../../domain/failure.js";
import { endRun, hasUnreadMessage, queue, reviseSpec } from "../../domain/lifecycle.js";
import type { Run } from "../../domain/task.js";
import type { Conclusion, Shift } from "../shift.js";
import type { Answered } from "./away.js";
import { decisionAfter } from "./change.js";

/** The answer of a planning run, which is read-only, is the next revision of the spec. */
export function concludePlan(shift: Shift, { run: number, answer: text }: Answered): Conclusion {
  const decision = decisionAfter(shift, number, text);
  if (decision) return decision;
  const { agent } = shift.journal.task().runs[number - 1] as Run;
  if (!text.trim()) throw new RunFailure({ kind: "crashed", message: `${agent} wrote no spec.` });

  const id = shift.journal.newRequestId();
  return (task) => {
    const run = task.runs[number - 1] as Run;
    const next = hasUnreadMessage(task, run)
      ? [queue({ role: "plan" })]
      : reviseSpec(task, { text, author: run.agent }, id);
    return [...endRun(task, run, null), ...next];
  };
}
