import type { Command, Option } from "commander";
import { AGENT_FACTS } from "../../agents/facts.js";
import { EFFORTS } from "../../core/agent.js";
import { landedCommit } from "../../core/lifecycle.js";
import { MODE_SUMMARIES, MODES } from "../../core/mode.js";
import { OPEN_STATES, stateOf, TASK_STATES, type Task, type TaskState } from "../../core/task.js";
import { type App, openApp } from "../../engine/app.js";
import * as features from "../../features/index.js";
import { namedRepositories } from "../../features/repos/registry.js";
import { oneLine } from "../../text/format.js";
import { type Form, fieldOf, flagsOf, longName } from "../usage.js";
import { commandIndex, findCommand } from "./arguments.js";
import { EXIT } from "./command.js";
import { buildProgram, formsOfCommand } from "./program.js";

export type Candidate = [value: string, description: string];

const TASKS_PER_STATE = 50;
const DESCRIPTION_CHARS = 100;

/** An open task can have a part that has landed. */
const hasLanded = (task: Task): boolean =>
  task.ending ? landedCommit(task) !== undefined : Boolean(task.acceptedParts?.length);

/** The commands that apply to only some tasks. The others are offered every open task. */
const TASKS_FOR: Record<string, { states: readonly TaskState[]; applies?(task: Task): boolean }> = {
  allow: { states: ["needs_you"] },
  answer: { states: ["needs_you"] },
  reject: { states: ["needs_you"] },
  reopen: { states: ["done"] },
  revert: { states: TASK_STATES, applies: hasLanded },
};

function tasksFor(command: string, { store }: App): Candidate[] {
  const { states, applies = () => true } = TASKS_FOR[command] ?? { states: OPEN_STATES };
  return store.tasks
    .inStates(states, TASKS_PER_STATE)
    .filter(applies)
    .map((task) => [String(task.id), `${task.title} (${stateOf(task).replace("_", " ")})`]);
}

const undescribed = (values: readonly string[]): Candidate[] => values.map((value) => [value, ""]);

const commandsOf = (program: Command): Candidate[] => program.commands.map((it) => [it.name(), it.description()]);

/** The values of an input field. Undefined if they cannot be listed. */
function valuesOf(field: string, command: string, app: () => App): Candidate[] | undefined {
  switch (field) {
    case "task":
    case "tasks":
    case "after":
    case "on":
      return tasksFor(command, app());
    case "repo":
      return namedRepositories(app()).map(({ name, path }) => [name, path]);
    case "mode":
      return MODES.map((mode) => [mode, MODE_SUMMARIES[mode]]);
    case "agent":
      return undescribed(["auto", ...AGENT_FACTS.names]);
    case "effort":
      return undescribed(EFFORTS);
    case "state":
      return undescribed(TASK_STATES);
    case "shell":
      return undescribed(["bash", "zsh", "fish"]);
    default:
      return undefined;
  }
}

/** What the forms that agree with the arguments so far take next. */
function nextArguments(forms: Form[], args: string[], app: () => App): Candidate[] | undefined {
  const lists = forms.flatMap(({ words, entry, command }) => {
    const agrees = words.slice(0, args.length).every(({ field, text }, at) => field || text === args[at]);
    const next = words[args.length] ?? words.find(({ variadic }) => variadic);
    if (!agrees || !next) return [];
    return [next.field ? valuesOf(next.field, command, app) : [[next.text, entry.summary] as Candidate]];
  });
  const known = lists.filter((list) => list !== undefined);
  return lists.length > 0 && known.length === 0 ? undefined : known.flat();
}

function candidatesAfter(before: string[], isOption: boolean, app: () => App): Candidate[] | undefined {
  if (before.includes("--")) return undefined;
  const program = buildProgram(before);
  const at = commandIndex(before);
  const command = findCommand(program, before[at]);
  const name = command?.name() ?? "";
  const forms = formsOfCommand(name);
  const options = [...(command?.options ?? []), ...program.options];
  const optionWithValue = (word: string | undefined): Option | undefined =>
    options.find(({ required, short, long }) => required && word !== undefined && [short, long].includes(word));

  const option = optionWithValue(before.at(-1));
  if (option) {
    const flag = flagsOf(forms).find((it) => longName(it) === option.long);
    return valuesOf(flag ? fieldOf(flag) : option.attributeName(), name, app);
  }
  if (isOption) {
    const own = options.map(({ long, short, description }): Candidate => [long ?? short ?? "", description]);
    return [...own, ["--help", "show the usage and an example"]];
  }
  if (at === -1 || name === "help") return commandsOf(program);
  const args = before.filter(
    (word, index) => index > at && !word.startsWith("-") && !optionWithValue(before[index - 1]),
  );
  return nextArguments(forms, args, app);
}

/** What the last of the words could become. Undefined if it is a path or free text. */
export function candidatesFor(words: string[], app: () => App): Candidate[] | undefined {
  const current = words.at(-1) ?? "";
  const all = candidatesAfter(words.slice(0, -1), current.startsWith("-"), app);
  return all?.filter(([value], at) => value.startsWith(current) && all.findIndex(([other]) => other === value) === at);
}

/** It only reads the store: pressing Tab must not recover or start any work. */
export function printCandidates(words: string[]): void {
  let app: App | undefined;
  const candidates = candidatesFor(words, () => {
    app ??= openApp(process.env, features);
    return app;
  });
  if (!candidates) process.exitCode = EXIT.failed;
  for (const [value, description] of candidates ?? [])
    process.stdout.write(`${value}${description && "\t"}${oneLine(description, DESCRIPTION_CHARS)}\n`);
}
