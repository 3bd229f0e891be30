import type { Command } from "commander";
import { type Paint, painterFor, paragraphs } from "../../text/format.js";
import { findCommand } from "./arguments.js";
import { printPaged } from "./pager.js";
import type { GlobalOptions } from "./session.js";
import { unknownCommand } from "./suggestions.js";

const USAGE_WIDTH = 20;

/** The overview must fit 45 lines of 80 columns, so it has shorter words than the commands' own summaries. */
const EVERYDAY: Record<string, [usage: string, summary: string][]> = {
  "Start work": [
    ["new TEXT", "Start a task in the background, in its own worktree"],
    ["run TEXT", "Do a task here and now, printing as it goes"],
    ["batch FILE", "Start a task for each item of a Markdown list"],
    ["handoff TEXT", "Offer your unfinished work to your phone or Telegram"],
    ["chat", "Talk with an agent in this folder"],
  ],
  Look: [
    ["list", "List open tasks, those that need you first"],
    ["open ID", "Show a task and what to do next"],
    ["diff ID", "Show its change"],
    ["log ID", "Show what it has done; --follow keeps watching"],
    ["tui", "Open the board, a full-screen view of the tasks"],
    ["ui", "Open the web app"],
  ],
  "Answer and direct": [
    ["allow ID", "Say yes to its request"],
    ["reject ID", "Say no to it"],
    ["answer ID TEXT", "Answer its question"],
    ["steer ID TEXT", "Tell the agent something while it works"],
    ["rerun ID [TEXT]", "Run it again, or send it back with a message"],
    ["stop ID", "Stop its work, keeping its files"],
  ],
  Finish: [
    ["review ID", "Have another agent review the change"],
    ["accept ID", "Land the change as one commit"],
    ["pr ID", "Open a pull request and follow it to the merge"],
    ["close ID", "Close the task without landing it"],
  ],
  "Set up": [
    ["init", "Prepare this repository"],
    ["doctor", "Check that everything Baton needs is in place"],
    ["demo", "Watch a sample task, with no key"],
    ["pair", "Pair a phone"],
  ],
};

export function overview(program: Command, paint: Paint): string {
  const row = ([usage, summary]: [string, string]): string => {
    const aliases = findCommand(program, usage.split(" ")[0])?.aliases() ?? [];
    const also = aliases.length > 0 ? paint("dim", ` (${aliases.join(", ")})`) : "";
    return `  ${usage.padEnd(USAGE_WIDTH - 2)}${summary}${also}`;
  };
  const groups = Object.entries(EVERYDAY).map(([title, rows]) => [paint("bold", title), ...rows.map(row)].join("\n"));
  return paragraphs(
    `Give coding agents work, guard what they do, check the result, and land it.
Usage: baton [-C DIR] [--repo NAME] [--json] COMMAND`,
    ...groups,
    `Example: baton new "fix the retry bug" --check "npm test"
One command's options: baton COMMAND --help
All ${program.commands.length} commands: baton help --all`,
  );
}

export async function printHelp(program: Command, name: string | undefined, all: boolean): Promise<void> {
  const command = findCommand(program, name);
  if (command) command.help();
  if (name !== undefined) throw unknownCommand(program, name);
  if (all) return printPaged(program.helpInformation(), program.opts<GlobalOptions>());
  process.stdout.write(`${overview(program, painterFor(process.stdout, process.env))}\n`);
}
