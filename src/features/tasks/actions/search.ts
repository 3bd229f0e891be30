import * as z from "zod/mini";
import { TASK_STATES, type Task } from "../../../core/task.js";
import { summarize } from "../../../core/view.js";
import { ANYONE, defineAction } from "../../../engine/actions/action.js";
import { text } from "../../../engine/actions/fields.js";
import { string, taskSummary } from "../../../engine/actions/outputs.js";
import { isInside } from "../../../system/paths.js";
import { columns, oneLine, stateLabel } from "../../../text/format.js";

const MAX_RESULTS = 200;
const AROUND = 40;

function textsOf({ request, inputs, runs, spec, requests, failure }: Task): (string | null | undefined)[] {
  return [
    request,
    ...inputs.map((input) => (input.type === "refusal" ? input.reason : input.text)),
    ...requests.map(({ summary }) => summary),
    ...runs.flatMap(({ result, changedFiles, checks }) => [
      result,
      ...changedFiles,
      ...checks.map(({ output }) => output),
    ]),
    spec?.revisions.at(-1)?.text,
    failure?.message,
  ];
}

export const search = defineAction({
  name: "search",
  summary: "Find tasks by their number or any of their text",
  input: z.object({ text, folder: z.optional(z.string()) }),
  output: z.array(z.intersection(taskSummary, z.object({ match: string }))),
  access: ANYONE,
  command: { usage: "search <text>", help: { group: "Many repositories", example: 'baton search "retry"' } },
  readOnly: true,
  run({ text, folder }, { app }) {
    const wanted = text.trim().toLowerCase();
    const said = app.store.log.saying(text.trim());
    const found = app.store.tasks.inStates(TASK_STATES).flatMap((task) => {
      const holder = [...textsOf(task), said.get(task.id)].find((it) => it?.toLowerCase().includes(wanted));
      const isNamed = wanted.replace("#", "") === String(task.id);
      return (holder || isNamed) && (!folder || isInside(folder, task.repo))
        ? { task, holder: holder ?? task.title }
        : [];
    });
    return found.slice(0, MAX_RESULTS).map(({ task, holder }) => {
      // Redacted before it is cut, since part of a secret would not be recognised.
      const shown = app.secrets.redact(holder);
      const at = shown.toLowerCase().indexOf(wanted);
      return { ...summarize(task), match: shown.slice(Math.max(0, at - AROUND), at + wanted.length + AROUND) };
    });
  },
  text: (found, paint) =>
    columns(
      found.map(({ id, state, title, match }) => [
        paint("bold", String(id)),
        stateLabel(state, paint),
        title,
        title.includes(match) ? "" : paint("dim", oneLine(match, 100)),
      ]),
    ) || "No task matches.",
});
