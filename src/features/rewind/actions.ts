import * as z from "zod/mini";
import { ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { taskId } from "../../engine/actions/fields.js";
import { type Direction, filesOf, stepThroughEdits } from "./undo.js";

const stepping = (direction: Direction, summary: string) =>
  defineAction({
    summary,
    input: z.object({ task: taskId }),
    callers: PEOPLE,
    run: async ({ task }, context) => ({ files: await stepThroughEdits(context, task, direction) }),
  });

export const undo = stepping("undo", "Take back the agent's last edit");
export const redo = stepping("redo", "Make the edit again that was last taken back");

export const history = defineAction({
  summary: "List the edits that can be undone and redone",
  input: z.object({ task: taskId }),
  callers: ANYONE,
  run({ task: id }, { app }) {
    const task = app.store.tasks.get(id);
    return app.store.edits.list(id).map((edit) => ({
      run: edit.run,
      at: new Date(edit.at).toISOString(),
      files: filesOf(edit, task),
      undone: edit.undone === 1,
    }));
  },
});
