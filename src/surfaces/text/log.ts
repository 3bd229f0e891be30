import type { LoggedEvent } from "../../core/events.js";
import { CHECKLIST_MARKS, COMMAND_PURPOSES, escapeInvisible, plural } from "../../core/format.js";
import type { Update } from "../../engine/actions/follow.js";
import { indent, lastLines, oneLine, type Paint, plain } from "../../text/format.js";
import { renderCheck } from "./task.js";

const TOOL_CHARS = 160;

/** Turns updates into text for a terminal, printing a message as it is written and only once. */
export function logRenderer(paint: Paint): (update: Update) => string {
  let streamed = "";
  let midLine = false;

  function piece(update: Update): string {
    if (update.type === "draft") {
      streamed += update.text;
      return plain(update.text);
    }
    if (update.type === "trace.message" && !update.subagent && streamed) {
      const rest = update.text.startsWith(streamed) ? update.text.slice(streamed.length) : "";
      const isShown = rest !== "" || update.text.trim() === streamed.trim();
      streamed = "";
      if (isShown) return rest.trim() || midLine ? `${plain(rest).trimEnd()}\n` : "";
    }
    const line = describeEvent(update, paint);
    return line ? `${midLine ? "\n" : ""}${line}\n` : "";
  }

  return (update) => {
    const text = piece(update);
    if (text) midLine = !text.endsWith("\n");
    return text;
  };
}

export function describeEvent(event: LoggedEvent, paint: Paint): string | undefined {
  const aside = (text: string): string => paint("dim", plain(text));
  const person = (text: string): string => paint("cyan", `${plain(event.actor.name)} ${plain(text)}`);
  switch (event.type) {
    case "run.started":
      return paint("bold", `── Run ${event.run} · ${event.agent} · ${event.role}`);
    case "run.placed":
      return aside(`Run ${event.run} goes to the node ${event.node}`);
    case "trace.message":
      return event.subagent ? aside(indent(event.text)) : plain(event.text).trimEnd();
    case "trace.tool":
      return aside(`${event.call.subagent ? "  " : ""}• ${oneLine(event.summary, TOOL_CHARS)}`);
    case "trace.result":
      return event.ok ? undefined : paint("red", indent(lastLines(event.output, 3) || "It failed."));
    case "trace.verdict":
      return event.decision === "deny" ? paint("red", `  Denied: ${oneLine(event.reason, TOOL_CHARS)}`) : undefined;
    case "trace.checklist":
      return aside(indent(event.items.map(({ status, title }) => `${CHECKLIST_MARKS[status]} ${title}`).join("\n")));
    case "task.failedOver":
      return paint("yellow", `${plain(event.failover.reason)}.`);
    case "trace.command":
      return aside(`${COMMAND_PURPOSES[event.purpose]}: ${event.command}`);
    case "run.checked":
    case "trace.checked":
      return renderCheck(event.check, paint);
    case "trace.notice":
    case "fact.recorded":
      return paint("yellow", plain(event.text));
    case "run.changed":
      return event.changedFiles.length > 0 ? aside(`Changed ${plural(event.changedFiles.length, "file")}`) : undefined;
    case "run.ended":
      return event.failure
        ? paint("red", `Run ${event.run} ended (${event.failure.kind}): ${plain(event.failure.message)}`)
        : undefined;
    case "request.opened":
      return paint("yellow", `? ${event.request.id}  ${escapeInvisible(event.request.summary)}`);
    case "request.answered": {
      const { answer, id } = event;
      if (answer.type === "answer") return person(`answered ${id}: ${answer.text}`);
      return person(
        answer.type === "allow" ? `allowed ${id}` : `rejected ${id}${answer.reason ? `: ${answer.reason}` : ""}`,
      );
    }
    case "request.withdrawn":
      return aside(`${event.id} was withdrawn`);
    case "grant.ended":
      return event.how === "expired"
        ? paint("yellow", `The approval ${event.request} expired unused: ${escapeInvisible(event.summary)}`)
        : undefined;
    case "task.configured":
      return event.choices?.mode && person(`set the mode to ${event.choices.mode}`);
    case "note.added":
      return person(`noted: ${event.text}`);
    case "message.sent":
      return person(`said: ${event.text}`);
    case "handoff.changed":
      return event.change.progress ? person(`reported: ${event.change.progress}`) : undefined;
    case "stop.requested":
      return person("asked to stop");
    case "accept.blocked":
      return paint("red", "Accept was blocked, and changed nothing.");
    case "accept.abandoned":
      return paint("red", `Accept did not finish. ${plain(event.reason)}`);
    case "task.reopened":
      return person(event.revertedBy ? `reverted the task with ${event.revertedBy.slice(0, 10)}` : "reopened the task");
    case "task.ended":
      return person(`${event.ending.how} the task`);
    default:
      return undefined;
  }
}
