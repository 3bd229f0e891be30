import { defineCollection, perInstallation, perTask } from "../../store/collections.js";
import type { ChatState } from "../chat/storage.js";
import type { NextActionName } from "../tasks/next-actions.js";

/** What a button does: a call that is tied to one request or one result, or a line as if it were typed. */
export type ButtonAction =
  | {
      action: NextActionName;
      input: { task: number } & Record<string, unknown>;
      runs?: number;
    }
  | { line: string; task?: number };

/** What the bot has said about one task in one chat, by what it was about. */
export type Posts = Record<
  string,
  { message: number; text: string; at: number; isClosed?: boolean; wasRepeated?: boolean }
>;

const topic = "telegram";

export const SEEN_UPDATES = perInstallation<number[]>(topic, "updates");
/** By "TASK in CHAT". */
export const POSTS = perTask<Posts>(topic);

export const CHATS = defineCollection<ChatState>({
  topic,
  prefix: "chat ",
  subject: (_chat, { cwd, task }) => ({ folder: cwd, task }),
});

/** By "MESSAGE in CHAT": the task that a reply to it is about. */
export const MESSAGE_TASKS = defineCollection<number>({
  topic,
  prefix: "message ",
  subject: (_key, task) => ({ task }),
});

/** By token. A menu's button is a line of text, which does not say what repository it came from. */
export const BUTTONS = defineCollection<ButtonAction>({
  topic,
  prefix: "button ",
  subject: (_token, button) =>
    "input" in button ? { task: button.input.task } : { task: button.task, anyRepository: button.task === undefined },
});
