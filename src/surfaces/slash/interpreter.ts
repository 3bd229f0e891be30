import { UsageError } from "../../core/errors.js";
import { nearest } from "../../core/spelling.js";
import type { RequestView, TaskView } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import type { ChatState } from "../../features/chat/storage.js";
import { type ActionName, invoke, loadAction } from "../../features/registry.js";
import { meaningOf } from "../../presenters/reply.js";
import { unpainted } from "../../text/format.js";
import { rendererOf } from "../text/reply.js";
import { renderTask } from "../text/task.js";
import {
  type Form,
  formsOf,
  type GivenFlags,
  type Input,
  inputFromFlags,
  numberArgument,
  TYPEABLE_ACTIONS,
  type Typeable,
} from "../usage.js";
import { CHOICE_COMMANDS } from "./choices.js";
import {
  type ActionResult,
  command,
  firstWord,
  formsNamed,
  type Reply,
  type SlashCall,
  type SlashCommand,
  takeFlags,
  taskOf,
} from "./command.js";
import { PROJECT_COMMANDS } from "./project.js";
import { enter, startTask, TASK_COMMANDS } from "./tasks.js";

const isArgument = ({ field }: Form["words"][number]): boolean => field !== "task";

/** The form that the first word names, as in "/pr sync", or else the action's own. */
function formFor(own: Form, text: string): Form {
  const [word] = firstWord(text);
  if (!word || own.words.some(isArgument)) return own;
  const isNamed = ({ words }: Form): boolean => {
    const verb = words.find(isArgument);
    return verb !== undefined && !verb.field && verb.text === word.toLowerCase();
  };
  const forms = formsNamed(own.command);
  const named = forms.find(isNamed);
  if (named || forms.length === 1) return named ?? own;
  throw new UsageError(`/${own.command} has no "${word}". See /help.`);
}

/** The slash commands that an action's definition asks for. The text is its last argument. */
function commandsOf(definition: Typeable): SlashCommand[] {
  const [form] = formsOf(definition) as [Form];
  const parameters = form.words
    .filter(({ field }) => field && field !== "task")
    .map(({ field = "", required }) => (required ? field : `[${field}]`).toUpperCase());
  async function run(call: SlashCall): Promise<Reply> {
    const { entry, words: all } = formFor(form, call.text);
    const input: Input = {};
    const task = all.find(({ field }) => field === "task");
    if (task) input.task = task.required ? taskOf(call) : call.place.task;
    const words = all.filter((it) => isArgument(it) && (it.field || entry !== definition));
    let rest = call.text;
    for (const [at, { field, text, variadic }] of words.entries()) {
      const [word, after] = at === words.length - 1 && field ? [rest, ""] : firstWord(rest);
      if (!field) Object.assign(input, entry.command.verbs?.[text]);
      else if (word && variadic) input[field] = word.split(/\s+/);
      else if (word) input[field] = entry.types?.[field] === "number" ? numberArgument(word) : word;
      rest = field ? after : takeFlags(formsNamed(form.command), after, call.flags);
    }
    const shown = await call.show(entry.name as ActionName, input);
    if (entry.command.startsTask && !task) enter(call, shown.result as TaskView);
    return (await loadAction(shown.action)).readOnly ? shown : { ...shown, text: shown.render(unpainted) };
  }
  return (definition.command.slash ?? []).map((name, index, [first]) =>
    command([name, ...parameters].join(" "), index === 0 ? definition.summary : `The same as /${first}`, run, {
      flagsOf: form.command,
    }),
  );
}

export const SLASH_COMMANDS: SlashCommand[] = [
  command("help", "These commands", async ({ invoke }) =>
    [...SLASH_COMMANDS, ...(await projectCommands(invoke))]
      .map(({ usage, summary }) => `/${usage}: ${summary}`)
      .join("\n"),
  ),
  ...TASK_COMMANDS,
  ...TYPEABLE_ACTIONS.flatMap(commandsOf),
  ...CHOICE_COMMANDS,
  ...PROJECT_COMMANDS,
];

export const nameOf = ({ usage }: Pick<SlashCommand, "usage">): string => firstWord(usage)[0];

/** A cloned repository must not change what /reject does, so where Baton has the name, the project's takes this prefix. */
const PROJECT_PREFIX = "project:";

/** The project's own commands, as they are typed. */
export async function projectCommands(invoke: SlashCall["invoke"]): Promise<Pick<SlashCommand, "usage" | "summary">[]> {
  return (await invoke("project-commands", {})).map(({ name, argumentHint, description }) => {
    const isTaken = name === "exit" || SLASH_COMMANDS.some((it) => nameOf(it) === name);
    return { usage: `${isTaken ? PROJECT_PREFIX : ""}${name} ${argumentHint}`.trim(), summary: description };
  });
}

/** Undefined for plain text, which includes a path such as /etc/hosts. Telegram adds the bot's name and has no dashes. */
export function parseSlash(line: string): { name: string; text: string } | undefined {
  const [, name, text = ""] = /^\s*\/([a-z][\w:-]*)(?:@\w+)?(?:\s+([\s\S]*))?$/i.exec(line) ?? [];
  return name ? { name: name.toLowerCase().replaceAll("_", "-"), text: text.trim() } : undefined;
}

interface Extras extends Pick<SlashCall, "isNotified"> {
  attachments?: string[];
  /** The request that was on the screen as the line was typed. Null if it is known that there was none. */
  shown?: RequestView | null;
  /** The line is no command, whatever it starts with. */
  isText?: boolean;
}

/** Plain text starts a task, answers its question, steers it or carries it on. */
async function sendText(call: SlashCall, { attachments = [], shown }: Extras): Promise<Reply> {
  const { text } = call;
  const current = await call.unfinishedTask();
  if (!current) return startTask(call, { attachments });
  const { action, input, confirmation, isNews } = meaningOf(current, text, shown);
  if (attachments.length > 0) {
    const { stored } = await call.invoke("add-files", { task: current.id, attachments });
    // A run under way hears only these words, so they say where the files are.
    if (action === "steer" || action === "answer")
      input[action === "steer" ? "message" : "answer"] = `${text}\n\nAttached: ${stored.join(", ")}`;
  }
  await call.invoke(action, input as never);
  return { text: confirmation, news: isNews ? confirmation : "" };
}

async function runUnknown(call: SlashCall, name: string, { attachments }: Extras): Promise<Reply | string> {
  const skills = await call.invoke("skills", {});
  if (skills.some(({ commands }) => commands.some((it) => it.name === name)))
    return (await call.invoke("skill-command", { name, text: call.text })).output;
  const own = (await call.invoke("project-commands", {})).map((it) => it.name);
  const inSubfolder = own.filter((it) => it.endsWith(`:${name}`));
  const found =
    own.find((it) => it === name || PROJECT_PREFIX + it === name) ?? (inSubfolder.length === 1 && inSubfolder[0]);
  if (found) {
    const { prompt } = await call.invoke("expand-command", { name: found, text: call.text });
    return sendText({ ...call, text: prompt }, call.place.task === undefined ? { attachments } : {});
  }
  const guess = inSubfolder[0] ?? nearest(name, [...SLASH_COMMANDS.map(nameOf), ...own]);
  throw new UsageError(`There is no /${name}. ${guess ? `Did you mean /${guess}?` : "See /help."}`);
}

/** A file may give a command a name such as /speckit.plan or /1-plan. With no such file, the line is text. */
async function parseProjectSlash(context: ActionContext, line: string): Promise<ReturnType<typeof parseSlash>> {
  const [word, text] = firstWord(line.trim());
  if (!/^\/[^/]+$/.test(word)) return undefined;
  const name = word.slice(1).normalize().toLowerCase().replaceAll("_", "-");
  const own = await invoke("project-commands", {}, context);
  return own.some((it) => it.name === name || it.name.endsWith(`:${name}`)) ? { name, text } : undefined;
}

/** Acts on one line from a person, on any surface, and updates `place`. */
export async function say(context: ActionContext, place: ChatState, line: string, extras: Extras = {}): Promise<Reply> {
  const slash = extras.isText
    ? undefined
    : (parseSlash(line) ?? (await parseProjectSlash({ ...context, cwd: place.cwd }, line)));
  const known = SLASH_COMMANDS.find((it) => nameOf(it) === slash?.name);
  const forms = known ? formsNamed(known.flagsOf ?? nameOf(known)) : [];
  const flags: GivenFlags = {};
  let text = slash ? takeFlags(forms, slash.text, flags) : line;
  if (known?.leadingWord) {
    const [word, rest] = firstWord(text);
    text = `${word} ${takeFlags(forms, rest, flags)}`.trim();
  }
  function withFlags(name: ActionName, input: object): never {
    const form = forms.find(({ entry }) => entry.name === name);
    return { ...input, ...(form && inputFromFlags(form, flags)) } as never;
  }
  const call: SlashCall = {
    text,
    flags,
    place,
    isNotified: extras.isNotified,
    invoke: (name, input) => invoke(name, withFlags(name, input), { ...context, cwd: place.cwd }),
    async show(action, input) {
      const result = await call.invoke(action, input);
      const render = await rendererOf(action, withFlags(action, input), (task, paint) =>
        renderTask(task, paint, { withNext: false }),
      );
      return { action, result, render: (paint) => render(result, paint) } as ActionResult;
    },
    async unfinishedTask() {
      const task = place.task === undefined ? undefined : await call.invoke("open", { task: place.task });
      return task?.state === "done" ? undefined : task;
    },
  };
  // Plain text sees to its own, since it may start a task.
  if (slash && extras.attachments?.length && place.task !== undefined)
    await call.invoke("add-files", { task: place.task, attachments: extras.attachments });
  const reply = await (known ? known.run(call) : slash ? runUnknown(call, slash.name, extras) : sendText(call, extras));
  return typeof reply === "string" ? { text: reply } : reply;
}
