import { hash, randomBytes } from "node:crypto";
import type { Configuration } from "../../config/load.js";
import type { TaskCreated, TaskEvent } from "../../core/events.js";
import { defaultMode } from "../../core/mode.js";
import { type Task, titleOf } from "../../core/task.js";
import type { Repository, Workspace } from "../../core/workspace.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { schedulingOf } from "../../engine/configuration.js";
import { defaultAgent } from "../../engine/run/routing.js";
import { IMPORTED_UP_TO } from "../../engine/storage.js";
import { plain } from "../../text/format.js";
import { IMPORTED } from "../repos/storage.js";
import { reviseSpec } from "../specs/flow.js";
import { conversationEvents, saveConversation } from "./conversation.js";
import type { OldRun, OldTask } from "./old-task.js";
import type { Report } from "./source-folder.js";

export interface Destination {
  configuration: Configuration;
  repository: Repository | undefined;
}

export interface AddedTask {
  id: number;
  kind: OldTask["kind"];
  source: string;
}

/** Both tools worked in the person's own folder, so that is where their changes are, and where the work goes on. */
function creation(
  { app, configFile }: ActionContext,
  { configuration, repository }: Destination,
  old: OldTask,
): TaskCreated {
  const { root: repo, settings } = configuration;
  const key = `imported-${randomBytes(4).toString("hex")}`;
  const workspace: Workspace = repository
    ? { kind: "in-place", path: repo, repository, key }
    : { kind: "folder", path: repo };
  const chat = old.kind === "chat" || undefined;
  const title = titleOf(plain(app.secrets.redact(old.title?.trim() || old.request)));
  return {
    type: "task.created",
    origin: {
      kind: chat ? "chat" : "change",
      chat,
      title,
      request: old.request,
      repo,
      workspace,
      checks: [],
      attachments: [],
      configFile,
    },
    choices: { agent: defaultAgent(configuration), mode: defaultMode(settings.mode, true) },
    scheduling: schedulingOf(configuration),
  };
}

function runEvents({ agent, model, brief, result, failure }: OldRun, run: number, said?: TaskEvent[]): TaskEvent[] {
  const events: (TaskEvent | "" | undefined)[] = [
    { type: "run.started", run, role: "work", agent, guard: "none", routing: "it was imported", model: model ?? null },
    { type: "run.briefed", run, continuity: "fresh", briefed: { inputs: 0, context: "imported" }, brief: brief ?? "" },
    ...(said ?? [result && ({ type: "trace.message", run, text: result } as const)]),
    result && { type: "run.reported", run, result },
    { type: "run.ended", run, failure: failure ?? null },
  ];
  return events.filter((event) => typeof event === "object");
}

/** Events carry the time at which they are recorded, and a run's files are otherwise git's word. */
function originalFacts(task: Task, { createdAt = task.createdAt, runs = [] }: OldTask): Partial<Task> {
  const restored = task.runs.map((run, at) => {
    const { startedAt = createdAt, endedAt = startedAt, changedFiles = [] } = runs[at] as OldRun;
    return { ...run, startedAt, endedAt, changedFiles };
  });
  return { createdAt, runs: restored };
}

/** How it stands. No approval is carried over, so a plan waits for one even if it had one. */
function standing(
  task: Task,
  { plan, question, failure, isClosed, source }: OldTask,
  newRequestId: () => string,
): TaskEvent[] {
  const revision = plan === undefined ? undefined : { text: plan, author: source };
  if (isClosed) {
    const spec: TaskEvent[] = revision ? [{ type: "spec.revised", revision: { ...revision, number: 1 } }] : [];
    return [...spec, { type: "task.ended", ending: { how: "closed" } }];
  }
  if (revision) return reviseSpec(task, revision, newRequestId());
  if (question === undefined) return failure ? [{ type: "task.failed", failure }] : [];
  const request = { id: newRequestId(), run: task.runs.length, summary: question };
  return [
    { type: "request.opened", request: { ...request, kind: "decision", question: { text: question, options: [] } } },
  ];
}

function addTask(context: ActionContext, destination: Destination, old: OldTask): number {
  const { app, actor } = context;
  const { log, tasks } = app.store;
  const { conversation, runs = [], notes = [] } = old;
  const { id } = tasks.create(() => creation(context, destination, old), actor);
  const said = conversation && conversationEvents(conversation);
  tasks.append(id, actor, [
    ...runs.flatMap((run, at) => runEvents(run, at + 1, said)),
    ...notes.map((text): TaskEvent => ({ type: "note.added", text })),
  ]);
  // Its old messages would otherwise reach the next agent as things still to do.
  const inputs = conversation && { inputs: [saveConversation(app, id, conversation)] };
  tasks.update(id, actor, (task) => [
    { type: "task.restored", state: { ...originalFacts(task, old), ...inputs } },
    ...standing(task, old, () => tasks.newRequestId()),
  ]);
  app.store.collection(IMPORTED_UP_TO).set(id, log.lastSeq());
  return id;
}

/** Adds those that are not here yet, all or none. */
export function addTasks(
  context: ActionContext,
  destination: Destination,
  all: OldTask[],
  report: Report,
): AddedTask[] {
  const { store } = context.app;
  const { root } = destination.configuration;
  return store.db.write(() => {
    const marks = new Set(store.collection(IMPORTED).get(root));
    const added = all.flatMap((old): AddedTask[] => {
      const { source, formerSource = source, kind, request } = old;
      // The tools use some file names again for other work, as with the autosave and the current plan.
      const identity = `${source} ${hash("sha256", request)}`;
      const version = `${identity} ${hash("sha256", JSON.stringify(old))}`;
      if (marks.has(version) || marks.has(formerSource)) return [];
      if (marks.has(identity)) {
        report.skipped.push(`${source}: what has changed since it was imported.`);
        return [];
      }
      marks.add(identity).add(version);
      report.imported.push(source);
      return [{ id: addTask(context, destination, old), kind, source }];
    });
    store.collection(IMPORTED).set(root, [...marks]);
    return added;
  });
}
