import { defineCollection } from "../../store/collections.js";
import type { CommandRun } from "./flow.js";

/** Where a person is in a conversation with Baton. The surface keeps it, and commands change it. */
export interface ChatState {
  /** The repository's folder. */
  cwd: string;
  task?: number;
  /** For the next new task. */
  choices: { agent?: string; model?: string | null; effort?: string; mode?: string };
  /** What the person has run with `!` while there was no task. The next one is told. */
  commandsRun?: CommandRun[];
  /** New tasks are chats, in place. */
  chat?: boolean;
  /** In a Telegram forum group: the topic in which the person last wrote. */
  topic?: number;
}

/** By the id of an editor's session. */
export const EDITOR_SESSIONS = defineCollection<ChatState>({
  topic: "editor-session",
  subject: (_id, { cwd, task }) => ({ folder: cwd, task }),
});
