import * as z from "zod/mini";
import { plural } from "../../core/format.js";
import { TASK_STATES } from "../../core/task.js";
import { boolean, number, string, strings } from "../../engine/actions/outputs.js";
import { columns, indent, type Paint, paragraphs, plain, stateLabel } from "../../text/format.js";

export const importReport = z.object({
  imported: strings,
  skipped: strings,
  /** The tasks that it made. */
  added: z.array(
    z.object({
      id: number,
      kind: z.enum(["chat", "plan", "task"]),
      source: string,
      title: string,
      state: z.enum(TASK_STATES),
    }),
  ),
  /** How many sessions, plans and tasks an earlier import had brought. */
  alreadyThere: number,
  needsTrust: boolean,
});
export type ImportReport = z.output<typeof importReport>;
export type AddedTask = ImportReport["added"][number];

function nextSteps({ added, needsTrust }: ImportReport): string {
  const last = (isWanted: (task: AddedTask) => boolean): number | undefined => added.findLast(isWanted)?.id;
  const chat = last(({ kind }) => kind === "chat");
  const plan = last(({ kind, state }) => kind === "plan" && state !== "done");
  const task = last(({ kind, state }) => kind === "task" && ["ready", "failed"].includes(state));
  const closed = last(({ state }) => state === "done");
  const steps = [
    chat && [`baton chat ${chat}`, "continue a session"],
    plan && [`baton open ${plan}`, "read a plan, and the checks that approving it adds"],
    task && [`baton rerun ${task}`, "run a task again"],
    closed && [`baton reopen ${closed}`, "bring back one that is done"],
    needsTrust && ["baton trust", "review what runs code or loosens policy"],
  ];
  return columns(steps.filter((step) => Array.isArray(step)));
}

export function renderImportReport(report: ImportReport, paint: Paint): string {
  const { imported, skipped, added, alreadyThere } = report;
  const section = (title: string, body: string): string => body && `${title}\n${indent(body)}`;
  const files = imported.filter((name) => !added.some(({ source }) => source === name));
  const tasks = added.map(({ id, kind, state, title }) => [String(id), kind, stateLabel(state, paint), title]);
  return paragraphs(
    imported.length === 0 && "Nothing new to import.",
    section(paint("bold", "Imported"), paragraphs(columns(tasks), plain(files.join("\n")))),
    alreadyThere > 0 && `Already here: ${plural(alreadyThere, "task")}.`,
    section(paint(["bold", "yellow"], "Left out"), plain(skipped.join("\n"))),
    section(paint("bold", "Next"), nextSteps(report)),
  );
}
