import { join } from "node:path";
import { proposeChecks } from "../../config/init.js";
import { describeCheck } from "../../core/checks.js";
import type { Failure } from "../../core/failure.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { CheckResult } from "../../core/workspace.js";
import { findConflicts } from "../../workspace/conflicts.js";

function adviceFor({ id, repo, checks }: Task, { command, missingProgram = "", folder = "" }: CheckResult): string {
  const install = proposeChecks(join(repo, folder)).setup ?? proposeChecks(repo).setup;
  const isPackageManager = install?.startsWith(`${missingProgram} `);
  const dependencies = `If it is a dependency of the project, install that in ${repo}${install ? ` (${install})` : ""} or set "setup"`;
  const steps = isPackageManager ? "Install it" : `${dependencies}. Otherwise install it`;
  const mistyped = checks.includes(command) ? "If the check is mistyped, give the right one with --check. " : "";
  return `${mistyped}${steps}; if that changes your PATH, add --refresh-env. Then: baton rerun ${id}`;
}

/** What these results mean for the task. No agent can repair a program that is not installed. */
export function failureOfChecks(task: Task, results: CheckResult[]): Failure | null {
  const failed = results.filter(({ passed }) => !passed);
  const unrunnable = failed.find(({ missingProgram }) => missingProgram);
  if (unrunnable) {
    const cause = `The check "${describeCheck(unrunnable)}" cannot run, because ${unrunnable.missingProgram} is not installed.`;
    return { kind: "setup", message: `${cause}\n${adviceFor(task, unrunnable)}` };
  }
  const names = failed.map((it) => describeCheck(it) + (it.failsOnBase ? " (also fails without this change)" : ""));
  return failed.length > 0 ? { kind: "checks", message: `Checks failed: ${names.join("; ")}` } : null;
}

/** A task is not ready while its files hold a conflict that nobody has decided. */
export async function conflictFailure({ workspace }: Task, { tree, base }: Snapshot): Promise<Failure | null> {
  if (workspace.kind !== "worktree") return null;
  const { message } = await findConflicts({ ...workspace, base: base ?? workspace.base }, tree);
  return message ? { kind: "conflict", message } : null;
}
