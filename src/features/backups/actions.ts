import { dirname, resolve } from "node:path";
import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { actualFolder, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { text } from "../../engine/actions/fields.js";
import { BackupFolder } from "../../store/backup-folder.js";
import { backUp } from "../../store/backups.js";
import { statOf } from "../../system/paths.js";
import { restoreStore } from "./restore.js";

export const backup = defineAction({
  summary: "Write a consistent copy of the store",
  input: z.object({ file: z.optional(text) }),
  callers: LOCAL_ONLY,
  run(input, context) {
    const { store, home, fault } = context.app;
    if (fault) {
      const [newest] = new BackupFolder(home.private).list();
      throw new Refusal(`${fault}\nNo backup was taken.${newest ? ` The newest is ${newest.file}` : ""}`);
    }
    const file = input.file && resolve(actualFolder(context), input.file);
    if (file && !statOf(dirname(file))?.isDirectory()) throw new UsageError(`There is no folder ${dirname(file)}.`);
    return { file: backUp(store, file) };
  },
});

export const restore = defineAction({
  summary: "Replace the store with a backup, and bring back the tasks that are newer",
  input: z.object({ file: z.optional(text), fresh: z.optional(z.boolean()) }),
  callers: LOCAL_ONLY,
  async run({ file, fresh }, context) {
    if (context.actor.surface !== "cli")
      throw new Refusal("A restore stops the hub and every run, so it needs a terminal. There, run: baton restore");
    if (file && fresh) throw new UsageError("--fresh restores nothing, so it takes no file. Leave one out.");
    const [app, restoration] = await restoreStore(context, {
      file: file && resolve(actualFolder(context), file),
      fresh,
    });
    context.app = app;
    return restoration;
  },
});
