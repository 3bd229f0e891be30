import { buffer } from "node:stream/consumers";
import * as z from "zod/mini";
import { megabytes } from "../../core/diff.js";
import { Refusal } from "../../core/errors.js";
import { imageTypeOf } from "../../core/images.js";
import { MAX_SHOWN_BYTES } from "../../core/limits.js";
import { defineAction, PEOPLE } from "../../engine/actions/action.js";
import { runNumber, taskId } from "../../engine/actions/fields.js";
import { string, stringOrNull } from "../../engine/actions/outputs.js";
import { gitWorkspaceOf } from "../../engine/files/snapshots.js";
import { changedFiles, comparisonAt, renamedFiles } from "../../workspace/changes.js";
import { startGit, tryGit } from "../../workspace/git.js";
import { endsOf } from "./ends.js";

export const changedPaths = defineAction({
  name: "changed-paths",
  summary: "List the paths that a task's change touches",
  input: z.object({ task: taskId }),
  /** A renamed file is one entry, which has `oldPath`. */
  output: z.array(z.object({ path: string, oldPath: z.optional(string) })),
  access: PEOPLE,
  readOnly: true,
  async run({ task: id }, { app }) {
    const task = app.store.tasks.get(id);
    const ends = await endsOf(task, {});
    if (!ends) return [];
    const { repository } = gitWorkspaceOf(task);
    const [paths, renamed] = await Promise.all([
      changedFiles(repository, ends.from, ends.to),
      renamedFiles(repository, ends.from, ends.to),
    ]);
    const oldPaths = new Set(renamed.values());
    return paths.filter((path) => !oldPaths.has(path)).map((path) => ({ path, oldPath: renamed.get(path) }));
  },
});

export const changedFile = defineAction({
  name: "changed-file",
  summary: "One file, as it was before a task's change or is after it",
  input: z.object({
    task: taskId,
    run: z.optional(runNumber),
    since: z.optional(runNumber),
    /** From the repository's root. */
    path: z.string(),
    side: z.enum(["old", "new"]),
  }),
  /** An image comes as a data URL. */
  output: z.object({ text: stringOrNull, image: stringOrNull }),
  access: PEOPLE,
  readOnly: true,
  async run({ task: id, path, side, ...range }, { app }) {
    const task = app.store.tasks.get(id);
    const ends = await endsOf(task, range);
    const missing = new Refusal(`The files of task ${id} have no ${path}.`);
    if (!ends) throw missing;
    const { repository, from, to, path: inner } = await comparisonAt(gitWorkspaceOf(task).repository, ends, path);
    const object = `${side === "old" ? from : to}:${inner}`;
    const { code, stdout: size } = await tryGit(repository, ["cat-file", "-s", object]);
    if (code !== 0) throw missing;
    if (Number(size) > MAX_SHOWN_BYTES)
      throw new Refusal(`${path} is over ${megabytes(MAX_SHOWN_BYTES)}, too large to show.`);
    const bytes = await buffer((await startGit(repository, ["cat-file", "blob", object])).stdout);
    const type = imageTypeOf(path);
    // Text under an image's name stays text, so that its secrets are redacted.
    return type && bytes.includes(0)
      ? { text: null, image: `data:${type};base64,${bytes.toString("base64")}` }
      : { text: app.secrets.redactLines(bytes.toString()), image: null };
  },
});
