import { UsageError } from "../../core/errors.js";
import { nearest } from "../../core/spelling.js";
import type { ActionContext } from "../../engine/actions/action.js";
import type { ChatState } from "../../features/chat/storage.js";
import { invoke } from "../../features/registry.js";
import { CHOICE_COMMANDS } from "./choices.js";
import { command, firstWord, type Reply, type SlashCall, type SlashCommand } from "./command.js";
import { PROJECT_COMMANDS } from "./project.js";
import { startTask, TASK_COMMANDS } from "./tasks.js";
import { TOOL_COMMANDS } from "./tools.js";

export const SLASH_COMMANDS: SlashCommand[] = [
  command("help", "These commands", async () =>
    SLASH_COMMANDS.map(({ usage, summary }) => `/${usage}: ${summary}`).join("\n"),
  ),
  ...TASK_COMMANDS,
  ...CHOICE_COMMANDS,
  ...PROJECT_COMMANDS,
  ...TOOL_COMMANDS,
];

export const nameOf = ({ usage }: SlashCommand): string => firstWord(usage)[0];

/** Undefined for plain text, which includes a path such as /etc/hosts. Telegram adds the bot's name and has no dashes. */
export function parseSlash(line: string): { name: string; text: string } | undefined {
  const [, name, text = ""] = /^\s*\/([a-z][\w-]*)(?:@\w+)?(?:\s+([\s\S]*))?$/i.exec(line) ?? [];
  return name ? { name: name.toLowerCase().replaceAll("_", "-"), text: text.trim() } : undefined;
}

/** Plain text starts a task, answers its question, steers it or carries it on. */
async function sendText(call: SlashCall, attachments: string[]): Promise<string> {
  const { place, text: message } = call;
  const current = place.task === undefined ? undefined : await call.invoke("open", { task: place.task });
  if (!current || current.state === "done") return startTask(call, { attachments });
  const [task, [request]] = [current.id, current.requests];
  if (attachments.length > 0) await call.invoke("add-files", { task, attachments });
  if (request && request.kind !== "permission")
    return call.invoke("answer", { task, request: request.id, answer: message }).then(() => "Answered.");
  if (current.state === "ready" || current.state === "failed")
    return call.invoke("rerun", { task, message }).then(() => "It goes on.");
  await call.invoke("steer", { task, message });
  return request ? "Sent. The task still waits for your permission." : "Sent.";
}

async function runUnknown(call: SlashCall, name: string): Promise<string> {
  const skills = await call.invoke("skills", {});
  if (skills.some(({ commands }) => commands.some((it) => it.name === name)))
    return (await call.invoke("skill-command", { name, text: call.text })).output;
  const guess = nearest(name, SLASH_COMMANDS.map(nameOf));
  throw new UsageError(`There is no /${name}. ${guess ? `Did you mean /${guess}?` : "See /help."}`);
}

/** Acts on one line from a person, on any surface, and updates `place`. */
export async function say(
  context: ActionContext,
  place: ChatState,
  line: string,
  attachments: string[] = [],
): Promise<Reply> {
  const slash = parseSlash(line);
  const call: SlashCall = {
    text: slash?.text ?? line,
    place,
    invoke: (name, input) => invoke(name, input, { ...context, cwd: place.cwd }),
    show: async (action, input) => ({ action, result: await call.invoke(action, input) }) as Reply,
  };
  const known = SLASH_COMMANDS.find((it) => nameOf(it) === slash?.name);
  const reply = await (known ? known.run(call) : slash ? runUnknown(call, slash.name) : sendText(call, attachments));
  return typeof reply === "string" ? { text: reply } : reply;
}
