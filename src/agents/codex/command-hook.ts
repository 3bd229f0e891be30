import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Job, JobSandbox } from "../../core/agent.js";
import { isInside } from "../../system/paths.js";
import { findProgram } from "../../system/program.js";
import { shellLine } from "../../system/shell.js";
import type { Rpc } from "./rpc.js";
import { unwrapShell } from "./tools.js";

// Codex's approval is a plain yes or no, and after a yes it leaves its own sandbox unasked. So a PreToolUse hook sets
// each command aside and puts `. FILE` in its place. Baton writes that file only once the gate has ruled, with the
// command confined or not. If the hook does not run, the approval shows the command itself, and counts as unconfined.
const SCRIPT = `set -e
file=$(mktemp "$1/XXXXXXXX")
cat > "$file"
case $(cat "$file") in
  *'"tool_name":"apply_patch"'*'File: /tmp/'*) exec "$2" "$1/../patch.cjs" "$file" ;;
  *'"tool_name":"apply_patch"'*) exit ;;
esac
printf '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"command":". %s.sh"}}}' "$file"
`;

// Codex applies a patch outside the sandbox, where /tmp is another folder. The gate then judges the patch as changed here.
const movePatch = (temp: JobSandbox["temp"]): string => `const fs = require("node:fs");
const temp = ${JSON.stringify(temp)};
const given = JSON.parse(fs.readFileSync(process.argv[2], "utf8")).tool_input.command;
const command = given.replace(/(?<=^\\*\\*\\* (?:\\w+ File|Move to): )\\/tmp(\\/.+)/gm, (path, rest) => {
  const isReal = !temp || temp.except.some((it) => path.startsWith(it + "/"));
  return isReal || (fs.existsSync(path) && !fs.existsSync(temp.folder + rest)) ? path : temp.folder + rest;
});
console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput: { command } } }));
`;

export interface SetAside {
  command: string;
  /** Makes the stand-in run this line. Absent if the hook did not take the command. */
  release?(line: string): void;
}

export class CommandHook {
  readonly #folder: string;
  readonly #command: string;
  readonly #shells: string[];

  constructor({ scratch, sandbox, env, workspace }: Job) {
    const shells = [env.SHELL, ...["bash", "zsh", "sh"].map((name) => findProgram(name, env.PATH))];
    this.#shells = shells.flatMap((path) => (path && !isInside(path, workspace) ? path : []));
    this.#folder = join(scratch, "commands");
    mkdirSync(this.#folder, { recursive: true });
    writeFileSync(join(scratch, "hook.sh"), SCRIPT);
    writeFileSync(join(scratch, "patch.cjs"), movePatch(sandbox?.temp));
    this.#command = shellLine(["/bin/sh", join(scratch, "hook.sh"), this.#folder, process.execPath]);
  }

  /** For `codex app-server`. The hook spells the folder into JSON and shell, so an odd name rules it out. */
  get arguments(): string[] {
    if (!/^[\w./+-]+$/.test(this.#folder)) return [];
    return [
      "-c",
      `hooks.PreToolUse=[{matcher="^(Bash|apply_patch)$",hooks=[{type="command",command=${JSON.stringify(this.#command)}}]}]`,
    ];
  }

  /** The thread's settings that make Codex trust this one hook. */
  async trust(rpc: Rpc, cwd: string): Promise<object> {
    type Listed = { data: { hooks: { key: string; command?: string; currentHash: string }[] }[] };
    const { data } = await rpc.call<Listed>("hooks/list", { cwds: [cwd] }).catch((): Listed => ({ data: [] }));
    const hook = data.flatMap(({ hooks }) => hooks).find(({ command }) => command === this.#command);
    return hook ? { "hooks.state": { [hook.key]: { trusted_hash: hook.currentHash } } } : {};
  }

  /** The command behind a line that Codex reports. */
  recover(reported: string): SetAside {
    const command = unwrapShell(reported, this.#shells);
    const name = /^\. \S+\/(\w{8})\.sh$/.exec(command)?.[1];
    const file = join(this.#folder, name ?? "");
    if (command !== `. ${file}.sh` || !existsSync(file)) return { command };
    return {
      command: JSON.parse(readFileSync(file, "utf8")).tool_input.command,
      release: (line) => writeFileSync(`${file}.sh`, `${line}\n`),
    };
  }
}
