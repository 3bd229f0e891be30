import type { ToolCall as EditorCall, SessionUpdate } from "@agentclientprotocol/sdk";
import type { Operation } from "../../core/operation.js";
import type { Update } from "../../engine/actions/follow.js";
import { unpainted } from "../../text/format.js";
import { describeEvent } from "../text/log.js";

const KINDS = { read: "read", write: "edit", command: "execute", fetch: "fetch", tool: "other" } as const;
const TOLD = ["run.checked", "task.failedOver", "trace.notice"];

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
  let streamed = "";
  return (update) => {
    switch (update.type) {
      case "draft":
        streamed += update.text;
        return said(update.text);
      case "trace.message": {
        if (update.subagent) return undefined;
        const rest = update.text.startsWith(streamed) ? update.text.slice(streamed.length) : "";
        streamed = "";
        return said(`${rest}\n\n`);
      }
      case "trace.tool":
        return {
          sessionUpdate: "tool_call",
          status: "in_progress",
          ...describeCall(update.call.id, update.summary, update.call.operations),
        };
      case "trace.result":
        return {
          sessionUpdate: "tool_call_update",
          toolCallId: update.id,
          status: update.ok ? "completed" : "failed",
          content: shown(update.output),
        };
      case "trace.checklist":
        return {
          sessionUpdate: "plan",
          entries: update.items.map(({ title, status }) => ({
            content: title,
            priority: "medium",
            status: status === "done" ? "completed" : status === "failed" ? "pending" : status,
          })),
        };
      case "task.created":
        return isReplay ? heard(update.origin.request) : undefined;
      case "message.sent":
        return isReplay ? heard(update.text) : undefined;
      default:
        return TOLD.includes(update.type) ? said(`${describeEvent(update, unpainted)}\n\n`) : undefined;
    }
  };
}
