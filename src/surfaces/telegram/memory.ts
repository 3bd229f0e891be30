import { randomBytes } from "node:crypto";
import type { App } from "../../engine/app.js";
import type { ChatState } from "../../features/chat/storage.js";
import {
  BUTTONS,
  type ButtonAction,
  CHATS,
  MESSAGE_TASKS,
  POSTS,
  type Posts,
  SEEN_UPDATES,
} from "../../features/telegram/storage.js";
import { ONLY } from "../../store/collections.js";
import type { Buttons } from "./delivery.js";

/** All that the bot must still know after a restart. */
export class BotMemory {
  constructor(readonly app: App) {}

  /** Records an update before it is acted on. Ids are compared, not ordered: Telegram restarts them after a quiet week. */
  isFirstSight(update: number): boolean {
    const seen = this.app.store.collection(SEEN_UPDATES).get(ONLY) ?? [];
    this.app.store.collection(SEEN_UPDATES).set(ONLY, [...seen.slice(-200), update]);
    return !seen.includes(update);
  }

  place(chat: number): ChatState {
    return this.app.store.collection(CHATS).get(chat) ?? { cwd: this.app.home.root, choices: {} };
  }

  keepPlace(chat: number, place: ChatState): void {
    this.app.store.collection(CHATS).set(chat, place);
  }

  posts(chat: number, task: number): Posts {
    return this.app.store.collection(POSTS).get(`${task} in ${chat}`) ?? {};
  }

  keepPosts(chat: number, task: number, posts: Posts): void {
    this.app.store.collection(POSTS).set(`${task} in ${chat}`, posts);
  }

  taskOf(chat: number, message: number): number | undefined {
    return this.app.store.collection(MESSAGE_TASKS).get(`${message} in ${chat}`);
  }

  keepSubject(chat: number, messages: number[], task: number): void {
    for (const message of messages) this.app.store.collection(MESSAGE_TASKS).set(`${message} in ${chat}`, task);
  }

  /** A button carries only 64 bytes, so it gets a token. */
  button(label: string, press: ButtonAction): Buttons[number] {
    const token = randomBytes(9).toString("base64url");
    this.app.store.collection(BUTTONS).set(token, press);
    return [[...label].slice(0, 60).join(""), token];
  }

  /** It names the files that its message was about, so the engine refuses it once they have changed. */
  acceptButton(task: number, tree: string | null): Buttons[number] {
    return this.button("Accept", { action: "accept", input: { task, tree: tree ?? undefined } });
  }

  pressed(token: string): ButtonAction | undefined {
    return this.app.store.collection(BUTTONS).get(token);
  }
}
