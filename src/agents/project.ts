import { join } from "node:path";
import { foldersDownTo, type ProjectDocument, readDocument } from "../config/documents.js";
import { type Job, startFolder } from "../core/agent.js";

/** For an agent that is kept from loading them itself: the first of `names` in each folder, from the root down. */
export function instructionsFor(job: Job, names: string[]): string | undefined {
  const documents = foldersDownTo(job.workspace, startFolder(job)).flatMap((folder): ProjectDocument[] => {
    for (const name of names.map((it) => join(folder, it))) {
      const text = readDocument(job.workspace, name);
      if (text) return [{ name, text }];
    }
    return [];
  });
  return (
    documents.map(({ name, text }) => `Instructions from ${join(job.workspace, name)}:\n\n${text}`).join("\n\n") ||
    undefined
  );
}
