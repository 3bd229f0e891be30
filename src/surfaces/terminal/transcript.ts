import { visibleWidth } from "@earendil-works/pi-tui";
import type { ChecklistItem } from "../../core/conversation.js";
import { CHECKLIST_MARKS, dollars, duration, plural } from "../../core/format.js";
import type { ToolCall } from "../../core/operation.js";
import type { TaskView } from "../../core/view.js";
import type { Update } from "../../engine/actions/follow.js";
import { entryOf, StreamedText, type Topic, type TranscriptEntry } from "../../presenters/transcript.js";
import { renderNumberedDiff } from "../../text/diff.js";
import { indent, lastLines, oneLine, type Paint, plain } from "../../text/format.js";
import { renderEntry } from "../text/log.js";
import { markdownLines } from "./markdown.js";
import { clip, wrap } from "./screen.js";

/** Something printed, which can be laid out again at another width. */
export type Block = (width: number) => string[];

export const textBlock =
  (text: string): Block =>
  (width) =>
    wrap(text, width);

export const PARTICIPANT_COLOURS = ["magenta", "cyan"] as const;
const EDIT_LINES = 24;
const DRAFT_CHARS = 6000;
/** The chat says these in its own way. */
const HIDDEN_TOPICS: Topic[] = ["detail", "request", "control", "failure"];

export function bubble(title: string, text: string, colour: Parameters<Paint>[0], paint: Paint): Block {
  return (width) => {
    const heading = clip(` ${plain(title)} `, width - 4);
    const side = paint(colour, "│");
    return [
      "",
      paint(colour, `╭─${heading}${"─".repeat(Math.max(0, width - 3 - visibleWidth(heading)))}╮`),
      ...markdownLines(text, width - 4, paint).map((line) => `${side} ${clip(line, width - 4, true)} ${side}`),
      paint(colour, `╰${"─".repeat(width - 2)}╯`),
    ];
  };
}

/** Turns one task's updates into blocks to print, and keeps what is still in progress. */
export class Transcript {
  draft = "";
  checklist: ChecklistItem[] = [];
  /** By seat, all that each side of a debate has streamed. */
  readonly streams = ["", ""];
  readonly #running = new Map<string, { call: ToolCall; summary: string }>();
  readonly #asked = new Set<string>();
  readonly #subagents = new Map<string, string>();
  #turn = {
    startedAt: performance.now(),
    steps: 0,
    tools: 0,
    tokens: 0,
    costUsd: null as number | null,
    files: new Set<string>(),
  };
  #isAtRest = true;
  readonly #streamed = new StreamedText();

  constructor(readonly paint: Paint) {}

  take(update: Update, task: TaskView): Block[] {
    const { paint } = this;
    this.#tally(update, task);
    const fromPerson = (text: string): Block[] => [
      (width) => [
        "",
        ...wrap(plain(text), width - 2).map(
          (line, index) => `${paint("cyan", index === 0 ? "❯" : " ")} ${paint("bold", line)}`,
        ),
      ],
    ];
    if (update.type === "run.reported" && task.debate) return [this.speech(task, update.run, update.result)];
    if (update.type === "request.opened" && update.request.kind === "permission")
      this.#asked.add(update.request.call.id);
    if (update.type === "run.ended") {
      this.draft = "";
      this.#running.clear();
      this.#subagents.clear();
    }
    const entry = entryOf(update);
    if (!entry) return [];
    switch (entry.kind) {
      case "run":
        return [];
      case "draft":
        this.draft = (this.draft + entry.text).slice(-DRAFT_CHARS);
        return [];
      case "request":
        return task.debate && update.type === "task.created" ? [] : fromPerson(entry.text);
      case "said":
        return fromPerson(entry.text);
      case "message":
        if (entry.subagent) this.#subagents.delete(entry.subagent);
        else this.draft = "";
        return entry.subagent || task.debate ? [] : [(width) => ["", ...markdownLines(entry.text, width, paint)]];
      case "tool":
        this.#running.set(entry.call.id, entry);
        if (entry.call.subagent) this.#subagents.set(entry.call.subagent, entry.summary);
        return [];
      case "result":
        return this.#finish(entry);
      case "checklist":
        this.checklist = entry.items;
        return [];
      default:
        return entry.kind === "line" && HIDDEN_TOPICS.includes(entry.topic)
          ? []
          : [textBlock(indent(renderEntry(entry, paint)))];
    }
  }

  speech({ runs, debate }: TaskView, run: number, text: string): Block {
    const { role, seat = 0 } = runs[run - 1] ?? {};
    return role === "recap"
      ? bubble("Recap", text, "yellow", this.paint)
      : bubble(debate?.agents[seat ?? 0] ?? "", text, PARTICIPANT_COLOURS[seat ?? 0] ?? "cyan", this.paint);
  }

  /** What is going on now: the checklist, and a line for each sub-agent. */
  progress(width: number): string[] {
    const { paint } = this;
    return [
      ...this.checklist.map(({ status, title }) =>
        paint(status === "in_progress" ? "bold" : "dim", `  ${CHECKLIST_MARKS[status]} ${oneLine(title, width)}`),
      ),
      ...[...this.#subagents].map(([name, summary]) => paint("dim", `  ↳ ${oneLine(`${name}: ${summary}`, width)}`)),
    ].map((line) => clip(line, width));
  }

  activity(): { doing: string | undefined; figures: string } {
    const doing = [...this.#running.values()].findLast(({ call }) => !call.subagent)?.summary;
    return {
      doing: doing && oneLine(doing, 200),
      figures: `${duration(performance.now() - this.#turn.startedAt)} · ${this.#turn.tokens} tokens`,
    };
  }

  /** Once for each stretch of work. */
  closingSummary({ updatedAt }: TaskView): { text: string; changedFiles: boolean } | undefined {
    if (this.#isAtRest) return undefined;
    this.#isAtRest = true;
    const { steps, tools, files, startedAt, costUsd } = this.#turn;
    const parts = [
      plural(steps, "step"),
      plural(tools, "tool"),
      plural(files.size, "file"),
      duration(Date.parse(updatedAt) - startedAt),
      dollars(costUsd),
    ];
    return { text: parts.join(" · "), changedFiles: files.size > 0 };
  }

  #tally(update: Update, task: TaskView): void {
    if (update.type === "step.queued" && (this.#isAtRest || update.actor.kind !== "baton")) {
      this.#turn = { startedAt: update.at, steps: 0, tools: 0, tokens: 0, costUsd: null, files: new Set() };
      this.#isAtRest = false;
    }
    const turn = this.#turn;
    if (update.type === "trace.tool") turn.tools++;
    // A step is one reply of the model: a batch of calls, or its last words.
    if ((update.type === "trace.tool" && this.#running.size === 0) || update.type === "run.reported") turn.steps++;
    if (update.type === "run.changed") for (const file of update.changedFiles) turn.files.add(file);
    if (update.type === "run.usage") {
      turn.tokens += update.usage.inputTokens + update.usage.outputTokens;
      if (update.usage.costUsd !== null) turn.costUsd = (turn.costUsd ?? 0) + update.usage.costUsd;
    }
    const seat = "run" in update ? task.runs[(update.run ?? 0) - 1]?.seat : undefined;
    if (task.debate && typeof seat === "number")
      this.streams[seat] = (this.streams[seat] + this.#raw(update)).slice(-DRAFT_CHARS);
  }

  #raw(update: Update): string {
    if (update.type === "draft") return this.#streamed.add(update.text);
    if (update.type === "trace.message") return `${this.#streamed.finish(update.text) ?? update.text}\n\n`;
    return update.type === "trace.tool" ? `[${update.summary}]\n` : "";
  }

  #finish({ id, ok, output }: Extract<TranscriptEntry, { kind: "result" }>): Block[] {
    const { paint } = this;
    const { call, summary } = this.#running.get(id) ?? {};
    this.#running.delete(id);
    if (!call || call.subagent) return [];
    const line: Block = (width) => [
      clip(`  ${ok ? paint("green", "✓") : paint("red", "✗")} ${paint("dim", oneLine(summary ?? "", width))}`, width),
    ];
    if (!ok) return [line, textBlock(paint("dim", indent(lastLines(output, 3).slice(-400), "    ")))];
    const diffs = this.#asked.has(id)
      ? []
      : call.operations.flatMap((it) => (it.type === "write" && it.diff ? it.diff : []));
    return [line, ...diffs.map((diff) => textBlock(renderNumberedDiff(diff, paint, EDIT_LINES)))];
  }
}
