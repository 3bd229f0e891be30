import type { Attachment } from "../core/agent.js";
import type { ChecklistItem } from "../core/conversation.js";
import { escapeInvisible, plural } from "../core/format.js";
import type { ToolCall } from "../core/operation.js";
import type { Answer } from "../core/task.js";
import type { CheckResult } from "../core/workspace.js";
import type { Update } from "../engine/actions/live.js";
import { describePlace } from "../features/comments/flow.js";

/** What a one-line entry is about, so that a surface can leave out what it shows in another way. */
export type Topic = "notice" | "progress" | "detail" | "request" | "control" | "person" | "failure";

export interface Line {
  kind: "line";
  topic: Topic;
  tone: "muted" | "warning" | "error" | "person";
  text: string;
}

/** One thing that happened in a task, as every surface shows it. */
export type TranscriptEntry =
  | Line
  | { kind: "request" | "said" | "note"; author: string; text: string }
  | { kind: "run" | "draft"; text: string }
  | { kind: "message"; text: string; subagent?: string }
  | { kind: "tool"; run: number; call: ToolCall; summary: string }
  | { kind: "result"; run: number; id: string; ok: boolean; output: string; found?: string }
  | { kind: "checklist"; items: ChecklistItem[] }
  | { kind: "check"; check: CheckResult };

const line = (topic: Topic, tone: Line["tone"], text: string): Line => ({ kind: "line", topic, tone, text });

function describeAnswer(summary: string, answer: Answer): string {
  if (answer.type === "answer") return `answered: ${answer.text}`;
  const subject = escapeInvisible(summary);
  return answer.type === "allow"
    ? `allowed: ${subject}`
    : `rejected: ${subject}${answer.reason ? ` (${answer.reason})` : ""}`;
}

/** Undefined for the events that are only bookkeeping. */
export function entryOf(event: Update): TranscriptEntry | undefined {
  if (event.type === "draft") return { kind: "draft", text: event.text };
  const author = event.actor.name;
  const byPerson = (topic: Topic, text: string): Line => line(topic, "person", `${author} ${text}`);
  switch (event.type) {
    case "task.created":
      // A debate's request comes again as its first question.
      return event.origin.kind === "debate" ? undefined : { kind: "request", author, text: event.origin.request };
    case "debate.asked":
      return { kind: "request", author, text: event.question.text };
    case "message.sent":
      return { kind: "said", author, text: event.shown ?? event.text };
    case "task.attached":
      return byPerson("person", `attached ${escapeInvisible(event.attachments.map(({ name }) => name).join(", "))}`);
    case "note.added":
      return { kind: "note", author, text: event.text };
    case "run.started":
      return { kind: "run", text: `Run ${event.run} · ${event.agent} · ${event.role}` };
    case "trace.message":
      return { kind: "message", text: event.text, subagent: event.subagent };
    case "trace.tool":
      return { kind: "tool", run: event.run, call: event.call, summary: event.summary };
    case "trace.result":
      return { kind: "result", run: event.run, id: event.id, ok: event.ok, output: event.output, found: event.found };
    case "trace.checklist":
      return { kind: "checklist", items: event.items };
    case "run.checked":
    case "trace.checked":
      return { kind: "check", check: event.check };
    case "run.placed":
      return line("progress", "muted", `Run ${event.run} goes to the node ${event.node}`);
    case "trace.command":
      return line("progress", "muted", `${COMMAND_PURPOSES[event.purpose]}: ${event.command}`);
    case "trace.verdict":
      return event.decision === "deny" ? line("detail", "error", `  Denied: ${event.reason}`) : undefined;
    case "fact.recorded":
      return line("detail", "warning", event.text);
    case "run.changed": {
      const { length } = event.changedFiles;
      return length > 0 ? line("detail", "muted", `Changed ${plural(length, "file")}`) : undefined;
    }
    case "task.failedOver":
      return line("notice", "warning", `${event.failover.reason}.`);
    case "trace.notice":
      return line("notice", "warning", event.text);
    case "grant.ended": {
      if (event.how !== "expired") return undefined;
      const text = `The approval ${event.request} expired unused: ${escapeInvisible(event.summary)}`;
      return line("notice", "warning", text);
    }
    case "pr.opened":
      return line("notice", "muted", `Pull request #${event.pullRequest.number}: ${event.pullRequest.url}`);
    case "pr.pushed":
      return line("notice", "muted", `Pushed ${event.commit.slice(0, 10)}`);
    case "comment.added": {
      const { author, place, text } = event.comment;
      return line("notice", "person", `${author} commented${place ? ` on ${describePlace(place)}` : ""}: ${text}`);
    }
    case "accept.blocked":
      return line("notice", "error", "Accept was blocked, and changed nothing.");
    case "accept.abandoned":
      return line("notice", "error", `Accept did not finish. ${event.reason}`);
    case "run.ended":
      if (!event.failure) return undefined;
      return line("failure", "error", `Run ${event.run} ended (${event.failure.kind}): ${event.failure.message}`);
    case "request.opened":
      return line("request", "warning", `? ${event.request.id}  ${escapeInvisible(event.request.summary)}`);
    case "request.withdrawn":
      return line("request", "muted", `No longer asked: ${escapeInvisible(event.summary)}`);
    case "request.answered":
      return byPerson("person", describeAnswer(event.summary, event.answer));
    case "handoff.changed":
      return event.change.progress ? byPerson("person", `reported: ${event.change.progress}`) : undefined;
    case "task.reopened":
      if (!event.revertedBy) return byPerson("person", "reopened the task");
      return byPerson("person", `reverted the task with ${event.revertedBy.slice(0, 10)}`);
    case "spec.approved":
      return byPerson("control", `approved revision ${event.revision} of the spec`);
    case "workspace.rewound":
      return event.actor.kind === "baton" ? undefined : byPerson("control", "put the files back");
    case "task.configured":
      return event.choices?.mode && byPerson("control", `set the mode to ${event.choices.mode}`);
    case "checks.replaced":
      return byPerson("control", `set the task's checks to: ${escapeInvisible(event.checks.join("; "))}`);
    case "command.ran":
      return byPerson("control", `ran ${escapeInvisible(event.command)} (exit code ${event.exitCode})`);
    case "stop.requested":
      return byPerson("control", "asked to stop");
    case "task.ended":
      return byPerson("control", `${event.ending.how} the task`);
    default:
      return undefined;
  }
}

/** The files that came with an event. */
export function attachmentsOf(event: Update): Attachment[] {
  if (event.type === "task.created") return event.origin.attachments;
  return event.type === "task.attached" ? event.attachments : [];
}

/** For a surface that cannot take back what it has printed: a message is shown as it is written, and only once. */
export class StreamedText {
  #shown = "";

  add(draft: string): string {
    this.#shown += draft;
    return draft;
  }

  /** What is left to show of the whole message. Undefined if it is another text than was streamed, or none was. */
  finish(message: string): string | undefined {
    const shown = this.#shown;
    this.#shown = "";
    if (shown && message.startsWith(shown)) return message.slice(shown.length);
    return shown && message.trim() === shown.trim() ? "" : undefined;
  }
}

export const COMMAND_PURPOSES = {
  setup: "Setting up",
  check: "Checking",
  base: "Checking without the change",
  hook: "Running the git hook",
};
