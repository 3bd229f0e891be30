import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { defaultMode, isStricter } from "../../core/mode.js";
import { type Run, stateOf, type Task } from "../../core/task.js";
import type { Repository } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { configurationFor, schedulingOf } from "../../engine/configuration.js";
import { defaultAgent } from "../../engine/run/routing.js";
import { IMPORTED_UP_TO } from "../../engine/storage.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import type { Collection, Transfer } from "../../store/collections.js";
import { realFolder } from "../../system/paths.js";
import { planWorktree } from "../../workspace/branches.js";
import { makeBundle, unpackBundle } from "../../workspace/bundle.js";
import { git } from "../../workspace/git.js";
import { IMPORTED } from "../repos/storage.js";
import { checksIn } from "../specs/document.js";
import { approvedRevision } from "../specs/flow.js";
import { ARCHIVE_VERSION, type Archive, archivedTask } from "./format.js";

type Archived = Archive["tasks"][number];
type RestoredWork = Pick<Task, "workspace" | "checkpoint">;

const CUT_OFF: Failure = { kind: "interrupted", message: "It was exported before it had finished." };

function unlandedWork({ workspace, checkpoint, ending }: Task): Archived["work"] {
  if (workspace.kind !== "worktree" || !checkpoint || ending?.how === "accepted") return null;
  return { target: workspace.target, base: workspace.base, commit: checkpoint.commit };
}

/** The repository's value in each collection that travels, by topic. */
function exportData({ store, secrets }: App, repo: string): Record<string, unknown> {
  const values = store.collections
    .filter(({ transfer }) => transfer)
    .map((definition) => [definition.topic, store.collection(definition).get(repo)]);
  return secrets.redact(Object.fromEntries(values.filter(([, value]) => value !== undefined)));
}

export async function exportTasks(app: App, repository: Repository): Promise<Archive> {
  const { store, secrets } = app;
  const tasks = store.tasks.inRepository(repository.root);
  const archived = tasks.map((task) => {
    const messages = [...store.log.read(task.id)].filter((event) => event.type === "trace.message");
    const failure = ["ready", "in_review", "done", "failed"].includes(stateOf(task)) ? task.failure : CUT_OFF;
    const runs = task.runs.map((run) => (run.outcome ? run : { ...run, failure: CUT_OFF }));
    return secrets.redact(archivedTask.parse({ ...task, runs, failure, messages, work: unlandedWork(task) }));
  });
  const refs = tasks.flatMap((task) => (unlandedWork(task) && task.checkpoint?.ref) || []);
  const bases = archived.flatMap(({ work }) => work?.base ?? []);
  const bundle = refs.length > 0 ? await makeBundle(repository, refs, bases) : undefined;
  return {
    format: "baton-export",
    version: ARCHIVE_VERSION,
    tasks: archived,
    bundle: bundle?.toString("base64") ?? null,
    data: exportData(app, repository.root),
  };
}

async function restoreWork({ home }: App, repository: Repository, { work, title }: Archived): Promise<RestoredWork> {
  const key = `imported-${Math.random().toString(16).slice(2, 10)}`;
  if (!work) return { workspace: { kind: "in-place", path: repository.root, repository, key }, checkpoint: null };
  const [{ base, commit, target }, ref] = [work, `refs/baton/${key}/imported`];
  const tree = await git(repository, ["rev-parse", "--verify", `${commit}^{tree}`]);
  await git(repository, ["update-ref", ref, commit]);
  return {
    workspace: planWorktree({ folder: realFolder(home.worktrees), title, repository, key, base, target }),
    checkpoint: { ref, commit, tree, base },
  };
}

function restoredRun(run: Archived["runs"][number], index: number): Run {
  const outcome = run.failure ? "failed" : "succeeded";
  return {
    ...run,
    number: index + 1,
    outcome,
    endedAt: run.endedAt ?? run.startedAt,
    conversation: null,
    briefed: { inputs: 0, context: "imported" },
    before: null,
    after: null,
  };
}

/** Checks run without passing the gate, so the person is told of all that came with the file. */
function importWarning({ checks, spec, ending }: Archived): string | null {
  const all = [...checks, ...checksIn(approvedRevision(spec)?.text ?? "")];
  return !ending && all.length > 0 ? `It was imported with these checks: ${all.join("; ")}` : null;
}

/** Permissions, open requests and the mode stay behind, so a file cannot grant an agent anything. Returns the new tasks' ids. */
export async function importTasks(
  { app, actor }: CommandContext,
  repository: Repository,
  { tasks: all, bundle }: Archive,
): Promise<number[]> {
  const { db, log, tasks } = app.store;
  const repo = repository.root;
  const markOf = ({ id, createdAt }: Pick<Task, "id" | "createdAt">): string => `task ${id} of ${createdAt}`;
  const marks = app.store.collection(IMPORTED);
  function notYetHere<Item extends Archived>(items: Item[]): Item[] {
    const known = [...(marks.get(repo) ?? []), ...tasks.inRepository(repo).map(markOf)];
    return items.filter((task) => !known.includes(markOf(task)));
  }
  const fresh = notYetHere(all);
  if (bundle && fresh.length > 0) await unpackBundle(repository, Buffer.from(bundle, "base64"));
  const restored: (Archived & RestoredWork)[] = [];
  for (const task of fresh) restored.push({ ...task, ...(await restoreWork(app, repository, task)) });
  const configuration = configurationFor(app, { repo });
  const scheduling = schedulingOf(configuration);

  const { added, ids } = db.write(() => {
    // Another import may have added some while git was working.
    const added = notYetHere(restored);
    marks.set(repo, [...(marks.get(repo) ?? []), ...added.map(markOf)]);
    const ids = added.map((archived) => {
      const { title, request, checks, inputs, spec, runs, failure, ending, messages, workspace, checkpoint } = archived;
      const origin = { kind: "change" as const, title, request, repo, workspace, checks, attachments: [] };
      const [usual, loosest] = [configuration.settings.mode, defaultMode(undefined, !checkpoint)];
      const mode = usual && isStricter(usual, loosest) ? usual : loosest;
      const choices = { agent: defaultAgent(configuration), mode };
      const { id } = tasks.create(() => ({ type: "task.created", origin, choices, scheduling }), actor);
      tasks.append(id, actor, [
        ...messages.map((message): TaskEvent => ({ type: "trace.message", ...message })),
        { type: "task.restored", state: { inputs, spec, failure, ending, checkpoint, runs: runs.map(restoredRun) } },
        { type: "task.warned", topic: "imported", text: importWarning(archived) },
        ...(ending && checkpoint ? [{ type: "workspace.removed" as const }] : []),
      ]);
      app.store.collection(IMPORTED_UP_TO).set(id, log.lastSeq());
      return id;
    });
    return { added, ids };
  });
  for (const { checkpoint } of restored.filter((task) => !added.includes(task)))
    if (checkpoint) await git(repository, ["update-ref", "-d", checkpoint.ref]);
  return ids;
}

/** Validates now. The function that it returns merges the data in, and gives a notice for each collection that changed. */
export async function prepareDataImport(
  { store }: App,
  repo: string,
  data: Record<string, unknown>,
): Promise<() => string[]> {
  const imports: { rows: Collection<unknown>; transfer: Transfer<unknown>; value: unknown }[] = [];
  for (const definition of store.collections) {
    const { topic, transfer } = definition;
    if (!transfer || data[topic] === undefined) continue;
    const parsed = z.safeParse(await transfer.loadSchema(), data[topic]);
    if (!parsed.success) throw new UsageError(`The file's data.${topic} is not valid, so nothing was imported.`);
    imports.push({ rows: store.collection(definition), transfer, value: parsed.data });
  }
  return () =>
    imports.flatMap(({ rows, transfer, value }) => {
      const own = rows.get(repo);
      const merged = transfer.merge(own, value);
      if (isDeepStrictEqual(merged, own)) return [];
      rows.set(repo, merged);
      return transfer.notice;
    });
}
