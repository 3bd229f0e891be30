import { createInterface } from "node:readline";
import { follow } from "../../engine/actions/live.js";
import type { ChatState } from "../../features/chat/storage.js";
import { say } from "../slash/interpreter.js";
import { logRenderer } from "../text/log.js";
import { renderReply } from "../text/reply.js";
import { EXIT, EXIT_FOR_STATE } from "./command.js";
import type { Session } from "./session.js";

/** With no terminal, each line of input is one message, sent when the last has been dealt with. */
export async function pipedChat(session: Session, place: ChatState): Promise<number> {
  const { context, paint, json } = session;
  const [render, cursor] = [logRenderer(paint), { event: 0, draft: 0 }];
  const print = (value: object, text: () => string): unknown =>
    process.stdout.write(json ? `${JSON.stringify(value)}\n` : text());
  async function runHooks(event: "chat-start" | "chat-end"): Promise<void> {
    for (const notice of await session.invoke("chat-hooks", { event, task: place.task })) context.warn(notice);
  }
  await runHooks("chat-start");
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim() === "/exit") break;
    if (!line.trim()) continue;
    const reply = await say(context, place, line);
    print(reply, () => `${renderReply(reply, paint)}\n`);
    if (place.task !== undefined)
      await follow(context, { task: place.task, cursor, live: true }, (update) => print(update, () => render(update)));
  }
  await runHooks("chat-end");
  if (place.task === undefined) return EXIT.success;
  return EXIT_FOR_STATE[(await session.invoke("open", { task: place.task })).state];
}
