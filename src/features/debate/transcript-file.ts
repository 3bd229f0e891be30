import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../../core/task.js";
import type { App } from "../../engine/app.js";
import { taskFolder } from "../../system/paths.js";
import { type Debate, debateMarkdown, viewDebate } from "./turns.js";

/** Returns the file's path. */
export function saveTranscript({ home, secrets }: App, id: number, debate: Debate, runs: Run[]): string {
  const folder = taskFolder(home, id);
  const file = join(folder, "debate.md");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(file, `${secrets.redact(debateMarkdown(viewDebate(debate, runs)))}\n`);
  return file;
}
