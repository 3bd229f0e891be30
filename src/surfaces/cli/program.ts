import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { COMMAND_GROUPS } from "../../engine/actions/action.js";
import { backUpIfDue } from "../../features/backups/daily.js";
import { columns } from "../../text/format.js";
import {
  commandName,
  describeForm,
  type Form,
  fieldOf,
  flagsOf,
  formsOf,
  type GivenFlags,
  type Input,
  inputFrom,
  isRepeatable,
  placeholderOf,
  selectForm,
  TYPEABLE_ACTIONS,
  type Typeable,
} from "../usage.js";
import { commandIn } from "./arguments.js";
import { EXIT, type Handler, type SurfaceCommand } from "./command.js";
import { SURFACE_COMMANDS } from "./commands/index.js";
import { list } from "./commands/list.js";
import { allowMissingId, takesTaskId, withTaskId } from "./implied-id.js";
import { type GlobalOptions, openSession, readStdin } from "./session.js";

const COMMANDS: Typeable[] = [...TYPEABLE_ACTIONS, ...SURFACE_COMMANDS];

/** Those of its main action come first. */
export function formsOfCommand(name: string): Form[] {
  const entries = COMMANDS.filter((it) => commandName(it) === name);
  return entries.sort((a, b) => Number(!a.command.help) - Number(!b.command.help)).flatMap(formsOf);
}

/** The arguments of all of a command's forms together, as commander spells them. */
function parametersOf(forms: Form[]): string[] {
  const count = Math.max(...forms.map(({ words }) => words.length));
  return Array.from({ length: count }, (_, at) => {
    const words = forms.flatMap((it) => it.words[at] ?? []);
    const fields = new Set(words.map(({ field }) => field));
    const only = fields.size === 1 ? (words[0]?.field ?? "verb") : fields.has(undefined) ? "verb" : "value";
    const name = `${fields.has("task") ? "id" : only}${words.some((it) => it.variadic) ? "..." : ""}`;
    return forms.every((it) => it.words[at]?.required) ? `<${name}>` : `[${name}]`;
  });
}

function givenFlags(command: Command): GivenFlags {
  const given = command.options.filter((it) => command.getOptionValueSource(it.attributeName()) === "cli");
  return Object.fromEntries(given.map((it) => [it.long, it.negate || command.getOptionValue(it.attributeName())]));
}

/** Text may be given as `-`, to read it from stdin. */
async function readTextInputs({ words, flags }: Form, input: Input): Promise<void> {
  const textFlags = flags.filter((it) => ["text", "token", "json"].includes(placeholderOf(it) ?? ""));
  const textArguments = words.flatMap(({ field, readsStdin }) => (readsStdin && field) || []);
  for (const field of [...textArguments, ...textFlags.map(fieldOf)])
    if (input[field] === "-") input[field] = await readStdin();
}

async function loadHandler(entry: Typeable): Promise<Handler> {
  if ("run" in entry) return (entry as SurfaceCommand).run;
  if (entry.name === "list") return list;
  return (await import("./commands/handlers.js")).handlerFor(entry.name);
}

async function run(program: Command, command: Command, forms: Form[]): Promise<void> {
  const withoutStore = forms.some(({ entry }) => entry.runsWithoutStore);
  const session = openSession(program.opts<GlobalOptions>(), withoutStore);
  const [parameters, given] = [parametersOf(forms), givenFlags(command)];
  const args = takesTaskId(parameters) ? withTaskId(parameters, command, session.taskHere) : command.args;
  const form = selectForm(forms, args, given);
  const input = inputFrom(form, args, given);
  await readTextInputs(form, input);
  if (form.entry.command.interruptible) session.catchInterrupts();
  const handler = await loadHandler(form.entry);
  process.exitCode = (await handler(session, input, { form, args, flags: given })) ?? EXIT.success;
  // Workers take the daily backup. This is for a day on which none runs, and spares the commands that must be quick.
  if (!withoutStore && !["list", "new"].includes(command.name()))
    backUpIfDue(session.context.app, { onlyIfQuick: true });
}

function register(program: Command, main: Typeable): void {
  const forms = formsOfCommand(commandName(main));
  const { help, aliases = [] } = main.command;
  const parameters = parametersOf(forms);
  const command = program
    .command([commandName(main), ...parameters].join(" "))
    .description(help?.summary ?? main.summary)
    .helpGroup(`${help?.group}:`)
    .aliases(aliases);
  for (const flag of flagsOf(forms)) {
    if (isRepeatable(forms, flag)) command.option(flag.spec, flag.help, (value, all: string[] = []) => [...all, value]);
    else command.option(flag.spec, flag.help);
  }
  const rows = forms.map((it) => [`  ${describeForm(it)}`, it.entry.summary]);
  if (new Set(forms.map(({ entry }) => entry)).size > 1)
    command.addHelpText("after", () => `\nForms:\n${columns(rows)}`);
  if (takesTaskId(parameters)) command.addHelpText("after", "\nInside a task's worktree, the id may be left out.");
  command.addHelpText("after", `\nExample:\n  ${help?.example}`).action(() => run(program, command, forms));
}

/** It opens no store, so it works whatever state that is in. */
function registerHelp(program: Command): void {
  program
    .command("help [command]")
    .description("Show the everyday commands, or one command's options")
    .helpGroup("Set up:")
    .option("-a, --all", "list every command")
    .addHelpText("after", "\nExample:\n  baton help --all")
    .action(async (name, { all = false }) => (await import("./help.js")).printHelp(program, name, all));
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
    .option("--no-pager", "print a long diff or log without the pager")
    .helpCommand(false)
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (it) => [it.name(), ...it.aliases()].join(", ") })
    .showHelpAfterError("Add --help for usage and an example.")
    .hook("preSubcommand", (_program, command) => allowMissingId(command))
    .exitOverride();
  const mains = COMMANDS.filter(({ command }) => command.help);
  const name = commandIn(args) ?? "";
  const named = mains.find((it) => [commandName(it), ...(it.command.aliases ?? [])].includes(name));
  for (const main of named ? [named] : mains.sort(inHelpOrder)) register(program, main);
  if (!named) registerHelp(program);
  return program;
}

function inHelpOrder(a: Typeable, b: Typeable): number {
  const groupOf = ({ command }: Typeable): number => COMMAND_GROUPS.indexOf(command.help?.group ?? "Set up");
  return groupOf(a) - groupOf(b) || commandName(a).localeCompare(commandName(b));
}
