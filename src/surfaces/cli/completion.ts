import { UsageError } from "../../core/errors.js";

// Each script asks `baton __complete WORD…` for lines of a value, a tab and a description (see candidates.ts).
// If that fails, the word is a path or free text, and the shell offers files.

const BASH = String.raw`_baton() {
  local output line lines=()
  COMPREPLY=()
  output=$("$1" __complete "@{COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null) || return 0
  compopt +o default 2>/dev/null
  while IFS= read -r line; do [[ $line ]] && lines+=("$line"); done <<<"$output"
  for line in "@{lines[@]}"; do
    # Bash has no descriptions, so they join the values only while it lists several.
    if (( @{#lines[@]} > 1 )) && [[ $COMP_TYPE =~ ^(33|63|64)$ && $line == *$'\t'?* ]]; then
      printf -v line '%-14s  %s' "@{line%%$'\t'*}" "@{line#*$'\t'}"
      COMPREPLY+=("@{line:0:@{COLUMNS:-80}-1}")
    else
      # Bash inserts it as it is, and a repository is named after its folder.
      printf -v line %q "@{line%%$'\t'*}"
      COMPREPLY+=("$line")
    fi
  done
}
complete -o default -F _baton baton`;

const ZSH = String.raw`#compdef baton
_baton() {
  local output line
  local -a candidates
  output=$(@{(Q)words[1]} __complete "@{(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null) || { _files; return }
  for line in @{(f)output}; do
    candidates+=("@{@{@{line//\\/\\\\}//:/\\:}/$'\t'/:}")
  done
  _describe -V baton candidates
}
if [[ $funcstack[1] == _baton ]]; then _baton "$@"; else compdef _baton baton; fi`;

const FISH = `function __baton_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    $words[1] __complete $words[2..] "$current" 2>/dev/null; or __fish_complete_path "$current"
end
complete -c baton -e
complete -c baton -f -k -a '(__baton_complete)'`;

const SCRIPTS = new Map(Object.entries({ bash: BASH, zsh: ZSH, fish: FISH }));

export function completionScript(shell: string): string {
  const script = SCRIPTS.get(shell);
  if (!script) throw new UsageError("Name the shell: bash, zsh or fish.");
  // A template cannot hold the shells' own "${", so the scripts spell it "@{".
  return script.replaceAll("@{", () => "${");
}
