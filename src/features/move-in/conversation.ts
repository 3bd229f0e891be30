import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TaskEvent } from "../../core/events.js";
import type { Input } from "../../core/task.js";
import type { App } from "../../engine/app.js";
import { taskFolder } from "../../system/paths.js";
import type { OldMessage } from "./old-task.js";

/** This much is stored with the task, which every list reads. The rest is in a file that the agent can open. */
const BRIEF_CHARS = 12_000;
const MESSAGE_CHARS = 4000;
const SPEAKERS = { user: "The person", assistant: "The assistant", tool: "A tool call or its output" };

const quote = ({ role, text }: OldMessage): string => `${SPEAKERS[role]}:\n${text}`;

/** What the task's log shows. The first message is the task's request, which it shows already. */
export function conversationEvents(conversation: OldMessage[]): TaskEvent[] {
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
export function saveConversation({ home, secrets }: App, task: number, original: OldMessage[]): Input {
  const conversation = secrets.redact(original);
  const folder = taskFolder(home, task);
  const file = join(folder, "imported-conversation.md");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(file, `${conversation.map(quote).join("\n\n")}\n`);
  const introduction = `This conversation began in another tool, where the requests quoted here were already dealt with. Its latest part follows, and all of it, with the tool calls, is in ${file}`;
  return { type: "fact", text: `${introduction}\n<conversation>\n${latestWords(conversation)}\n</conversation>` };
}
