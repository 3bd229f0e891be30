import { COMMAND_GROUPS } from "../../src/engine/actions/action.js";
import { CATALOG } from "../../src/features/catalog.js";
import { SURFACE_COMMANDS } from "../../src/surfaces/cli/commands/index.js";
import { buildProgram } from "../../src/surfaces/cli/program.js";
import {
  commandName,
  describeForm,
  type Form,
  flagsOf,
  formsOf,
  longName,
  TYPEABLE_ACTIONS,
  type Typeable,
} from "../../src/surfaces/usage.js";
import { code, GENERATED, page, plain, table } from "./markdown.js";

// The catalog's own order depends on the module loader.
const ALL: Typeable[] = [...TYPEABLE_ACTIONS, ...SURFACE_COMMANDS].sort((a, b) =>
  String(a.command.usage).localeCompare(String(b.command.usage), "en"),
);

const INTRODUCTION = `\`baton COMMAND --help\` prints the same in a terminal. \`<this>\` is required, \`[this]\` is optional, and \`|-\` means
that \`-\` reads the text from stdin. [Using the command line](command-line.md) covers exit codes and JSON.`;

const mainCommandsOf = (group: string): Typeable[] => ALL.filter(({ command }) => command.help?.group === group);

/** A flag that picks the form is shown with its value, as in "open <id> --run <n>". */
function usageOf(form: Form): string {
  const selectors = form.selectors.map((name) => form.flags.find((flag) => longName(flag) === name)?.spec ?? name);
  return `baton ${describeForm({ ...form, selectors })}`;
}

function section(main: Typeable): string[] {
  const name = commandName(main);
  const { help, aliases = [] } = main.command;
  const entries = [main, ...ALL.filter((it) => it !== main && commandName(it) === name)];
  const forms = entries.flatMap(formsOf);
  const usages = entries.map((entry) => {
    const spellings = formsOf(entry).map((form) => code(usageOf(form)));
    const summary = (entries.length === 1 && help?.summary) || entry.summary;
    return `- ${spellings.join(" or ")}: ${plain(summary)}.`;
  });
  const selectors = forms.flatMap((it) => it.selectors);
  const options = flagsOf(forms)
    .filter((flag) => flag.spec !== longName(flag) || !selectors.includes(flag.spec))
    .map((flag) => [code(flag.spec), plain(flag.help)]);
  return [
    `### ${name}`,
    usages.join("\n"),
    aliases.length > 0 ? `Also called ${aliases.map(code).join(" or ")}.` : "",
    options.length > 0 ? table(["Option", "Meaning"], options) : "",
    `Example: ${code(help?.example ?? "")}`,
  ];
}

function toolsTable(): string {
  const rows = CATALOG.flatMap(({ tool, summary }) => (tool ? [[code(tool), plain(summary)]] : []));
  return table(["Tool of `baton mcp`", "What it does"], rows.sort());
}

export function commandsPage(): string {
  const contents = COMMAND_GROUPS.map((group) => {
    const links = mainCommandsOf(group).map((it) => `[${commandName(it)}](#${commandName(it)})`);
    return [group, links.join(", ")];
  });
  const globalOptions = buildProgram([]).options.map((it) => [code(it.flags), plain(it.description)]);
  return page([
    GENERATED,
    "# Commands",
    INTRODUCTION,
    table(["Group", "Commands"], contents),
    table(["Option of every command", "Meaning"], globalOptions),
    ...COMMAND_GROUPS.flatMap((group) => [`## ${group}`, ...mainCommandsOf(group).flatMap(section)]),
    "## MCP tools",
    toolsTable(),
  ]);
}
