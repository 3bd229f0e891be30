import type { ToolCall as EditorCall, SessionUpdate } from "@agentclientprotocol/sdk";
import type { Operation } from "../../core/operation.js";
import type { Update } from "../../engine/actions/follow.js";
import { entryOf, StreamedText } from "../../presenters/transcript.js";
import { unpainted } from "../../text/format.js";
import { renderEntry } from "../text/log.js";

const KINDS = { read: "read", write: "edit", command: "execute", fetch: "fetch", tool: "other" } as const;

export const said = (text: string): SessionUpdate => ({
  sessionUpdate: "agent_message_chunk",
  content: { type: "text", text },
});
const heard = (text: string): SessionUpdate => ({
  sessionUpdate: "user_message_chunk",
  content: { type: "text", text },
});

export const shown = (text: string): EditorCall["content"] =>
  text ? [{ type: "content", content: { type: "text", text } }] : [];

export function describeCall(toolCallId: string, title: string, operations: Operation[]): EditorCall {
  const locations = operations.flatMap((it) => ("path" in it ? { path: it.path } : []));
  return { toolCallId, title, kind: KINDS[operations[0]?.type ?? "tool"], locations };
}

/** Turns a task's events into an editor's updates. A message that was streamed is not sent again. */
export function updateTranslator({ isReplay }: { isReplay: boolean }): (update: Update) => SessionUpdate | undefined {
  const streamed = new StreamedText();
  return (update) => {
    const entry = entryOf(update);
    switch (entry?.kind) {
      case "draft":
        return said(streamed.add(entry.text));
      case "message":
        return entry.subagent ? undefined : said(`${streamed.finish(entry.text) ?? entry.text}\n\n`);
      case "tool":
        return {
          sessionUpdate: "tool_call",
          status: "in_progress",
          ...describeCall(entry.call.id, entry.summary, entry.call.operations),
        };
      case "result":
        return {
          sessionUpdate: "tool_call_update",
          toolCallId: entry.id,
          status: entry.ok ? "completed" : "failed",
          content: shown(entry.output),
        };
      case "checklist":
        return {
          sessionUpdate: "plan",
          entries: entry.items.map(({ title, status }) => ({
            content: title,
            priority: "medium",
            status: status === "done" ? "completed" : status === "failed" ? "pending" : status,
          })),
        };
      case "request":
      case "said":
        return isReplay ? heard(entry.text) : undefined;
      case "check":
      case "line":
        return entry.kind === "check" || entry.topic === "notice"
          ? said(`${renderEntry(entry, unpainted)}\n\n`)
          : undefined;
      default:
        return undefined;
    }
  };
}
