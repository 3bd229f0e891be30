import * as z from "zod/mini";
import { listFiles } from "../../core/format.js";
import type { Ends, Repository } from "../../core/workspace.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentRepository, headOf, inPlace } from "../../engine/actions/current-project.js";
import { flag, runNumber, taskId, text } from "../../engine/actions/fields.js";
import { fileStat, string, stringOrNull } from "../../engine/actions/outputs.js";
import { pathsFromRoot } from "../../engine/actions/paths.js";
import { detectManualEdits } from "../../engine/files/manual-edits.js";
import { gitWorkspaceOf } from "../../engine/files/snapshots.js";
import { renderDiff } from "../../text/diff.js";
import type { Paint } from "../../text/format.js";
import { diffStat, diffText } from "../../workspace/changes.js";
import { currentTree } from "../../workspace/files.js";
import { redactDiff, streamPatch } from "../../workspace/patch.js";
import { recordShown } from "../accept/shown-tree.js";
import { endsOf } from "./ends.js";

const change = z.object({
  files: z.array(fileStat),
  diff: string,
  /** The tree that it ends at. Null if there are no files yet. */
  tree: stringOrNull,
});
type Diff = z.output<typeof change>;

const renderChange = ({ diff }: Diff, paint: Paint): string => renderDiff(diff, paint) || "No changes.";

const paths = z.optional(z.array(text));
const ofTask = z.object({
  task: taskId,
  run: flag("--run <n>", "only what this run changed", z.optional(runNumber)),
  since: flag("--since <run>", "only what changed after this run", z.optional(runNumber)),
  paths,
  /** The person is shown only the names of the files, so accept must not take these as the ones that they saw. */
  unseen: z.optional(z.boolean()),
});

async function describe(
  context: ActionContext,
  repository: Repository,
  { from, to, paths, raw }: Ends & { paths: string[]; raw: boolean },
): Promise<Diff> {
  const { writePatch, app, warn } = context;
  const [files, diff] = await Promise.all([
    diffStat(repository, from, to, paths),
    writePatch ? "" : diffText(repository, from, to, paths),
  ]);
  if (writePatch) {
    const redacted = new Set<string>();
    const redaction = raw ? undefined : { secrets: app.secrets, onRedacted: (path: string) => redacted.add(path) };
    await writePatch(streamPatch(repository, from, to, { paths, redaction }));
    const names = app.secrets.redact(listFiles([...redacted]));
    if (names) warn(`Secrets are redacted. For the exact patch add --raw. This one is not exact for ${names}.`);
  }
  return { files, diff: raw ? diff : redactDiff(diff, app.secrets), tree: to };
}

async function describeTask(input: z.output<typeof ofTask>, context: ActionContext, raw: boolean): Promise<Diff> {
  const { run, since, unseen } = input;
  await detectManualEdits(context, input.task);
  const task = context.app.store.tasks.get(input.task);
  const { repository, path } = gitWorkspaceOf(task);
  const paths = pathsFromRoot(input.paths ?? [], [path, repository.root], context);
  const ends = await endsOf(task, input);
  if (!ends) return { files: [], diff: "", tree: null };
  const result = await describe(context, repository, { ...ends, paths, raw });
  if (run === undefined && !since && paths.length === 0 && !unseen) recordShown(context, task, ends.to);
  return result;
}

async function describeUncommitted(given: string[], context: ActionContext, raw: boolean): Promise<Diff> {
  const repository = await currentRepository(context);
  const paths = pathsFromRoot(given, [repository.root], context);
  const [from, to] = await Promise.all([headOf(repository), currentTree(inPlace(repository))]);
  return describe(context, repository, { from, to, paths, raw });
}

export const diff = defineAction({
  name: "diff",
  summary: "Show a task's change",
  input: ofTask,
  output: change,
  access: ANYONE,
  command: {
    usage: "diff [task] [paths...]",
    help: {
      group: "Look",
      example: "baton diff 4 --since 1 -- src/api",
      summary: "Show a task's change, or the uncommitted changes here",
    },
    flags: [
      { spec: "--stat", help: "only the files and their line counts" },
      { spec: "--raw", help: "do not redact secrets" },
    ],
  },
  tool: "read_diff",
  readOnly: true,
  run: (input, context) => describeTask(input, context, false),
  text: renderChange,
});

export const patch = defineAction({
  name: "patch",
  summary: "The change exactly, secrets included",
  input: ofTask,
  output: change,
  access: LOCAL_ONLY,
  readOnly: true,
  unredacted: true,
  run: (input, context) => describeTask(input, context, true),
  text: renderChange,
});

export const changes = defineAction({
  name: "changes",
  summary: "Show the uncommitted changes here, new files included",
  input: z.object({ paths }),
  output: change,
  access: ANYONE,
  readOnly: true,
  run: ({ paths = [] }, context) => describeUncommitted(paths, context, false),
  text: renderChange,
});

export const rawChanges = defineAction({
  name: "raw-changes",
  summary: "The uncommitted changes exactly, secrets included",
  input: z.object({ paths }),
  output: change,
  access: LOCAL_ONLY,
  readOnly: true,
  unredacted: true,
  run: ({ paths = [] }, context) => describeUncommitted(paths, context, true),
  text: renderChange,
});
