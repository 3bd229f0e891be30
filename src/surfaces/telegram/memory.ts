import { randomBytes } from "node:crypto";
import type { App } from "../../engine/app.js";
import type { ChatState } from "../slash/command.js";
import type { Buttons } from "./format.js";

/** What a button does: a call that is tied to one request or one result, or a line as if it were typed. */
export type ButtonAction =
  | {
      action: "allow" | "reject" | "answer" | "accept" | "rerun" | "close";
      input: { task: number } & Record<string, unknown>;
      runs?: number;
    }
  | { line: string; task?: number };

/** What the bot has said about one task in one chat, by what it was about. */
export type Posts = Record<
  string,
  { message: number; text: string; at: number; isClosed?: boolean; wasRepeated?: boolean }
>;

/** All that the bot must still know after a restart. */
export class BotMemory {
  constructor(readonly app: App) {}

  #get<Value>(key: string): Value | undefined {
    return this.app.store.repoData.get<Value>(key, "telegram");
  }

  #set(key: string, value: unknown): void {
    this.app.store.repoData.set(key, "telegram", value);
  }

  /** Records an update before it is acted on. Ids are compared, not ordered: Telegram restarts them after a quiet week. */
  isFirstSight(update: number): boolean {
    const seen = this.#get<number[]>("updates") ?? [];
    this.#set("updates", [...seen.slice(-200), update]);
    return !seen.includes(update);
  }

  place(chat: number): ChatState {
    return this.#get<ChatState>(`chat ${chat}`) ?? { cwd: this.app.home.root, choices: {} };
  }

  keepPlace(chat: number, place: ChatState): void {
    this.#set(`chat ${chat}`, place);
  }

  posts(chat: number, task: number): Posts {
    return this.#get<Posts>(`task ${task} in ${chat}`) ?? {};
  }

  keepPosts(chat: number, task: number, posts: Posts): void {
    this.#set(`task ${task} in ${chat}`, posts);
  }

  taskOf(chat: number, message: number): number | undefined {
    return this.#get<number>(`message ${message} in ${chat}`);
  }

  keepSubject(chat: number, messages: number[], task: number): void {
    for (const message of messages) this.#set(`message ${message} in ${chat}`, task);
  }

  /** A button carries only 64 bytes, so it gets a token. */
  button(label: string, press: ButtonAction): Buttons[number] {
    const token = randomBytes(9).toString("base64url");
    this.#set(`button ${token}`, press);
    return [[...label].slice(0, 60).join(""), token];
  }

  /** It names the files that its message was about, so the engine refuses it once they have changed. */
  acceptButton(task: number, tree: string | null): Buttons[number] {
    return this.button("Accept", { action: "accept", input: { task, tree: tree ?? undefined } });
  }

  pressed(token: string): ButtonAction | undefined {
    return this.#get<ButtonAction>(`button ${token}`);
  }
}
