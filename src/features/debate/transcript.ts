import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../../core/task.js";
import type { App } from "../../engine/app.js";
import { taskFolder } from "../../system/paths.js";
import { paragraphs } from "../../text/format.js";
import { type Debate, viewDebate } from "./flow.js";

export function debateMarkdown(debate: Debate, runs: Run[]): string {
  const sections = viewDebate(debate, runs).questions.flatMap(({ text, files, turns, recap }) => [
    `# Question\n\n${text}${files.length > 0 ? `\n\nFiles: ${files.join(", ")}` : ""}`,
    ...turns.map(({ agent, round, text }) => `## ${agent}, round ${round}\n\n${text}`),
    recap && `## Recap\n\n${recap}`,
  ]);
  return paragraphs(...sections);
}

/** Returns the file's path. */
export function saveTranscript({ home, secrets }: App, id: number, debate: Debate, runs: Run[]): string {
  const folder = taskFolder(home, id);
  const file = join(folder, "debate.md");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(file, `${secrets.redact(debateMarkdown(debate, runs))}\n`);
  return file;
}
