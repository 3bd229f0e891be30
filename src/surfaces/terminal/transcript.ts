import { withoutDecision } from "../../core/answer.js";
import { splitCommitMessage } from "../../core/commit-message.js";
import { CHECKLIST_TITLE, type ChecklistItem } from "../../core/conversation.js";
import { CHECKLIST_MARKS, dollars, duration, plural } from "../../core/format.js";
import type { ToolCall } from "../../core/operation.js";
import type { TaskView } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { type Cursor, cursorBack, findTaskView, readUpdates, type Update } from "../../engine/actions/live.js";
import {
  COMMAND_PURPOSES,
  entryOf,
  StreamedText,
  type Topic,
  type TranscriptEntry,
} from "../../presenters/transcript.js";
import { indent, oneLine, type Paint } from "../../text/format.js";
import { renderEntry } from "../text/log.js";
import { type Block, bubble, markdownBlock, outputTail, personBlock, textBlock, toolBlock } from "./blocks.js";
import { clip } from "./screen.js";

const REPLAYED_EVENTS = 400;
const DRAFT_CHARS = 6000;
const LIVE_OUTPUT_LINES = 5;
export const PARTICIPANT_COLOURS = ["magenta", "cyan"] as const;
const STREAM_CHARS = 6000;
/** The screens say these in their own way. */
const HIDDEN_TOPICS: Topic[] = ["detail", "request", "control", "failure"];
const PROSE: TranscriptEntry["kind"][] = ["request", "said", "message"];

type Entry<Kind> = Extract<TranscriptEntry, { kind: Kind }>;

/** Reads one task's updates, turns them into blocks to print, and keeps what is still in progress. */
export class Transcript {
  /** The agent's latest message, as it wrote it. */
  lastMessage = "";
  readonly debate: DebateTranscript;
  readonly #cursor: Cursor;
  readonly #running = new Map<string, { call: ToolCall; summary: string }>();
  /** The permission requests, and their calls. */
  readonly #asked = new Set<string>();
  readonly #subagents = new Map<string, { title: string; calls: number; doing: string }>();
  #draft = "";
  #checklist: ChecklistItem[] = [];
  #check: string | undefined;
  #turn = new TurnTotals(Date.now());
  #isAtRest = true;
  #followsProse = false;

  /** A screen that has a diff of its own can do without those of the edits. */
  constructor(
    readonly context: ActionContext,
    readonly taskId: number,
    readonly paint: Paint,
    readonly hidesEdits = false,
  ) {
    this.debate = new DebateTranscript(paint);
    this.#cursor = cursorBack(context, taskId, REPLAYED_EVENTS);
  }

  /** What has happened since the last call, to pass to `take`. Undefined if nothing has. */
  read(): { updates: Update[]; task: TaskView } | undefined {
    const { context, taskId } = this;
    // One snapshot, so that the task's state matches the last of its events.
    return context.app.store.db.read(() => {
      const updates = [...readUpdates(context, taskId, this.#cursor)];
      const task = updates.length > 0 ? findTaskView(context, taskId) : undefined;
      return task && { updates, task };
    });
  }

  take(update: Update, task: TaskView): Block[] {
    this.#track(update);
    const spoken = task.debate && this.debate.take(update, task);
    if (spoken) return spoken;
    // The call's own line follows, and says how it went.
    if (update.type === "request.answered" && update.actor.kind === "local" && this.#asked.has(update.id)) return [];
    // While it runs it is the activity, and then it has a verdict.
    if (update.type === "trace.command" && update.purpose === "check") return [];
    const entry = entryOf(update);
    const blocks = entry ? this.#blocksFor(entry, task) : [];
    if (!entry || blocks.length === 0) return [];
    const isProse = PROSE.includes(entry.kind);
    const needsGap = this.#followsProse && !isProse;
    this.#followsProse = isProse;
    return needsGap ? [textBlock(""), ...blocks] : blocks;
  }

  /** The message that the agent is still writing. */
  draftLines(width: number): string[] {
    return this.#draft ? markdownBlock(this.#draft, this.paint)(width) : [];
  }

  /** What is going on now: the checklist, each sub-agent, and the end of what each running command has printed. */
  progress(width: number, outputs: Record<string, string>): string[] {
    const { paint } = this;
    const steps = this.#checklist.map(({ status, title }) =>
      paint(status === "in_progress" ? "bold" : "dim", `  ${CHECKLIST_MARKS[status]} ${oneLine(title, width)}`),
    );
    const subagents = [...this.#subagents.values()].map(({ title, calls, doing }) =>
      paint(
        "dim",
        `  ↳ ${oneLine(title, Math.floor(width / 3))} · ${plural(calls, "tool")} · ${oneLine(doing, width)}`,
      ),
    );
    const printing = [...this.#running].flatMap(([id, { summary }]) =>
      outputs[id]
        ? [`  … ${oneLine(summary, width)}`, ...outputTail(outputs[id], LIVE_OUTPUT_LINES, width, paint)]
        : [],
    );
    return [...printing, ...steps, ...subagents].map((line) => clip(line, width));
  }

  activity(): { doing: string | undefined; figures: string } {
    const doing = this.#check ?? [...this.#running.values()].findLast(({ call }) => !call.subagent)?.summary;
    return { doing: doing && oneLine(doing, 200), figures: this.#turn.soFar(Date.now()) };
  }

  /** Once for each stretch of work. */
  closingSummary({ updatedAt }: TaskView): { text: string; changedFiles: boolean } | undefined {
    if (this.#isAtRest) return undefined;
    this.#isAtRest = true;
    return { text: this.#turn.atEnd(Date.parse(updatedAt)), changedFiles: this.#turn.files.size > 0 };
  }

  #track(update: Update): void {
    if (update.type === "step.queued" && (this.#isAtRest || update.actor.kind !== "baton")) {
      this.#turn = new TurnTotals(update.at);
      this.#isAtRest = false;
      if (this.#checklist.every(({ status }) => status === "done")) this.#checklist = [];
    }
    this.#turn.add(update, this.#running.size > 0);
    if (update.type === "request.opened" && update.request.kind === "permission")
      this.#asked.add(update.request.id).add(update.request.call.id);
    if (update.type === "trace.command") this.#check = `${COMMAND_PURPOSES[update.purpose]}: ${update.command}`;
    else if (update.type !== "trace.notice") this.#check = undefined;
    if (update.type !== "run.ended") return;
    this.#draft = "";
    this.#running.clear();
    this.#subagents.clear();
  }

  #blocksFor(entry: TranscriptEntry, task: TaskView): Block[] {
    const { paint } = this;
    switch (entry.kind) {
      case "run":
        return [];
      case "draft":
        this.#draft = (this.#draft + entry.text).slice(-DRAFT_CHARS);
        return [];
      case "request":
      case "said":
        return [personBlock(entry.text, paint)];
      case "message":
        return entry.subagent ? [] : this.#say(entry.text, task);
      case "tool":
        this.#start(entry);
        return [];
      case "result":
        return this.#finish(entry);
      case "checklist":
        this.#checklist = entry.items;
        return [];
      default:
        return entry.kind === "line" && HIDDEN_TOPICS.includes(entry.topic)
          ? []
          : [textBlock(indent(renderEntry(entry, paint)))];
    }
  }

  #say(message: string, task: TaskView): Block[] {
    [this.#draft, this.lastMessage] = ["", message];
    const text = withoutDecision(task.inPlace ? message : splitCommitMessage(message).result);
    return text && !task.debate ? [markdownBlock(text, this.paint)] : [];
  }

  #start({ call, summary }: Entry<"tool">): void {
    this.#running.set(call.id, { call, summary });
    if (!call.subagent) return;
    const calls = (this.#subagents.get(call.subagent)?.calls ?? 0) + 1;
    this.#subagents.set(call.subagent, { title: call.subagentTitle ?? call.subagent, calls, doing: summary });
  }

  #finish({ id, ...result }: Entry<"result">): Block[] {
    const { call, summary = "" } = this.#running.get(id) ?? {};
    this.#running.delete(id);
    if (!call || (call.title === CHECKLIST_TITLE && result.ok)) return [];
    if (this.#running.size === 0 && !call.subagent) this.#subagents.clear();
    const hidesDiff = this.hidesEdits || this.#asked.has(id);
    const block = toolBlock({ ...result, summary, operations: call.operations, hidesDiff }, this.paint);
    // What a sub-agent changes is always shown. The rest of its work is there when expanded.
    const isFolded = call.subagent && !call.operations.some(({ type }) => type === "write");
    return [isFolded ? (width, isExpanded) => (isExpanded ? block(width, true) : []) : block];
  }
}

/** What the agent has done since the person last set it going. */
class TurnTotals {
  #steps = 0;
  #tools = 0;
  #tokens = 0;
  #costUsd: number | null = null;
  readonly files = new Set<string>();

  constructor(readonly startedAt: number) {}

  add(update: Update, hasRunningCall: boolean): void {
    if (update.type === "trace.tool") this.#tools++;
    // A step is one reply of the model: a batch of calls, or its last words.
    if ((update.type === "trace.tool" && !hasRunningCall) || update.type === "run.reported") this.#steps++;
    if (update.type === "run.changed") for (const file of update.changedFiles) this.files.add(file);
    if (update.type !== "run.usage") return;
    this.#tokens += update.usage.inputTokens + update.usage.outputTokens;
    if (update.usage.costUsd !== null) this.#costUsd = (this.#costUsd ?? 0) + update.usage.costUsd;
  }

  soFar(now: number): string {
    const parts = [
      clock(now - this.startedAt),
      this.#steps > 0 && `step ${this.#steps}`,
      this.#tokens > 0 && `${this.#tokens} tokens`,
    ];
    return parts.filter(Boolean).join(" · ");
  }

  atEnd(endedAt: number): string {
    const counts = [plural(this.#steps, "step"), plural(this.#tools, "tool"), plural(this.files.size, "file")];
    return [...counts, clock(endedAt - this.startedAt), dollars(this.#costUsd)].join(" · ");
  }
}

/** It keeps the seconds, so that it is seen to move. */
function clock(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 || seconds >= 3600 ? duration(ms) : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** The part of a transcript that only a debate has. */
class DebateTranscript {
  /** By seat, all that each side has streamed. */
  readonly streams = ["", ""];
  readonly #streamed = new StreamedText();
  readonly #printedQuestions = new Set<number>();

  constructor(readonly paint: Paint) {}

  /** Undefined for an update that is shown as in any other task. */
  take(update: Update, task: TaskView): Block[] | undefined {
    const seat = "run" in update ? task.runs[(update.run ?? 0) - 1]?.seat : undefined;
    if (typeof seat === "number") this.streams[seat] = (this.streams[seat] + this.#raw(update)).slice(-STREAM_CHARS);
    if (update.type === "run.reported") return [this.speech(task, update.run, update.result)];
    // A question is printed when its turn comes, below the answers to the one before.
    if (update.type === "debate.asked") return [];
    const number = update.type === "run.started" ? update.place?.question : undefined;
    if (number === undefined || this.#printedQuestions.has(number)) return undefined;
    this.#printedQuestions.add(number);
    return [personBlock(task.debate?.questions[number]?.text ?? "", this.paint)];
  }

  speech({ runs, debate }: TaskView, run: number, text: string): Block {
    const { role, seat } = runs[run - 1] ?? {};
    if (role === "recap") return bubble("Recap", text, "yellow", this.paint);
    const spoken = debate?.questions.find(({ turns }) => turns.some((it) => it.run === run));
    // Its words arrive a moment before its turn is counted.
    const round = spoken?.turns.find((it) => it.run === run)?.round ?? debate?.next?.round;
    const rounds = (spoken ?? debate?.questions[debate.next?.question ?? 0])?.rounds;
    const title = `${debate?.agents[seat ?? 0]} · round ${round} of ${rounds}`;
    return bubble(title, text, PARTICIPANT_COLOURS[seat ?? 0] ?? "cyan", this.paint);
  }

  #raw(update: Update): string {
    if (update.type === "draft") return this.#streamed.add(update.text);
    if (update.type === "trace.message") return `${this.#streamed.finish(update.text) ?? update.text}\n\n`;
    return update.type === "trace.tool" ? `[${update.summary}]\n` : "";
  }
}
