import type { Command } from "commander";
import { isTaskId } from "../usage.js";

// Inside a task's worktree, a command that starts with an id may go without it.

export const takesTaskId = (parameters: string[]): boolean => /^[<[]id\b/.test(parameters[0] ?? "");

/** Commander would refuse the command before it is known where it runs, so `withTaskId` does the counting. */
export function allowMissingId(command: Command): void {
  if (command.registeredArguments[0]?.name() !== "id") return;
  command.usage(command.usage().replace("<id>", "[id]"));
  for (const argument of command.registeredArguments) argument.required = false;
}

/** The arguments with the id in front. A leading number is the id, unless the command would then lack its text. */
export function withTaskId(parameters: string[], command: Command, taskHere: number | undefined): string[] {
  const given = command.args;
  const required = parameters.filter((it) => it.startsWith("<"));
  const hasRoom = given.length < parameters.length || parameters.some((it) => it.includes("..."));
  const hasId = isTaskId(given[0]) && given.length >= required.length;
  const args = taskHere !== undefined && hasRoom && !hasId ? [String(taskHere), ...given] : given;
  const missing = required[args.length]?.replace(/\W/g, "");
  if (missing === "id")
    command.error("error: missing required argument 'id'. Only inside a task's worktree may it be left out");
  if (missing) command.error(`error: missing required argument '${missing}'`);
  return args;
}
