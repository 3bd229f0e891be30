import { Refusal } from "./errors.js";
import type { TaskEvent } from "./events.js";
import { listFiles, plural } from "./format.js";
import { type Run, type Snapshot, type Task, titleOf } from "./task.js";

const PLACEHOLDER = "<subject, then a blank line and a body if the reason is not plain>";
export const COMMIT_MESSAGE_BLOCK = `## Commit message\n\`\`\`\n${PLACEHOLDER}\n\`\`\``;

/** As models write it: a heading of any level or a bold label, with the subject on the next line or after a colon. */
const HEADING = /^(?:#{1,6} +|\*\*)?(?:suggested |proposed )?commit message(?::\*\*|\*\*:|:|(?:\*\*)?[ \t]*$)/gim;
/** Where a message with no fence ends: at a heading, a rule, or a paragraph that speaks to the person. */
const END_OF_MESSAGE =
  /^## |\n\s*\n(?=#{1,6} |([-*_])\1{2,}$|\*\*|(?:(?:Please )?Let me know|Would you|Do you|Want me|Shall I|Should I|If you(?:['’]d| would)? (?:like|want|prefer)|Feel free|Happy to|Hope this|Anything else|I(?:['’](?:ve|ll|m|d)| (?:can|could|have|haven['’]t|did|didn['’]t)))\b)/m;
/** "Commit message: must now start with fix." in the middle of an account is about messages, and is not one. */
const isProse = (label: string, rest: string): boolean => !/^[#*]/.test(label) && /^ *[^`\s].*\r?\n\S/.test(rest);
const MAX_CHARS = 10_000;
const FILES_NAMED = 3;

/** Parts an agent's answer from the commit message that it ends with. */
export function splitCommitMessage(answer: string): { result: string; message?: string } {
  const heading = [...answer.matchAll(HEADING)].at(-1);
  if (!heading) return { result: answer };
  const following = answer.slice(heading.index + heading[0].length);
  if (isProse(heading[0], following)) return { result: answer };
  const rest = following.replaceAll("\r\n", "\n").trim();
  const fenced = /^(`{3,})\w*\n([\s\S]*?)\n\1/.exec(rest) ?? /^(`)([^`\n]+)`(?=\n|$)/.exec(rest);
  const body = fenced ? (fenced[2] as string) : (rest.split(END_OF_MESSAGE, 1)[0] as string);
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
  const whole = `Update ${listFiles(paths, FILES_NAMED)}`;
  return paths.length > 0 && titleOf(whole) === whole ? whole : `Update ${plural(paths.length || 1, "file")}`;
}

/** What accept would commit with: the person's message, the agent's, or one made from the request if that fits whole. */
export function commitMessageOf({ editedMessage, proposedMessage, title, runs, checkpoint }: Task): string {
  const given = editedMessage ?? proposedMessage;
  if (given) return given;
  if (!title.endsWith("…")) return title;
  const firstSentence = /^(.{12,}?)[.!?] /.exec(title)?.[1];
  const history = runsBehind(runs, checkpoint?.tree) ?? runs;
  return firstSentence ?? describeFiles([...new Set(history.flatMap(({ changedFiles }) => changedFiles))]);
}

/** The runs whose work is in these files, which leaves out any that a rewind undid. Undefined if no run left them. */
function runsBehind(runs: Run[], tree: string | undefined): Run[] | undefined {
  const histories = new Map<string | undefined, Run[]>();
  let latest: Run[] = [];
  for (const run of runs) {
    const earlier = histories.get(run.before?.tree) ?? latest;
    if (run.before) histories.set(run.before.tree, earlier);
    if (run.after) histories.set(run.after.tree, [...earlier, run]);
    if (!run.aside) latest = [...earlier, run];
  }
  return histories.get(tree);
}

/** The agent's message that went with these files. */
export function messageAt({ runs, proposedMessage }: Task, { tree }: Snapshot): string | undefined {
  const history = runsBehind(runs, tree);
  return history ? history.findLast(({ commitMessage }) => commitMessage)?.commitMessage : proposedMessage;
}

export const isMessageRefused = ({ obstacle }: Task): boolean => obstacle?.hook?.hook.endsWith("commit-msg") === true;

/** The title follows the commit message, unless a person or an issue has named the task. */
export function titleEvents({ title, isTitleFixed, issue, chat }: Task, message: string): TaskEvent[] {
  const subject = titleOf(subjectOf(message));
  if (subject === title || isTitleFixed || issue || chat) return [];
  return [{ type: "task.renamed", title: subject, follows: true }];
}

export function editCommitMessage(task: Task, given: string): TaskEvent[] {
  if (task.workspace.kind !== "worktree") throw new Refusal(`Task ${task.id} ran in place, so accept makes no commit.`);
  const text = given.replaceAll("\r\n", "\n").trim();
  return [{ type: "commit-message.edited", text }, ...titleEvents(task, text)];
}
