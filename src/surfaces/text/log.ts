import { CHECKLIST_MARKS } from "../../core/format.js";
import type { Update } from "../../engine/actions/live.js";
import { entryOf, StreamedText, type TranscriptEntry } from "../../presenters/transcript.js";
import { indent, lastLines, oneLine, type Paint, plain } from "../../text/format.js";
import { renderCheck } from "./task.js";

const TOOL_CHARS = 160;
const COLOURS = { muted: "dim", warning: "yellow", error: "red", person: "cyan" } as const;

/** Turns updates into text for a terminal, as they come. */
export function logRenderer(paint: Paint): (update: Update) => string {
  const streamed = new StreamedText();
  let midLine = false;

  function piece(entry: TranscriptEntry): string {
    if (entry.kind === "draft") return plain(streamed.add(entry.text));
    const rest = entry.kind === "message" && !entry.subagent ? streamed.finish(entry.text) : undefined;
    if (rest !== undefined) return rest.trim() || midLine ? `${plain(rest).trimEnd()}\n` : "";
    const line = renderEntry(entry, paint);
    return line ? `${midLine ? "\n" : ""}${line}\n` : "";
  }

  return (update) => {
    const entry = entryOf(update);
    const text = entry ? piece(entry) : "";
    if (text) midLine = !text.endsWith("\n");
    return text;
  };
}

export function renderEntry(entry: TranscriptEntry, paint: Paint): string {
  const muted = (text: string): string => paint("dim", plain(text));
  switch (entry.kind) {
    case "request":
    case "draft":
      return "";
    case "said":
    case "note":
      return paint("cyan", plain(`${entry.author} ${entry.kind === "note" ? "noted" : "said"}: ${entry.text}`));
    case "run":
      return paint("bold", `── ${entry.text}`);
    case "message":
      return entry.subagent ? muted(indent(entry.text)) : plain(entry.text).trimEnd();
    case "tool":
      return muted(`${entry.call.subagent ? "  " : ""}• ${oneLine(entry.summary, TOOL_CHARS)}`);
    case "result":
      return entry.ok ? "" : paint("red", indent(lastLines(entry.output, 3) || "It failed."));
    case "checklist":
      return muted(indent(entry.items.map(({ status, title }) => `${CHECKLIST_MARKS[status]} ${title}`).join("\n")));
    case "check":
      return renderCheck(entry.check, paint);
    case "line":
      return paint(COLOURS[entry.tone], plain(entry.text));
  }
}
