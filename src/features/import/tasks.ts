import { hash, randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Configuration } from "../../config/load.js";
import type { TaskCreated, TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { defaultMode } from "../../core/mode.js";
import { type Input, stateOf, type Task, titleOf } from "../../core/task.js";
import type { Repository, Workspace } from "../../core/workspace.js";
import type { ActionContext } from "../../engine/actions/action.js";
import type { App } from "../../engine/app.js";
import { schedulingOf } from "../../engine/configuration.js";
import { defaultAgent } from "../../engine/run/routing.js";
import { IMPORTED_UP_TO } from "../../engine/storage.js";
import { taskFolder } from "../../system/paths.js";
import { plain } from "../../text/format.js";
import { IMPORTED } from "../repos/storage.js";
import { reviseSpec } from "../specs/flow.js";
import type { AddedTask } from "./report.js";
import type { Report } from "./source-folder.js";

export interface OldMessage {
  /** `tool` is a call or its output. */
  role: "user" | "assistant" | "tool";
  text: string;
}

export interface OldRun {
  agent: string;
  model?: string;
  startedAt?: number;
  endedAt?: number;
  brief?: string;
  result?: string;
  failure?: Failure;
  changedFiles?: string[];
}

/** A session, plan or task of another tool, in terms that belong to neither tool. */
export interface OldTask {
  /** The file or folder that it came from, as in .nex/sessions/login.json. */
  source: string;
  /** The name under which the first release of Baton recorded its import, if that is another. */
  formerSource?: string;
  kind: "chat" | "plan" | "task";
  title?: string;
  request: string;
  createdAt?: number;
  conversation?: OldMessage[];
  plan?: string;
  notes?: string[];
  runs?: OldRun[];
  /** A question that is still unanswered. */
  question?: string;
  failure?: Failure;
  isClosed?: boolean;
}

interface ImportContext extends ActionContext {
  configuration: Configuration;
  repository: Repository | undefined;
}

/** This much is stored with the task, which every list reads. The rest is in a file that the agent can open. */
const BRIEF_CHARS = 12_000;
const MESSAGE_CHARS = 4000;
const SPEAKERS = { user: "The person", assistant: "The assistant", tool: "A tool call or its output" };

const quote = ({ role, text }: OldMessage): string => `${SPEAKERS[role]}:\n${text}`;

/** What the task's log shows. The first message is the task's request, which it shows already. */
function conversationEvents(conversation: OldMessage[]): TaskEvent[] {
  const first = conversation.find(({ role }) => role === "user");
  return conversation
    .filter((it) => it !== first && it.role !== "tool")
    .map(({ role, text }) =>
      role === "user" ? { type: "message.sent", text } : { type: "trace.message", run: 1, text },
    );
}

function latestWords(conversation: OldMessage[]): string {
  const kept: string[] = [];
  let room = BRIEF_CHARS;
  for (const message of conversation.filter(({ role }) => role !== "tool").toReversed()) {
    const letters = [...quote(message)];
    const text = letters.length > MESSAGE_CHARS ? `${letters.slice(0, MESSAGE_CHARS).join("")} […]` : letters.join("");
    room -= text.length;
    if (room < 0) break;
    kept.unshift(text);
  }
  return kept.join("\n\n");
}

/** Saves the whole conversation among the task's files, and returns what its next agent is told of it. */
function saveConversation({ home, secrets }: App, task: number, original: OldMessage[]): Input {
  const conversation = secrets.redact(original);
  const folder = taskFolder(home, task);
  const file = join(folder, "imported-conversation.md");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(file, `${conversation.map(quote).join("\n\n")}\n`);
  const introduction = `This conversation began in another tool, where the requests quoted here were already dealt with. Its latest part follows, and all of it, with the tool calls, is in ${file}`;
  return { type: "fact", text: `${introduction}\n<conversation>\n${latestWords(conversation)}\n</conversation>` };
}

/** Both tools worked in the person's own folder, so that is where their changes are, and where the work goes on. */
function creation({ app, configFile, configuration, repository }: ImportContext, old: OldTask): TaskCreated {
  const { root: repo, settings } = configuration;
  const key = `imported-${randomBytes(4).toString("hex")}`;
  const workspace: Workspace = repository
    ? { kind: "in-place", path: repo, repository, key }
    : { kind: "folder", path: repo };
  const chat = old.kind === "chat" || undefined;
  const kind = chat ? "chat" : "change";
  const title = titleOf(plain(app.secrets.redact(old.title?.trim() || old.request)));
  return {
    type: "task.created",
    origin: { kind, chat, title, request: old.request, repo, workspace, checks: [], attachments: [], configFile },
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

function addTask(context: ImportContext, old: OldTask): number {
  const { app, actor } = context;
  const { log, tasks } = app.store;
  const { conversation, runs = [], notes = [] } = old;
  const { id } = tasks.create(() => creation(context, old), actor);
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
export function addTasks(context: ImportContext, all: OldTask[], report: Report): AddedTask[] {
  const { store } = context.app;
  const { root } = context.configuration;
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
      const task = store.tasks.get(addTask(context, old));
      return [{ id: task.id, kind, source, title: task.title, state: stateOf(task) }];
    });
    store.collection(IMPORTED).set(root, [...marks]);
    return added;
  });
}
