import { basename, dirname } from "node:path";
import * as z from "zod/mini";
import { AGENT_FACTS } from "../../agents/facts.js";
import { findAgent, knownAgents } from "../../agents/registry.js";
import { manifestSchema } from "../../config/manifests.js";
import { UsageError } from "../../core/errors.js";
import type { Failure, FailureKind } from "../../core/failure.js";
import { configurationFor } from "../../engine/configuration.js";
import type { ProjectFiles } from "./project-files.js";
import { maybe, maybeText, maybeTime, type SourceFolder } from "./source-folder.js";
import type { OldRun, OldTask } from "./tasks.js";

// The .work/ folder of 0x2F.

const FAILURE_KINDS = new Map<string | undefined, FailureKind>([
  ["auth", "auth"],
  ["unavailable", "unavailable"],
  ["cancelled", "stopped"],
]);
const UNFINISHED: Failure = { kind: "interrupted", message: "It was still at work when it was imported." };

const routing = z.looseObject({ default: z.optional(z.string()), prefer: z.optional(z.array(z.string())) });

const status = maybe(
  z.pipe(z.string().check(z.toLowerCase()), z.enum(["working", "needs_you", "ready", "failed", "done"])),
);

const trouble = {
  error: maybeText,
  failure: maybe(z.object({ kind: maybeText })),
  blockedOn: maybe(z.object({ type: maybeText, text: maybeText, tool: maybeText, file: maybeText })),
};

const runRecord = z.object({
  run: z.int(),
  provider: maybeText,
  model: maybeText,
  startedAt: maybeTime,
  completedAt: maybeTime,
  outcome: status,
  ...trouble,
});

const taskRecord = z.object({
  title: z.string(),
  brief: maybeText,
  status,
  createdAt: maybeTime,
  updatedAt: maybeTime,
  execution: maybe(z.object({ provider: maybeText, model: maybeText })),
  runs: maybe(z.array(runRecord)),
  context: maybe(z.object({ notes: maybe(z.array(z.object({ at: maybeTime, text: z.string() }))) })),
  workflow: z.optional(z.unknown()),
  ...trouble,
});

const fileChanged = z.object({ type: z.literal("file.changed"), run: maybe(z.int()), path: z.string() });

type RunRecord = z.output<typeof runRecord>;
type TaskRecord = z.output<typeof taskRecord>;

function failureOf(
  state: TaskRecord["status"],
  { error, failure, blockedOn }: TaskRecord | RunRecord,
): Failure | undefined {
  if (state === "working") return UNFINISHED;
  if (state === "failed")
    return { kind: FAILURE_KINDS.get(failure?.kind) ?? "crashed", message: error ?? "It failed." };
  if (state !== "needs_you" || blockedOn?.type !== "permission") return undefined;
  const subject = [blockedOn.tool, blockedOn.file].filter(Boolean).join(" ") || "a step";
  return { kind: "interrupted", message: `It was waiting for permission for ${subject}. A new run asks again.` };
}

/** A task from before 0x2F recorded runs has had one, which the task itself describes. */
function onlyRunOf(task: TaskRecord): RunRecord {
  const { execution, createdAt, updatedAt, status, error } = task;
  const outcome = status === "done" && error ? "failed" : status;
  const { provider, model } = execution ?? {};
  return { ...task, run: 1, provider, model, startedAt: createdAt, completedAt: updatedAt, outcome };
}

function changesIn(source: SourceFolder, folder: string): z.output<typeof fileChanged>[] {
  const file = `${folder}/events.jsonl`;
  return (source.optionalText(file) ?? "").split("\n").flatMap((line, at) => {
    try {
      return z.safeParse(fileChanged, JSON.parse(line.trim() || "null")).data ?? [];
    } catch {
      source.skip(`${file}:${at + 1}`, "this line is not JSON.");
      return [];
    }
  });
}

function runsOf(source: SourceFolder, folder: string, task: TaskRecord): OldRun[] {
  const records = task.runs?.length ? task.runs : [onlyRunOf(task)];
  const changes = changesIn(source, folder);
  const [firstBrief, latestResult] = ["prompt.md", "result.md"].map((name) => source.optionalText(`${folder}/${name}`));
  const runs = records.map((record, at): OldRun => {
    const own = (name: string): string | undefined => source.optionalText(`${folder}/runs/${record.run}/${name}`);
    return {
      agent: record.provider ?? "0x2F",
      model: record.model,
      startedAt: record.startedAt,
      endedAt: record.completedAt,
      brief: own("prompt.md") ?? (at === 0 ? firstBrief : undefined),
      result: own("result.md"),
      failure: failureOf(record.outcome, record),
      changedFiles: [...new Set(changes.filter(({ run = 1 }) => run === record.run).map(({ path }) => path))],
    };
  });
  // The task's result.md repeats the latest run's, unless that run is too old to have a file of its own.
  const owner = runs.findLast(({ result, failure }) => !result && !failure) ?? runs.findLast(({ result }) => !result);
  if (owner && !runs.some(({ result }) => result === latestResult)) owner.result = latestResult;
  return runs;
}

function readTask(source: SourceFolder, file: string): OldTask {
  const [folder, task] = [dirname(file), source.json(file, taskRecord)];
  const runs = runsOf(source, folder, task);
  const notes = task.context?.notes ?? [];
  const asked = task.status === "needs_you" && task.blockedOn?.type !== "permission";
  // An answer becomes a note, and the task keeps its status until it is run again.
  const answer = source.find(`${folder}/answer.json`);
  const answeredAt = answer && source.attempt(answer, () => source.json(answer, z.object({ at: maybeTime })).at);
  const isAnswered = asked && (answeredAt || 0) > (runs.at(-1)?.startedAt ?? 0);
  const answered: Failure = { kind: "stopped", message: "Its question was answered, and it has not run since." };
  if (task.workflow) source.skip(file, "its workflow. The task and its runs are imported.");
  return {
    source: source.nameOf(folder),
    formerSource: source.nameOf(`${folder}/prompt.md`),
    kind: "task",
    title: task.title,
    request: task.brief?.trim() || task.title,
    createdAt: task.createdAt,
    notes: notes.map(({ text }) => text),
    runs,
    question: asked && !isAnswered ? (task.blockedOn?.text ?? "How should it go on?") : undefined,
    failure: isAnswered ? answered : failureOf(task.status, task),
    isClosed: task.status === "done",
  };
}

/** With no task.json, nothing says how it stands. */
function readBareTask(source: SourceFolder, file: string): OldTask | undefined {
  const folder = dirname(file);
  if (source.find(`${folder}/task.json`)) return undefined;
  const result = source.optionalText(`${folder}/result.md`);
  return {
    source: source.nameOf(folder),
    formerSource: source.nameOf(file),
    kind: "task",
    request: source.text(file).trim() || basename(folder),
    runs: result ? [{ agent: "0x2F", result }] : [],
    isClosed: true,
  };
}

/** Returns the agent's id. */
function copyProvider(source: SourceFolder, project: ProjectFiles, file: string): string {
  const schema = manifestSchema(AGENT_FACTS.names);
  const given = Object.entries(source.json(file, z.record(z.string(), z.unknown())));
  const known = given.filter(([key]) => key in schema.shape);
  const manifest = z.safeParse(schema, { transport: "command", ...Object.fromEntries(known) });
  if (!manifest.success)
    throw new UsageError(`its "${manifest.error.issues[0]?.path.join(".")}" does not fit an agent manifest.`);
  project.add(file, `agents/${basename(file)}`, `${JSON.stringify(manifest.data, null, 2)}\n`);
  for (const [key] of given.filter((it) => !known.includes(it)))
    source.skip(file, `an agent manifest has no "${key}".`);
  return manifest.data.id;
}

function copyRouting(source: SourceFolder, project: ProjectFiles, file: string, providers: string[]): void {
  const { default: usual, prefer, ...others } = source.json(file, routing);
  const agents = knownAgents(configurationFor(project.app, { repo: project.root }));
  // With a default that is no agent here, no new task could start.
  const isKnown = usual && (["auto", ...providers].includes(usual) || findAgent(agents, usual));
  if (usual && !isKnown) source.skip(file, `its default, since there is no agent "${usual}".`);
  for (const key of Object.keys(others)) source.skip(file, `routing has no "${key}".`);
  const kept = { ...(isKnown && { default: usual }), ...(prefer && { prefer }) };
  if (Object.keys(kept).length > 0) project.addSetting(file, ["routing"], kept);
}

export function importWork(source: SourceFolder, project: ProjectFiles): OldTask[] {
  source.each(/^(project|rules|knowledge|decisions)\.md$/i, (file) => project.add(file, file.toLowerCase()));
  const providers = source.each(/^providers\/[^/]+\.json$/i, (file) => copyProvider(source, project, file));
  source.each(/^routing\.json$/i, (file) => copyRouting(source, project, file, providers));
  source.each(/^relay\.json$/i, (file) => source.skip(file, "a pairing cannot be moved. To pair a phone: baton pair"));
  source.ignore(/^(providers\/README\.md|task-sequence\.json|tasks\/[^/]+\/(permission|cancel)\.json)$/i);
  const logs = /^tasks\/[^/]+\/(run\.log|events\.jsonl)$/i;
  if (source.matching(logs).length > 0)
    source.skip("tasks/*/{run.log,events.jsonl}", "each run's steps. Only the names of changed files are imported.");
  source.ignore(logs);
  return [
    ...source.each(/^tasks\/[^/.][^/]*\/task\.json$/i, (file) => readTask(source, file)),
    ...source.each(/^tasks\/[^/.][^/]*\/prompt\.md$/i, (file) => readBareTask(source, file)),
  ];
}
