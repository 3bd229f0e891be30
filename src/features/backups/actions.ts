import { dirname, resolve } from "node:path";
import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { plural } from "../../core/format.js";
import { actualFolder, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { flag, text, toggle } from "../../engine/actions/fields.js";
import { string } from "../../engine/actions/outputs.js";
import { BackupFolder } from "../../store/backup-folder.js";
import { backUp } from "../../store/backups.js";
import { statOf } from "../../system/paths.js";
import { indent, plain } from "../../text/format.js";
import { restoration, restoreStore } from "./restore.js";

export const backup = defineAction({
  name: "backup",
  summary: "Write a copy of the store, beside the automatic ones or to a file",
  input: z.object({ file: z.optional(text) }),
  output: z.object({ file: string }),
  access: LOCAL_ONLY,
  command: { usage: "backup [file]", help: { group: "Set up", example: "baton backup ~/baton-backup.db" } },
  runsWithoutStore: true,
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
  text: ({ file }) => plain(`Wrote ${file}`),
});

export const restore = defineAction({
  name: "restore",
  summary: "Bring the store back from a backup, by default the newest, with the tasks that are newer",
  input: z.object({
    file: z.optional(text),
    fresh: flag("--fresh", "set the database aside and start with no tasks", toggle),
  }),
  output: restoration,
  access: LOCAL_ONLY,
  command: { usage: "restore [file]", help: { group: "Set up", example: "baton restore" } },
  runsWithoutStore: true,
  async run({ file, fresh }, context) {
    if (context.actor.surface !== "cli")
      throw new Refusal("A restore stops the hub and every run, so it needs a terminal. There, run: baton restore");
    if (file && fresh) throw new UsageError("--fresh restores nothing, so it takes no file. Leave one out.");
    const source = file && resolve(actualFolder(context), file);
    const [app, result] = await restoreStore(context, { file: source, fresh });
    context.app = app;
    return result;
  },
  text: (result, _paint, { fresh }) => {
    const { backup, passedOver, replaced, undo, recovered, updated, lostEntries, unknownWorktrees, unpairedDevices } =
      result;
    const without = fresh
      ? "Started afresh."
      : "There was no backup, so only the tasks were restored, from their records.";
    const lines = [
      ...passedOver.map((reason) => `Passed over: ${reason}`),
      backup ? `Restored ${backup.file}, taken at ${backup.at}.` : without,
      recovered.length > 0 && `Tasks brought back: ${recovered.join(", ")}.`,
      updated.length > 0 && `Tasks brought up to date: ${updated.join(", ")}.`,
      lostEntries > 0 &&
        `Not restored: the last ${plural(lostEntries, "line")} of the log, and later changes to rules, facts and trust.`,
      unpairedDevices > 0 && `${plural(unpairedDevices, "phone")} must be paired again: baton pair`,
      unknownWorktrees.length > 0 &&
        `These worktrees belong to no task now, and were left as they are:\n${indent(unknownWorktrees.join("\n"))}`,
      replaced && `The replaced database is in ${replaced}`,
      undo && `To go back to it: baton restore ${undo}`,
    ];
    return plain(lines.filter(Boolean).join("\n"));
  },
});
