import * as z from "zod/mini";
import { ANYONE, defineAction } from "../../engine/actions/action.js";
import { flag, positiveInt, taskId } from "../../engine/actions/fields.js";
import { actor, boolean, number, numberOrNull, string, stringOrNull } from "../../engine/actions/outputs.js";
import { columns, oneLine, plain } from "../../text/format.js";
import { type AuditEntry, auditEntry } from "./entries.js";

const DEFAULT_LIMIT = 200;

export const audit = defineAction({
  name: "audit",
  summary: "Show a task's receipt, or the newest entries of the whole trail",
  input: z.object({
    task: z.optional(taskId),
    limit: flag("--limit <n>", "how many of the newest entries; 200 without an id", z.optional(positiveInt)),
  }),
  output: z.array(
    z.object({ seq: number, task: numberOrNull, at: string, type: string, actor, text: string, rule: stringOrNull }),
  ),
  access: ANYONE,
  command: { usage: "audit [task]", help: { group: "Guard", example: "baton audit 4" } },
  readOnly: true,
  run({ task, limit = task ? Number.POSITIVE_INFINITY : DEFAULT_LIMIT }, { app }) {
    const { log, tasks } = app.store;
    const entries: AuditEntry[] = [];
    for (const event of log.newestFirst(task && tasks.get(task).id)) {
      const entry = auditEntry(event);
      if (entry && entries.push(entry) >= limit) break;
    }
    return entries.reverse();
  },
  text: (entries, paint) => {
    const severalTasks = new Set(entries.map(({ task }) => task)).size > 1;
    return columns(
      entries.map(({ at, task, actor, text, rule }) => [
        paint("dim", `${at.slice(0, 19).replace("T", " ")}Z`),
        ...(severalTasks ? [String(task ?? "")] : []),
        plain(`${actor.name} (${actor.surface})`),
        oneLine(text, 200) + (rule ? paint("dim", `  [${plain(rule)}]`) : ""),
      ]),
    );
  },
});

export const verifyAudit = defineAction({
  name: "verify-audit",
  summary: "Check that no entry was edited or removed",
  input: z.object({}),
  output: z.object({ intact: boolean, entries: number, problem: z.optional(string) }),
  access: ANYONE,
  command: { usage: "audit verify" },
  readOnly: true,
  run: (_input, { app }) => app.store.chain.verify(),
  text: ({ intact, entries, problem }) =>
    intact ? `The trail is intact: ${entries} entries.` : `The trail is NOT intact. ${problem}`,
  failed: ({ intact }) => !intact,
});
