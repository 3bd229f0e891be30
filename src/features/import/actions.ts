import { lstatSync, realpathSync } from "node:fs";
import { basename, resolve } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../../core/errors.js";
import { type ActionContext, actualFolder, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { optionalText } from "../../engine/actions/fields.js";
import { shellLine } from "../../system/shell.js";
import { findRepository } from "../../workspace/repository.js";
import { registerRepository } from "../repos/registry.js";
import { importNex } from "./nex.js";
import { ProjectFiles } from "./project-files.js";
import { type ImportReport, importReport, renderImportReport } from "./report.js";
import { importableFolders, type Report, SourceFolder } from "./source-folder.js";
import { addTasks } from "./tasks.js";
import { importWork } from "./work.js";

/** With no `folder`, it takes what it finds at the project's root. */
export async function importFolders(context: ActionContext, folder?: string): Promise<ImportReport> {
  const { app, cwd } = context;
  // This refuses a broken settings file before anything is written into it.
  const { root } = await currentConfiguration({ ...context, warn: () => undefined });
  const folders = importableFolders(folder ?? root);
  if (folder && folders.length === 0)
    throw new UsageError(`${folder} is not a .nex or .work folder, and holds neither. Name one, or an exported file.`);

  const report: Report = { imported: [], skipped: [] };
  const found = folders.flatMap((path) => {
    // A clone can hold a link to anywhere, so one is followed only if the person names it.
    if (path !== folder && lstatSync(path).isSymbolicLink()) {
      const command = shellLine(["baton", "import", path]);
      report.skipped.push(`${basename(path)}: it is a link to ${realpathSync(path)}. To follow it: ${command}`);
      return [];
    }
    const source = new SourceFolder(path, report);
    const tasks = (basename(path) === ".nex" ? importNex : importWork)(source, new ProjectFiles(app, root, source));
    source.skipTheRest();
    return tasks;
  });
  const [configuration, repository] = await Promise.all([currentConfiguration(context), findRepository(cwd)]);
  const added = addTasks({ ...context, configuration, repository }, found, report);
  if (repository && added.length > 0) registerRepository(app, root);
  const needsTrust = configuration.untrusted.length > 0;
  return { ...report, added, alreadyThere: found.length - added.length, needsTrust };
}

export const importFromOtherTools = defineAction({
  // The API promises this name. `baton import` is the action in features/export.
  name: "move-in",
  summary: "Import this repository's .nex and .work folders, or those in another folder",
  input: z.object({ folder: optionalText }),
  output: importReport,
  access: LOCAL_ONLY,
  needsRepository: true,
  run: ({ folder }, context) => importFolders(context, folder && resolve(actualFolder(context), folder)),
  text: renderImportReport,
});
