import type { Job } from "../../core/agent.js";
import { PLAN_TOOLS, WITHHELD_TOOLS } from "./tools.js";

export function argumentsFor(job: Job): string[] {
  const { resume, model, effort, budgetUsd, mayPlan, unreadable = [] } = job;
  // A skill's inline commands would not reach the gate, and nor would the files that a search opens.
  const settings = {
    disableSkillShellExecution: true,
    // Inside its own sandbox, a command could not reach Baton's.
    ...(job.sandbox && { sandbox: { enabled: false } }),
    permissions: { deny: unreadable.flatMap((path) => [`Read(/${path})`, `Read(/${path}/**)`]) },
  };
  return [
    ...["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"],
    ...["--include-partial-messages", "--replay-user-messages"],
    ...[
      "--permission-prompt-tool=stdio",
      `--permission-mode=${resume?.isPlanning ? "plan" : "default"}`,
      `--disallowed-tools=${[...WITHHELD_TOOLS, ...(mayPlan ? [] : PLAN_TOOLS)].join(",")}`,
    ],
    `--settings=${JSON.stringify(settings)}`,
    ...(resume ? [`--resume=${resume.id}`] : []),
    ...(resume?.fork ? ["--fork-session"] : []),
    // For a model that is too new for Baton's own price table.
    ...(budgetUsd ? [`--max-budget-usd=${budgetUsd + (resume?.costUsd ?? 0)}`] : []),
    ...(model ? [`--model=${model}`] : []),
    ...(effort ? [`--effort=${effort}`] : []),
  ];
}
