import * as z from "zod/mini";
import { ANYONE, defineAction } from "../../engine/actions/action.js";
import { taskId } from "../../engine/actions/fields.js";
import { type AuditEntry, auditEntry } from "./entries.js";

const DEFAULT_LIMIT = 200;

export const audit = defineAction({
  summary: "Show a task's receipt, or the newest entries of the whole trail",
  input: z.object({
    task: z.optional(taskId),
    limit: z.optional(z.int("must be a number").check(z.positive("must be above 0"))),
  }),
  callers: ANYONE,
  run({ task, limit = task ? Number.POSITIVE_INFINITY : DEFAULT_LIMIT }, { app }) {
    const { log, tasks } = app.store;
    const entries: AuditEntry[] = [];
    for (const event of log.newestFirst(task && tasks.get(task).id)) {
      const entry = auditEntry(event);
      if (entry && entries.push(entry) >= limit) break;
    }
    return entries.reverse();
  },
});

export const verifyAudit = defineAction({
  summary: "Check that no entry was edited or removed",
  input: z.object({}),
  callers: ANYONE,
  run: (_input, { app }) => app.store.chain.verify(),
});
