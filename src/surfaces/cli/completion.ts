import type { Command } from "commander";
import { UsageError } from "../../core/errors.js";
import { shellLine } from "../../system/shell.js";

const flagsOf = (command: Command): string[] => command.options.flatMap(({ long }) => long ?? []);

const arms = (program: Command, then: (flags: string) => string): string =>
  program.commands
    .map((it) => `    ${it.name()}) ${then([...flagsOf(it), ...flagsOf(program), "--help"].join(" "))} ;;`)
    .join("\n");

const SHELLS: Record<string, (program: Command, names: string) => string> = {
  bash: (program, names) => `_baton() {
  local words=
  case "\${COMP_WORDS[1]}" in
${arms(program, (flags) => `words="${flags}"`)}
  esac
  if [ "$COMP_CWORD" = 1 ]; then words="${names}"; elif [[ "\${COMP_WORDS[COMP_CWORD]}" != -* ]]; then words=; fi
  COMPREPLY=($(compgen -W "$words" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _baton baton`,

  zsh: (program, names) => `#compdef baton
_baton() {
  if (( CURRENT == 2 )); then compadd -- ${names}; return; fi
  if [[ $PREFIX != -* ]]; then _files; return; fi
  case $words[2] in
${arms(program, (flags) => `compadd -- ${flags}`)}
  esac
}
compdef _baton baton`,

  fish: (program) =>
    program.commands
      .flatMap((it) => [
        ["-f", "-n", "__fish_use_subcommand", "-a", it.name(), "-d", it.description()],
        ...[...it.options, ...program.options].flatMap(({ long, description }) =>
          long ? [["-n", `__fish_seen_subcommand_from ${it.name()}`, "-l", long.slice(2), "-d", description]] : [],
        ),
      ])
      .map((words) => shellLine(["complete", "-c", "baton", ...words]))
      .join("\n"),
};

export function completionScript(program: Command, shell: string): string {
  const write = Object.hasOwn(SHELLS, shell) && SHELLS[shell];
  if (!write) throw new UsageError("Name the shell: bash, zsh or fish.");
  return write(program, program.commands.map((it) => it.name()).join(" "));
}
