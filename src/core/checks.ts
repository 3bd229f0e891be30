import { leadRun, type Task } from "./task.js";
import type { Check, CheckResult } from "./workspace.js";

export const isSameCheck = (a: Check, b: Check): boolean => a.command === b.command && a.folder === b.folder;

export const describeCheck = ({ command, folder }: Check): string => (folder ? `${command} (in ${folder})` : command);

/** For a failed check, what the same check does without the change. */
export function describeBase({ failsOnBase }: CheckResult): string | undefined {
  if (failsOnBase === undefined) return undefined;
  return failsOnBase ? "also fails without this change" : "passes without this change";
}

export function describeFailedCheck(check: CheckResult): string {
  const base = describeBase(check);
  const advice = check.failsOnBase ? " Fix it if the request is about that. Otherwise say so, and do not hide it." : "";
  const comparison = base ? `\nIt ${base}.${advice}` : "";
  return `This check failed: ${describeCheck(check)}${comparison}\n<output>\n${check.output.trim()}\n</output>`;
}

export type CheckStatus = "passed" | "failed" | "not_checked";

/** A result belongs to the tree that it ran on. These are the latest for that tree, or none. */
export function checksFor(task: Task, tree: string | undefined): CheckResult[] {
  if (task.workspace.kind === "folder") return leadRun(task)?.checks ?? [];
  const run = task.runs.findLast(({ after, checks }) => after?.tree === tree && checks.length > 0);
  // A run that was cut off may have passed the first check and never reached the second.
  const isPartial = run?.outcome !== "succeeded" && run?.checks.every(({ passed }) => passed);
  const ofRun = isPartial ? [] : (run?.checks ?? []);
  const { lastChecked } = task;
  const ofAccept = lastChecked && lastChecked.tree === tree ? lastChecked.checks : [];
  return [...ofRun.filter((check) => !ofAccept.some((it) => isSameCheck(it, check))), ...ofAccept];
}

export function checkStatusOf(checks: CheckResult[]): CheckStatus {
  if (checks.length === 0) return "not_checked";
  return checks.every(({ passed }) => passed) ? "passed" : "failed";
}
