import { UsageError } from "../core/errors.js";
import { nearest } from "../core/spelling.js";
import type { CommandShape, Flag } from "../engine/actions/action.js";
import { CATALOG, type CatalogEntry } from "../features/catalog.js";

// Turns typed words and flags into an action's input, for the command line and for slash commands alike.

/** What can be typed: an action's catalog entry, or a command that only a surface has. */
export type Typeable = Pick<CatalogEntry, "name" | "summary" | "runsWithoutStore"> &
  Partial<Pick<CatalogEntry, "flags" | "types">> & { command: CommandShape };

/** A fixed word of a usage, or with `field` an argument. */
interface Word {
  text: string;
  field?: string;
  required: boolean;
  variadic: boolean;
  readsStdin: boolean;
}

/** One usage of a command, such as "repo add [path]". */
export interface Form {
  entry: Typeable;
  command: string;
  words: Word[];
  /** The flags that must be given for this form to apply. */
  selectors: string[];
  flags: Flag[];
}

/** The flags that were given, by their long name. */
export type GivenFlags = Record<string, string | string[] | true>;
export type Input = Record<string, unknown>;

const WAIT_FLAG: Flag = { spec: "--wait", help: "return when the task needs you, fails or is ready" };
export const YOLO_FLAG: Flag = {
  spec: "--yolo",
  help: "the same as --mode full-access",
  field: "mode",
  value: "full-access",
};

export const longName = ({ spec }: Flag): string => /--[\w-]+/.exec(spec)?.[0] as string;
export const placeholderOf = ({ spec }: Flag): string | undefined => /<(.*)>/.exec(spec)?.[1];

export const fieldOf = (flag: Flag): string =>
  flag.field ??
  longName(flag)
    .slice(2)
    .replace(/-(\w)/g, (_, letter) => letter.toUpperCase());

function wordOf(text: string): Word {
  const field = /^[<[](\w+)/.exec(text)?.[1];
  return {
    text,
    field,
    required: !text.startsWith("["),
    variadic: text.includes("..."),
    readsStdin: text.includes("|-"),
  };
}

export const commandName = ({ command }: Typeable): string => [command.usage].flat()[0]?.split(" ")[0] as string;

export function formsOf(entry: Typeable): Form[] {
  const { usage, startsTask, flags: extra = [] } = entry.command;
  const own = [...(entry.flags ?? []), ...extra];
  if (startsTask && own.some(({ field }) => field === "mode")) own.push(YOLO_FLAG);
  if (startsTask) own.push(WAIT_FLAG);
  return [usage].flat().map((line) => {
    const [command = "", ...parts] = line.split(" ");
    const selectors = parts.filter((it) => it.startsWith("--"));
    const added = selectors.filter((it) => !own.some((flag) => longName(flag) === it));
    const help = entry.summary.replace(/^./, (letter) => letter.toLowerCase());
    const words = parts.filter((it) => !selectors.includes(it)).map(wordOf);
    return { entry, command, words, selectors, flags: [...own, ...added.map((spec) => ({ spec, help }))] };
  });
}

export const TYPEABLE_ACTIONS = CATALOG.filter((it): it is CatalogEntry & Typeable => it.command !== undefined);

/** The flags of all of a command's forms, each once. */
export function flagsOf(forms: Form[]): Flag[] {
  const all = forms.flatMap(({ flags }) => flags);
  return all.filter((flag, index) => all.findIndex((it) => longName(it) === longName(flag)) === index);
}

export const isRepeatable = (forms: Form[], flag: Flag): boolean =>
  forms.some(({ entry }) => entry.types?.[fieldOf(flag)] === "list") && !placeholderOf(flag)?.includes(",");

const verbsOf = ({ words }: Form): string[] => words.flatMap(({ field, text }) => (field ? [] : text));

/** The selectors that do nothing but pick the form, such as --export. */
const switchesOf = ({ selectors, flags }: Form): string[] =>
  selectors.filter((it) => flags.some((flag) => longName(flag) === it && !placeholderOf(flag)));

function fits(form: Form, forms: Form[], args: string[], given: GivenFlags): boolean {
  const { words, selectors } = form;
  const [verbs, isSwitched] = [verbsOf(form).join(), switchesOf(form).length > 0];
  // Such a flag is never passed over, or a command to print something could start work.
  const asksForAnother = forms.some(
    (it) => verbsOf(it).join() === verbs && switchesOf(it).some((name) => name in given),
  );
  if (asksForAnother && !isSwitched) return false;
  const hasRoom = args.length <= words.length || words.some((it) => it.variadic) || verbs !== "" || isSwitched;
  const isTyped = ({ field, text, required }: Word, at: number): boolean =>
    field ? !required || at < args.length : args[at] === text;
  return hasRoom && words.every(isTyped) && selectors.every((it) => it in given);
}

/** Of the forms that fit, the one that names the most fixed words and flags. */
export function selectForm(forms: Form[], args: string[], given: GivenFlags): Form {
  const weight = (form: Form): number => verbsOf(form).length + form.selectors.length;
  const fitting = forms.length === 1 ? forms : forms.filter((it) => fits(it, forms, args, given));
  const [form] = fitting.toSorted((a, b) => weight(b) - weight(a));
  if (form) return form;
  const list = forms.map((it) => `  ${describeForm(it)}`).join("\n");
  const meant = mistypedVerb(forms, args);
  throw new UsageError(`That is none of these:\n${list}${meant ? `\nDid you mean "${meant}"?` : ""}`);
}

function mistypedVerb(forms: Form[], args: string[]): string | undefined {
  for (const [at, arg] of args.entries()) {
    const verbs = forms.flatMap(({ words }) => (words[at] && !words[at].field ? words[at].text : []));
    if (verbs.length > 0 && !isTaskId(arg)) return verbs.includes(arg) ? undefined : nearest(arg, verbs);
  }
  return undefined;
}

export const describeForm = ({ command, words, selectors }: Form): string =>
  [command, ...words.map(({ text }) => text.replace(/\btask\b/, "id")), ...selectors].join(" ");

export const isTaskId = (word = ""): boolean => /^#?\d+$/.test(word);

/** A number for the action to validate. People also write a task as #12, and dollars as $5. */
export function numberArgument(given: unknown): number | undefined {
  if (given === undefined) return undefined;
  return Number(/^[#$]?(\d*\.?\d+)\$?$/.exec(String(given))?.[1]);
}

function convert({ entry }: Form, field: string, value: unknown): unknown {
  const type = entry.types?.[field];
  if (type === "number") return numberArgument(value);
  return type === "list" && typeof value === "string" ? value.split(",") : value;
}

/** The input that the flags give. A flag that belongs to another form of the command is passed over. */
export function inputFromFlags(form: Form, given: GivenFlags): Input {
  const input: Input = {};
  for (const flag of form.flags.filter((it) => longName(it) in given)) {
    const [name, field] = [longName(flag), fieldOf(flag)];
    if (flag.value !== undefined && (input[field] ?? flag.value) !== flag.value)
      throw new UsageError(`${name} contradicts --${field} ${input[field]}. Leave one out.`);
    if (placeholderOf(flag)) input[field] ??= convert(form, field, given[name]);
    // --no-fork clears `fork`, and --no-verify sets `noVerify`.
    else input[field] = flag.value ?? name !== `--no-${field}`;
  }
  return input;
}

export function inputFrom(form: Form, args: string[], given: GivenFlags): Input {
  const input = inputFromFlags(form, given);
  for (const [at, { field, text, variadic }] of form.words.entries()) {
    if (!field) Object.assign(input, form.entry.command.verbs?.[text]);
    else if (at < args.length) input[field] = variadic ? args.slice(at) : convert(form, field, args[at]);
  }
  return input;
}
