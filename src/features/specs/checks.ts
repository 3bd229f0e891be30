import { Refusal } from "../../core/errors.js";
import type { Task } from "../../core/task.js";
import type { App } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { policyContextOf } from "../../engine/gate/policy-context.js";
import { decide } from "../../policy/decide.js";
import { subtasksIn } from "../split/subtasks.js";
import { checksIn } from "./document.js";

/** Checks run without passing the gate, and an agent wrote these, so they are judged before the spec is approved. */
function refuseDeniedChecks(app: App, task: Task): void {
  const usual = policyContextOf(app, task, undefined, configurationFor(app, task), { confinable: false, secrets: [] });
  for (const command of checksIn(task.spec?.revisions.at(-1)?.text ?? "")) {
    const operation = { type: "command" as const, command, cwd: usual.workspace };
    const { decision, reason } = decide({ tool: "check", operations: [operation] }, { ...usual, mode: "ask" });
    if (decision !== "deny") continue;
    throw new Refusal(`The spec's check "${command}" may not run. ${reason} Change it: baton spec ${task.id} edit`);
  }
}

export function requireApprovable(app: App, task: Task): void {
  refuseDeniedChecks(app, task);
  if (task.kind === "split") subtasksIn(task);
}
