import { resolve } from "node:path";
import * as z from "zod/mini";
import { readJsonFile } from "../../config/json-file.js";
import { DATA_MEGABYTES } from "../../config/text-file.js";
import { UsageError } from "../../core/errors.js";
import { plural } from "../../core/format.js";
import { actualFolder, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentRepository } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { number } from "../../engine/actions/outputs.js";
import { registerRepository } from "../repos/registry.js";
import { archive } from "./format.js";
import { prepareDataImport } from "./repository-data.js";
import { exportTasks, importTasks } from "./transfer.js";

export const exportRepository = defineAction({
  name: "export",
  summary: "This repository's tasks, as one document",
  input: z.object({}),
  output: archive,
  access: LOCAL_ONLY,
  command: {
    usage: "export [file]",
    help: {
      group: "Many repositories",
      example: "baton export tasks.json",
      summary: "Write this repository's tasks to one file, or to stdout",
    },
  },
  readOnly: true,
  // The tasks are already redacted, and the bundle must stay exact.
  unredacted: true,
  run: async (_input, context) => exportTasks(context.app, await currentRepository(context)),
});

export const importRepository = defineAction({
  name: "import",
  summary: "Add the tasks of an exported file to this repository",
  input: z.object({ file: text }),
  output: z.object({ tasks: z.array(number), alreadyThere: number }),
  access: LOCAL_ONLY,
  command: { usage: "import <file>", help: { group: "Many repositories", example: "baton import tasks.json" } },
  async run({ file }, context) {
    const repository = await currentRepository(context);
    const contents = readJsonFile(resolve(actualFolder(context), file), archive, DATA_MEGABYTES);
    if (!contents) throw new UsageError(`There is no file ${file}.`);
    const importData = await prepareDataImport(context.app, repository.root, contents.data ?? {});
    const tasks = await importTasks(context, repository, contents);
    for (const notice of context.app.store.db.write(importData)) context.warn(notice);
    registerRepository(context.app, repository.root);
    return { tasks, alreadyThere: contents.tasks.length - tasks.length };
  },
  text: ({ tasks, alreadyThere }) =>
    `Imported ${plural(tasks.length, "task")}${alreadyThere ? `; ${alreadyThere} were already here` : ""}.`,
});
