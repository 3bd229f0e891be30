import * as z from "zod/mini";
import { ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { flag, runNumber, taskId } from "../../engine/actions/fields.js";
import { boolean, number, string, strings, taskView } from "../../engine/actions/outputs.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { columns, oneLine, plain } from "../../text/format.js";
import { rewindTask } from "./rewind.js";
import { type Direction, filesOf, stepThroughEdits } from "./undo.js";

const stepping = <Name extends Direction>(name: Name, summary: string, done: string) =>
  defineAction({
    name,
    summary,
    input: z.object({ task: taskId }),
    output: z.object({ files: strings }),
    access: PEOPLE,
    command: { usage: `${name} <task>`, help: { group: "Files", example: `baton ${name} 4` }, slash: [name] },
    run: async ({ task }, context) => ({ files: await stepThroughEdits(context, task, name) }),
    text: ({ files }) => `${done} the edit of ${plain(files.join(", "))}.`,
  });

export const undo = stepping("undo", "Take back the agent's last edit, unless a later one is in the way", "Undid");
export const redo = stepping("redo", "Make the edit again that was last taken back", "Redid");

export const history = defineAction({
  name: "history",
  summary: "List the edits that can be undone and redone",
  input: z.object({ task: taskId }),
  output: z.array(z.object({ run: number, at: string, files: strings, undone: boolean })),
  access: ANYONE,
  command: { usage: "history <task>", help: { group: "Files", example: "baton history 4" }, slash: ["history"] },
  readOnly: true,
  run({ task: id }, { app }) {
    const task = app.store.tasks.get(id);
    return app.store.edits.list(id).map((edit) => ({
      run: edit.run,
      at: new Date(edit.at).toISOString(),
      files: filesOf(edit, task),
      undone: edit.undone === 1,
    }));
  },
  text: (edits, paint) =>
    columns(
      edits.map(({ run, files, undone }) => [
        `run ${run}`,
        oneLine(files.join(", "), 100),
        undone ? paint("dim", "undone") : "",
      ]),
    ) || "No edits.",
});

export const rewind = defineAction({
  name: "rewind",
  summary: "Put the files back as a run left them",
  input: z.object({
    task: taskId,
    run: flag(
      "--run <n>",
      "the run to go back to; 0 is the start",
      z.union([runNumber, z.literal("undo")], "must be given: --run N, or --undo"),
    ),
  }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "rewind <task>",
    help: { group: "Answer and direct", example: "baton rewind 4 --run 1" },
    flags: [{ spec: "--undo", help: "undo the last rewind", field: "run", value: "undo" }],
  },
  async run({ task, run }, context) {
    await rewindTask(context, task, run);
    return currentView(context, task);
  },
  text: ({ id }) => `The files are put back. To undo this: baton rewind ${id} --undo`,
});
