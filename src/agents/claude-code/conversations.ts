import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment, FoundConversation } from "../../core/agent.js";
import { findProcess } from "../../system/process-table.js";
import { type Facts, filesUnder, readTranscript } from "../transcripts.js";

/** Claude Code shortens the names of folders past this length. */
const NAME_CHARS = 200;

interface Row {
  type: string;
  isMeta?: boolean;
  sessionId?: string;
  cwd?: string;
  message?: { content: string | { text?: string }[] };
}

function factsIn({ type, isMeta, sessionId: id, cwd, message }: Row): Facts {
  const content = type === "user" && !isMeta ? (message?.content ?? []) : [];
  const texts = typeof content === "string" ? [content] : content.map(({ text }) => text);
  return { id, cwd, said: texts.find((text) => text && !text.startsWith("<")) };
}

/** It takes no lock on a conversation, but each of its processes keeps a file that names one. */
async function liveIds(home: string): Promise<string[]> {
  const reading = filesUnder(join(home, "sessions"), /\.json$/).map((file) => readFile(file, "utf8").then(JSON.parse));
  return (await Promise.allSettled(reading)).flatMap((it) =>
    it.status === "fulfilled" && findProcess(it.value.pid) ? it.value.sessionId : [],
  );
}

export async function conversationsIn(folder: string, env: Environment): Promise<FoundConversation[]> {
  const home = env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? "", ".claude");
  const prefix = new RegExp(`^${folder.replace(/[^a-z0-9]/gi, "-").slice(0, NAME_CHARS)}`);
  const [live, found]: [string[], FoundConversation[]] = [await liveIds(home), []];
  for (const file of filesUnder(join(home, "projects"), prefix).flatMap((it) => filesUnder(it, /\.jsonl$/))) {
    const conversation = await readTranscript(file, folder, factsIn);
    if (conversation) found.push({ ...conversation, live: live.includes(conversation.id) });
  }
  return found;
}
