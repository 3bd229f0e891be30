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
import { statOf } from "../../system/paths.js";
import { type ImportReport, importReport, renderImportReport } from "../import/report.js";
import { importableFolderOf } from "../import/source-folder.js";
import { registerRepository } from "../repos/registry.js";
import { type Archive, archive } from "./format.js";
import { exportTasks, importTasks, prepareDataImport } from "./transfer.js";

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

function readArchive(path: string): Archive {
  try {
    const contents = readJsonFile(path, archive, DATA_MEGABYTES);
    if (contents) return contents;
  } catch (error) {
    const folder = importableFolderOf(path);
    if (!folder) throw error;
    throw new UsageError(`${path} is not an exported file. Import its whole folder: baton import ${folder}`);
  }
  throw new UsageError(`There is no file ${path}.`);
}

export const importRepository = defineAction({
  name: "import",
  summary: "Add the tasks of an exported file, or of a .nex or .work folder, to this repository",
  input: z.object({ file: text }),
  output: z.extend(z.partial(importReport), { tasks: z.array(number), alreadyThere: number }),
  access: LOCAL_ONLY,
  command: { usage: "import <file>", help: { group: "Many repositories", example: "baton import tasks.json" } },
  async run({ file }, context) {
    const path = resolve(actualFolder(context), file);
    if (statOf(path)?.isDirectory()) {
      const report = await (await import("../import/actions.js")).importFolders(context, path);
      return { ...report, tasks: report.added.map(({ id }) => id) };
    }
    const repository = await currentRepository(context);
    const contents = readArchive(path);
    const importData = await prepareDataImport(context.app, repository.root, contents.data ?? {});
    const tasks = await importTasks(context, repository, contents);
    for (const notice of context.app.store.db.write(importData)) context.warn(notice);
    registerRepository(context.app, repository.root);
    return { tasks, alreadyThere: contents.tasks.length - tasks.length };
  },
  text(result, paint) {
    const { tasks, alreadyThere, added } = result;
    if (added) return renderImportReport(result as ImportReport, paint);
    return `Imported ${plural(tasks.length, "task")}${alreadyThere ? `; ${alreadyThere} were already here` : ""}.`;
  },
});
