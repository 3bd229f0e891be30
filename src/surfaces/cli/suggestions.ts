import type { Command } from "commander";
import { UsageError } from "../../core/errors.js";
import { nearest } from "../../core/spelling.js";
import { shellLine } from "../../system/shell.js";
import { countCharacters, oneLine } from "../../text/format.js";
import { isTaskId } from "../usage.js";

/** What other tools call Baton's commands. They are only suggested, since a guess must not stop or close anything. */
const OTHER_NAMES: Record<string, string[]> = {
  accept: ["apply", "land"],
  allow: ["approve"],
  close: ["delete", "discard", "remove", "rm"],
  list: ["pending", "ps", "sessions", "tasks"],
  new: ["add", "create", "start", "task"],
  open: ["info", "view"],
  reject: ["deny"],
  rerun: ["continue", "resume", "retry"],
  spec: ["plan"],
  stop: ["abort", "cancel", "kill"],
  tui: ["board"],
  ui: ["web"],
  "--version": ["version"],
};

function guess(program: Command, typed: string): string | undefined {
  if (isTaskId(typed)) return `open ${typed.replace("#", "")}`;
  // A request that was cut short must not be offered for pasting.
  if (/\S\s+\S/.test(typed))
    return shellLine(["new", oneLine(typed, 200, countCharacters) === typed.trim() ? typed.trim() : "TEXT"]);
  const meanings = new Map([
    ...program.commands.flatMap((it) => [it.name(), ...it.aliases()]).map((name) => [name, name] as const),
    ...Object.entries(OTHER_NAMES).flatMap(([name, others]) => others.map((other) => [other, name] as const)),
  ]);
  const names = [...meanings.keys()];
  const letters = (word: string): string => [...word.toLowerCase()].sort().join("");
  const reordered = names.find((name) => letters(name) === letters(typed));
  const begun = names.find((name) => typed.length > 2 && name.startsWith(typed.toLowerCase()));
  return meanings.get(typed) ?? meanings.get(reordered ?? begun ?? nearest(typed, names) ?? "");
}

export function unknownCommand(program: Command, typed: string): UsageError {
  const meant = typed.trim() && guess(program, typed);
  const advice = meant ? `Did you mean: baton ${meant}` : "To list them: baton help --all";
  return new UsageError(`There is no command "${oneLine(typed, 40)}". ${advice}`);
}
