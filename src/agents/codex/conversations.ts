import { join } from "node:path";
import type { Environment, FoundConversation } from "../../core/agent.js";
import { openForWriting } from "../../system/open-files.js";
import { type Facts, filesUnder, readTranscript } from "../transcripts.js";

interface Row {
  type: string;
  payload?: { id?: string; cwd?: string; source?: unknown; role?: string; content?: { text?: string }[] };
}

function factsIn({ type, payload = {} }: Row): Facts {
  // A sub-agent's thread has an object as its source.
  if (type === "session_meta") return { id: payload.id, cwd: typeof payload.source === "object" ? "/" : payload.cwd };
  const texts = payload.role === "user" ? (payload.content ?? []).map(({ text }) => text) : [];
  return { said: texts.find((text) => text && !/^(<|# AGENTS\.md)/.test(text)) };
}

export async function conversationsIn(folder: string, env: Environment): Promise<FoundConversation[]> {
  const sessions = join(env.CODEX_HOME ?? join(env.HOME ?? "", ".codex"), "sessions");
  const found = new Map<string, Omit<FoundConversation, "live">>();
  for (const file of filesUnder(sessions, /rollout-.*\.jsonl$/, true)) {
    const conversation = await readTranscript(file, folder, factsIn);
    if (conversation) found.set(file, conversation);
  }
  const open = openForWriting([...found.keys()]);
  return [...found].map(([file, conversation]) => ({ ...conversation, live: open.includes(file) }));
}
