import { basename } from "node:path";
import * as z from "zod/mini";
import { TASK_STATES, type Task } from "../../../core/task.js";
import { summarize } from "../../../core/view.js";
import { ANYONE, defineAction } from "../../../engine/actions/action.js";
import { text } from "../../../engine/actions/fields.js";
import { string, taskSummary } from "../../../engine/actions/outputs.js";
import { isInside } from "../../../system/paths.js";
import { columns, oneLine, stateLabel } from "../../../text/format.js";

const MAX_RESULTS = 200;
const MAX_WORDS = 8;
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
  summary: "Find tasks by their number, or by words of their text or their repository's name",
  input: z.object({ text, folder: z.optional(z.string()) }),
  output: z.array(z.intersection(taskSummary, z.object({ match: string }))),
  access: ANYONE,
  command: { usage: "search <text>", help: { group: "Many repositories", example: 'baton search "retry"' } },
  readOnly: true,
  run({ text, folder }, { app }) {
    const phrase = text.trim().toLowerCase();
    const words = [...new Set(phrase.split(/\s+/))].slice(0, MAX_WORDS);
    const said = words.map((word) => app.store.log.saying(word));
    const found = app.store.tasks.inStates(TASK_STATES).flatMap((task) => {
      if (folder && !isInside(folder, task.repo)) return [];
      const texts = [...textsOf(task), ...said.map((it) => it.get(task.id)), basename(task.repo)];
      const holding = (wanted: string) => texts.find((it) => it?.toLowerCase().includes(wanted));
      const wanted = holding(phrase) ? phrase : (words[0] as string);
      const isNamed = phrase.replace("#", "") === String(task.id);
      return words.every(holding) || isNamed ? { task, wanted, holder: holding(wanted) ?? task.title } : [];
    });
    return found.slice(0, MAX_RESULTS).map(({ task, wanted, holder }) => {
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
