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
