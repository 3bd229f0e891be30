import { Refusal } from "./errors.js";
import type { TaskEvent } from "./events.js";
import { type Task, titleOf } from "./task.js";
import { plural } from "./wording.js";

const PLACEHOLDER = "<subject, then a blank line and a body if the reason is not plain>";
export const COMMIT_MESSAGE_BLOCK = `## Commit message\n${PLACEHOLDER}`;

/** As models write it: a heading of any level or a bold label, with the subject on the next line or after a colon. */
const HEADING = /^(?:#{1,6} +|\*\*)?(?:suggested |proposed )?commit message(?::\*\*|\*\*:|:|(?:\*\*)?[ \t]*$)/gim;
const MAX_CHARS = 10_000;
const FILES_NAMED = 3;

/** Parts an agent's answer from the commit message that it ends with. */
export function splitCommitMessage(answer: string): { result: string; message?: string } {
  const heading = [...answer.matchAll(HEADING)].at(-1);
  if (!heading) return { result: answer };
  const rest = answer
    .slice(heading.index + heading[0].length)
    .replaceAll("\r\n", "\n")
    .trim();
  const fenced = /^(`{3,})\w*\n([\s\S]*?)\n\1/.exec(rest) ?? /^(`)([^`\n]+)`(?=\n|$)/.exec(rest);
  const body = fenced ? (fenced[2] as string) : (rest.split(/^## /m, 1)[0] as string);
  const message = body.replaceAll("\0", "").trim();
  // An agent that echoes its instructions has given none.
  if (!message || message.startsWith(PLACEHOLDER) || message.length > MAX_CHARS) return { result: answer };
  const after = rest.slice(fenced ? fenced[0].length : body.length).trim();
  return { result: [answer.slice(0, heading.index).trim(), after].filter(Boolean).join("\n\n") || message, message };
}

/** One message for the commits that accept squashes, oldest first. */
export function squashMessages([first, ...later]: string[]): string | undefined {
  const subjects = later.map((message) => `- ${subjectOf(message)}`).join("\n");
  return first && subjects ? `${first}\n\n${subjects}` : first;
}

export const subjectOf = (message: string): string => message.trim().split(/\r?\n/, 1)[0] as string;

export function describeFiles(paths: string[]): string {
  const names = paths.slice(0, FILES_NAMED).join(", ");
  const whole = `Update ${names}${paths.length > FILES_NAMED ? ` and ${paths.length - FILES_NAMED} more` : ""}`;
  return paths.length > 0 && titleOf(whole) === whole ? whole : `Update ${plural(paths.length || 1, "file")}`;
}

/** What accept would commit with: the person's message, the agent's, or one made from the request if that fits whole. */
export function commitMessageOf({ editedMessage, proposedMessage, title, runs }: Task): string {
  const given = editedMessage ?? proposedMessage;
  if (given) return given;
  if (!title.endsWith("…")) return title;
  const firstSentence = /^(.{12,}?)[.!?] /.exec(title)?.[1];
  return firstSentence ?? describeFiles([...new Set(runs.flatMap(({ changedFiles }) => changedFiles))]);
}

/** The title follows the commit message, unless a person or an issue has named the task. */
export function titleEvents({ title, isTitleFixed, issue, chat }: Task, message: string): TaskEvent[] {
  const subject = titleOf(subjectOf(message));
  return subject === title || isTitleFixed || issue || chat
    ? []
    : [{ type: "task.renamed", title: subject, follows: true }];
}

export function editCommitMessage(task: Task, given: string): TaskEvent[] {
  if (task.workspace.kind !== "worktree") throw new Refusal(`Task ${task.id} ran in place, so accept makes no commit.`);
  const text = given.replaceAll("\r\n", "\n").trim();
  return [{ type: "commit-message.edited", text }, ...titleEvents(task, text)];
}
