import { resolve } from "node:path";
import * as z from "zod/mini";
import { readJsonFile } from "../config/json-file.js";
import { DATA_MEGABYTES } from "../config/text-file.js";
import { UsageError } from "../domain/errors.js";
import { exportTasks, importTasks } from "../runner/archive.js";
import { archive } from "../runner/archive-format.js";
import { registerRepository } from "../runner/repositories.js";
import { AT_THE_DESK, actualFolder, defineAction } from "./action.js";
import { text } from "./fields.js";
import { repositoryHere } from "./here.js";

export const exportRepository = defineAction({
  summary: "This repository's tasks, as one document",
  input: z.object({}),
  callers: AT_THE_DESK,
  // The tasks are already redacted, and the bundle must stay exact.
  unredacted: true,
  run: async (_input, context) => exportTasks(context.baton, await repositoryHere(context)),
});

export const importRepository = defineAction({
  summary: "Add the tasks of an exported file to this repository",
  input: z.object({ file: text }),
  callers: AT_THE_DESK,
  async run({ file }, context) {
    const repository = await repositoryHere(context);
    const contents = readJsonFile(resolve(actualFolder(context), file), archive, DATA_MEGABYTES);
    if (!contents) throw new UsageError(`There is no file ${file}.`);
    const tasks = await importTasks(context, repository, contents);
    registerRepository(context.baton, repository.root);
    return { tasks, alreadyThere: contents.tasks.length - tasks.length };
  },
});
