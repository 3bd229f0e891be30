import { isDeepStrictEqual } from "node:util";
import { Refusal } from "../../core/errors.js";
import type { Rule } from "../../core/rule.js";
import type { Request, Task } from "../../core/task.js";
import { rulesAllowing } from "../../policy/suggest.js";
import { listWorkspace } from "../../workspace/listing.js";
import type { App } from "../app.js";
import { configurationFor } from "../configuration.js";
import { taskForRun } from "../files/run-worktree.js";
import { whyNoSandbox } from "../sandbox/sandbox.js";
import { SAVED_RULES } from "../storage.js";
import type { CommandContext } from "../worker/task-lock.js";
import { policyContextOf } from "./policy-context.js";

export function savedRules({ store }: App, repo: string): Rule[] {
  return store.collection(SAVED_RULES).get(repo) ?? [];
}

export function changeSavedRules(
  { app, actor }: CommandContext,
  repo: string,
  { add = [], remove = [] }: { add?: Rule[]; remove?: Rule[] },
): void {
  const { db, log } = app.store;
  db.write(() => {
    const kept = savedRules(app, repo).filter((rule) => !remove.some((it) => isDeepStrictEqual(it, rule)));
    app.store.collection(SAVED_RULES).set(repo, [...kept, ...add]);
    for (const rule of remove) log.record({ type: "rule.forgotten", repo, rule }, actor);
    for (const rule of add) log.record({ type: "rule.saved", repo, rule }, actor);
  });
}

/** The rules that would spare the person this request from now on. */
export async function rulesForRequest(app: App, whole: Task, request: Request): Promise<Rule[]> {
  const task = taskForRun(whole, request.run);
  const once = `Nothing was answered. To allow it once: baton allow ${task.id}`;
  if (request.kind !== "permission") throw new Refusal(`--always is only for permissions. ${once}`);
  const configuration = configurationFor(app, task);
  const [fault, { secrets }] = await Promise.all([
    whyNoSandbox(configuration.settings, app.env),
    listWorkspace(task.workspace),
  ]);
  const protection = { confinable: (request.call.confinable === true || request.confined) && !fault, secrets };
  const rules = rulesAllowing(request.call, policyContextOf(app, task, request.run, configuration, protection));
  if (!rules) throw new Refusal(`No narrow rule can allow this for good. ${request.reason} ${once}`);
  return rules;
}
