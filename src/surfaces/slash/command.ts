import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskView } from "../../core/view.js";
import type { ChatState } from "../../features/chat/storage.js";
import type { ActionName, InputOf, ResultOf } from "../../features/registry.js";
import type { Paint } from "../../text/format.js";
import {
  commandName,
  type Form,
  flagsOf,
  formsOf,
  type GivenFlags,
  isRepeatable,
  longName,
  placeholderOf,
  TYPEABLE_ACTIONS,
} from "../usage.js";

export type ActionResult = { [Name in ActionName]: { action: Name; result: ResultOf<Name> } }[ActionName] & {
  render(paint: Paint): string;
};

/** Each surface presents these in its own way. A result that also has `text` is shown as that. */
export type Reply =
  /** `news`: the part of `text` that is worth showing beside the task's own transcript. */
  { text: string; news?: string } | ActionResult | { pick: Offer };

/** Each option stands for a line that the person could have typed. */
export interface Offer {
  title: string;
  options: { label: string; line: string }[];
}

export interface SlashCall {
  /** All that follows the command's name and its flags. */
  text: string;
  /** `invoke` and `show` add these to the input of the command's actions. */
  flags: GivenFlags;
  place: ChatState;
  /** The surface announces every request and result by itself, so a reply must not repeat them. */
  isNotified?: boolean;
  invoke<Name extends ActionName>(name: Name, input: InputOf<Name>): Promise<ResultOf<Name>>;
  /** Invokes an action, and replies with its result. */
  show<Name extends ActionName>(name: Name, input: InputOf<Name>): Promise<ActionResult>;
  /** The current task, unless it has ended. */
  unfinishedTask(): Promise<TaskView | undefined>;
}

export interface SlashCommand {
  /** Its name, then its arguments. */
  usage: string;
  summary: string;
  /** The command whose flags it takes, if that has another name. */
  flagsOf?: string;
  /** Its flags may also follow its first word, as in /spec approve --revision 2. */
  leadingWord?: boolean;
  /** With no argument it replies with a list to pick from. */
  picks?: boolean;
  run(call: SlashCall): Promise<Reply | string>;
}

export const command = (
  usage: string,
  summary: string,
  run: SlashCommand["run"],
  options: Pick<SlashCommand, "flagsOf" | "leadingWord"> = {},
): SlashCommand => ({ usage, summary, run, ...options });

export const picker = (usage: string, summary: string, run: SlashCommand["run"]): SlashCommand => ({
  ...command(usage, summary, run),
  picks: true,
});

export function taskOf({ place }: SlashCall): number {
  if (place.task === undefined)
    throw new Refusal("There is no current task. Say what you want done, or pick one with /list.");
  return place.task;
}

/** The first word, and the rest. */
export function firstWord(text: string): [string, string] {
  const [, word = "", rest = ""] = /^\s*(\S*)\s*([\s\S]*)$/.exec(text) ?? [];
  return [word, rest];
}

export const pick = (title: string, options: [label: string, line: string][]): Reply => ({
  pick: { title, options: options.map(([label, line]) => ({ label, line })) },
});

/** They ask for a terminal. */
const TERMINAL_FLAGS = ["--edit"];

// Phones turn two dashes into a long one, and straight quotes into curly ones.
const FLAG = /^(?:--|—|–)([a-z][\w-]*)(?=[=\s]|$)|^(-[a-z])(?=\s|$)/;
const VALUE = /^(?:=|\s+)(?:["“]([^"”]*)["”]|['‘]([^'’]*)['’]|(\S+))/;

export const formsNamed = (command: string): Form[] =>
  TYPEABLE_ACTIONS.filter((it) => commandName(it) === command).flatMap(formsOf);

/** Takes the command's flags off the start of `text`. From the first word that is none, or after `--`, all is text. */
export function takeFlags(forms: Form[], text: string, given: GivenFlags): string {
  if (flagsOf(forms).length > 0 && /^--\s/.test(text)) return text.slice(2).trimStart();
  const [typed, long, short] = FLAG.exec(text) ?? [];
  const flag = flagsOf(forms).find((it) => (long ? longName(it) === `--${long}` : it.spec.startsWith(`${short},`)));
  if (!typed || !flag) return text;
  const name = longName(flag);
  if (TERMINAL_FLAGS.includes(name)) throw new UsageError(`${name} works only on the command line.`);
  const rest = text.slice(typed.length);
  if (!placeholderOf(flag)) {
    given[name] = true;
    return takeFlags(forms, rest.trimStart(), given);
  }
  const [taken, ...spellings] = VALUE.exec(rest) ?? [];
  if (!taken) throw new UsageError(`${name} needs a value: ${flag.spec}`);
  const value = spellings.find((it) => it !== undefined) as string;
  given[name] = isRepeatable(forms, flag) ? [...((given[name] as string[]) ?? []), value] : value;
  return takeFlags(forms, rest.slice(taken.length).trimStart(), given);
}
