import { UsageError } from "../../core/errors.js";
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
