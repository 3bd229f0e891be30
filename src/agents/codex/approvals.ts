// How Codex is held to the gate: the policy of its thread, the hook that takes its commands,
// and the answers to its requests.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "unbash";
import { foldersDownTo, type ProjectDocument, readDocument } from "../../config/documents.js";
import { type Host, type Job, type JobSandbox, startFolder, type Verdict } from "../../core/agent.js";
import { describeCall, type Operation, type ToolCall } from "../../core/operation.js";
import { isInside } from "../../system/paths.js";
import { findProgram } from "../../system/program.js";
import { shellLine } from "../../system/shell.js";
import { quoteInstructions } from "../prompt.js";
import type { Rpc, ServerRequest } from "./protocol.js";

/** Of a folder's two instruction files, the first that has any text. */
function instructionsIn(workspace: string, folder: string): ProjectDocument[] {
  for (const name of [join(folder, "AGENTS.override.md"), join(folder, "AGENTS.md")]) {
    const text = readDocument(workspace, name);
    if (text) return [{ name, text }];
  }
  return [];
}

/** A resumed thread forgets its policy, so this is sent every time. */
export function threadSettings(job: Job, hookTrust: object): object {
  const { workspace, model, webSearch, projectTrusted } = job;
  const cwd = startFolder(job);
  const folders = foldersDownTo(workspace, cwd);
  const trust = { trust_level: projectTrusted ? "trusted" : "untrusted" };
  // Codex leaves out an untrusted project's AGENTS.md along with its hooks and servers.
  const documents = projectTrusted ? [] : folders.flatMap((folder) => instructionsIn(workspace, folder));
  return {
    cwd,
    model,
    approvalPolicy: "untrusted",
    approvalsReviewer: "user",
    // Every command and edit asks first, and Baton's sandbox takes the place of Codex's.
    sandbox: "danger-full-access",
    developerInstructions: quoteInstructions(workspace, documents),
    config: {
      ...hookTrust,
      // Left to itself, Codex trusts any folder that it may write in, and records that in the user's settings.
      projects: Object.fromEntries(folders.map((folder) => [join(workspace, folder), trust])),
      // The service searches on its own side, where nothing can ask first.
      ...(!webSearch && { web_search: "disabled" }),
      "features.default_mode_request_user_input": true,
      // A script that waits for the person's answer would otherwise have the model poll it twice a minute, at a price.
      "features.code_mode.default_exec_yield_time_ms": 86_400_000,
      suppress_unstable_features_warning: true,
    },
  };
}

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

const SYSTEM_SHELL = /^(\/usr(\/local)?|\/opt\/homebrew)?\/bin\/(ba|z|da)?sh$/;

/** Codex reports `/bin/bash -lc 'npm test'`. A person and a rule both know that as `npm test`. */
function unwrapShell(line: string, usersShells: string[]): string {
  const { commands, errors } = parse(line);
  const command = commands.length === 1 && !errors?.length ? commands[0]?.command : undefined;
  if (command?.type !== "Command" || command.prefix.length + command.redirects.length > 0) return line;
  const [flag, script, ...rest] = command.args.map((word) => (word.type === "Word" ? word.value : ""));
  const shell = command.name?.value ?? "";
  // The model can name a shell, and one of its own making would run outside the sandbox.
  const isWrapper =
    (SYSTEM_SHELL.test(shell) || usersShells.includes(shell)) && /^-l?c$/.test(flag ?? "") && rest.length === 0;
  return isWrapper && script ? script : line;
}

interface SetAside {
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
    const hook = `{type="command",command=${JSON.stringify(this.#command)}}`;
    return ["-c", `hooks.PreToolUse=[{matcher="^(Bash|apply_patch)$",hooks=[${hook}]}]`];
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

export interface Approvals {
  host: Host;
  job: Job;
  hook: CommandHook;
  /** The calls that have started. A request to change files names only its item. */
  calls: Map<string, ToolCall>;
  /** Codex's protocol has no place for the reason of a refusal, so it goes as a message. */
  tell(text: string): Promise<void>;
}

export async function answerRequest(
  request: ServerRequest,
  { host, job, hook, calls, tell }: Approvals,
  withdrawn: AbortSignal,
): Promise<object> {
  async function judge(id: string, operations?: Operation[], confinable?: boolean): Promise<Verdict> {
    const known = calls.get(id);
    const generic: Operation = { type: "tool", name: request.method, input: request.params };
    operations ??= known?.operations ?? [generic];
    const call = { id, tool: request.method, ...known, confinable, operations };
    const verdict = await host.authorize(call, withdrawn);
    if (verdict.type === "deny")
      await tell(`This was not allowed: ${describeCall(call, job.workspace)}\n${verdict.reason}`);
    return verdict;
  }

  const isAllowed = async (id: string, operations?: Operation[]): Promise<boolean> =>
    (await judge(id, operations)).type === "allow";

  const decide = async (id: string, operations?: Operation[]): Promise<object> => ({
    decision: (await isAllowed(id, operations)) ? "accept" : "decline",
  });

  switch (request.method) {
    case "item/commandExecution/requestApproval": {
      const { itemId, kind = "command", command, cwd, reason } = request.params;
      if (kind !== "command" || !command) return decide(itemId, [{ type: "tool", name: kind, input: request.params }]);
      const { command: line, release } = hook.recover(command);
      // Codex gives a reason only when the model asks to leave the sandbox.
      const outside = reason ? true : undefined;
      const operation: Operation = { type: "command", command: line, cwd: cwd ?? startFolder(job), outside };
      const verdict = await judge(itemId, [operation], release !== undefined);
      if (verdict.type === "allow") release?.(verdict.command ?? line);
      return { decision: verdict.type === "allow" ? "accept" : "decline" };
    }
    case "item/fileChange/requestApproval":
      return decide(request.params.itemId);
    case "item/permissions/requestApproval": {
      const { itemId, permissions } = request.params;
      const allowed = await isAllowed(itemId, [{ type: "tool", name: "request_permissions", input: permissions }]);
      return { permissions: allowed ? permissions : {}, scope: "turn" };
    }
    case "mcpServer/elicitation/request": {
      const { serverName, message } = request.params;
      const operation: Operation = { type: "tool", name: `mcp__${serverName}`, input: message };
      const allowed = await isAllowed(`mcp-${request.id}`, [operation]);
      return { action: allowed ? "accept" : "decline", content: allowed ? {} : null };
    }
    case "item/tool/requestUserInput": {
      const answers: Record<string, { answers: string[] }> = {};
      for (const { id, question, options } of request.params.questions) {
        const labels = options?.map(({ label }) => label) ?? [];
        const descriptions = options?.map(({ description }) => description);
        answers[id] = { answers: [await host.ask({ text: question, options: labels, descriptions }, withdrawn)] };
      }
      return { answers };
    }
    default: {
      const { id, method } = request as ServerRequest;
      if (!/approval/i.test(method)) throw new Error(`Baton does not support ${method}`);
      return decide(`request-${id}`);
    }
  }
}
