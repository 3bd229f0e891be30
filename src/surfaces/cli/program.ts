import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { backUpIfDue } from "../../features/backups/daily.js";
import type { CliCommand } from "./command.js";
import { acceptCommands } from "./commands/accept.js";
import { backupCommands } from "./commands/backups.js";
import { controlCommands } from "./commands/control.js";
import { fileCommands } from "./commands/files.js";
import { hubCommands } from "./commands/hub.js";
import { nodeCommand } from "./commands/nodes.js";
import { opinionCommands } from "./commands/opinions.js";
import { policyCommands } from "./commands/policy.js";
import { projectCommands } from "./commands/project.js";
import { queryCommands } from "./commands/queries.js";
import { repositoryCommands } from "./commands/repositories.js";
import { screenCommands } from "./commands/screens.js";
import { setupCommands } from "./commands/setup.js";
import { shellCommands } from "./commands/shell.js";
import { specCommand } from "./commands/spec.js";
import { startCommands } from "./commands/start.js";
import { toolCommands } from "./commands/tools.js";
import { allowMissingId, takesTaskId, withTaskId } from "./implied-id.js";
import { type GlobalOptions, openSession } from "./session.js";

const GROUPS: Record<string, CliCommand[]> = {
  "Start work:": startCommands,
  "Screens:": [...screenCommands, ...hubCommands],
  "Second opinions:": opinionCommands,
  "Look:": queryCommands,
  "Answer and direct:": controlCommands,
  "Guard:": [specCommand, ...policyCommands],
  "Work in a task's folder:": shellCommands,
  "Files:": fileCommands,
  "Finish:": acceptCommands,
  "This repository:": projectCommands,
  "Many repositories:": repositoryCommands,
  "Other tools and machines:": [...toolCommands, nodeCommand],
  "Set up:": [...setupCommands, ...backupCommands],
};

/** The names that other tools have taught people. */
const ALIASES: Record<string, string> = { list: "status", open: "show", accept: "merge" };

function namesOf({ usage, alias }: CliCommand): string[] {
  const [name = ""] = usage.split(" ");
  return [name, alias, ALIASES[name]].flatMap((it) => it ?? []);
}

function register(program: Command, group: string, spec: CliCommand): void {
  const command = program.command(spec.usage).description(spec.summary).helpGroup(group);
  command.aliases(namesOf(spec).slice(1));
  for (const [flags, help, repeatable] of spec.options ?? []) {
    if (repeatable) command.option(flags, help, (value, earlier: string[] = []) => [...earlier, value]);
    else command.option(flags, help);
  }
  if (takesTaskId(spec)) command.addHelpText("after", "\nInside a task's worktree, the id may be left out.");
  command.addHelpText("after", `\nExample:\n  ${spec.example}`);
  command.action(async () => {
    const session = openSession(program.opts<GlobalOptions>(), spec.runsWithoutStore);
    const args = takesTaskId(spec) ? withTaskId(spec, command, session.taskHere) : command.processedArgs.flat();
    process.exitCode = (await spec.run(session, args, command.opts(), program)) ?? 0;
    // Workers take the daily backup. This is for a day on which none runs, and spares the commands that must be quick.
    if (!spec.runsWithoutStore && !["list", "new"].includes(command.name()))
      backUpIfDue(session.context.app, { onlyIfQuick: true });
  });
}

/** Setting up every command is a twentieth of a short command's time, so if `args` names one, only that is set up. */
export function buildProgram(args: string[]): Command {
  const program = new Command("baton")
    .description(
      "Give coding agents work, guard what they do, check the result, and land it.\nWith no command, lists the open tasks.",
    )
    .version(manifest.version)
    .option("-C <dir>", "act as if started in this folder")
    .option("--repo <name>", "act in this registered repository")
    .option("--config <file>", "use this file in place of your own settings")
    .option("--json", "print one JSON value (JSON lines when following)")
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .showHelpAfterError("Add --help for usage and an example.")
    .addHelpText("after", '\nExample:\n  baton new "fix the retry bug" --check "npm test"')
    .hook("preSubcommand", (_program, command) => allowMissingId(command))
    .exitOverride();
  const all = Object.entries(GROUPS).flatMap(([group, commands]) => commands.map((spec) => ({ group, spec })));
  const name = commandIn(args);
  const named = all.find(({ spec }) => name !== "completion" && namesOf(spec).includes(name ?? ""));
  for (const { group, spec } of named ? [named] : all) register(program, group, spec);
  return program;
}

function commandIn(args: string[]): string | undefined {
  const takesValue = (flag: string | undefined): boolean => flag === "-C" || flag === "--repo" || flag === "--config";
  return args.find((arg, index) => !arg.startsWith("-") && !takesValue(args[index - 1]));
}

/** With no command, `baton` lists. Commander's own default command would swallow a mistyped one. */
export function withDefaultCommand(args: string[]): string[] {
  const isWhole = commandIn(args) !== undefined || args.some((arg) => ["-h", "--help"].includes(arg));
  return isWhole ? args : ["list", ...args];
}
