// What is added to the output of a confined command, where the sandbox may be why it failed.

import { basename } from "node:path";
import { HOST_MARK } from "../../core/hosts.js";
import { OUTSIDE_MARK } from "../../core/operation.js";
import type { Workspace } from "../../core/workspace.js";
import { mentionsOf } from "../../workspace/dependencies/paths.js";
import { allowHostCommand } from "./network.js";

const NEEDS_SETTINGS =
  /\.env\b|environment variable|\b[A-Z]+_[A-Z_]+\b.{0,30}(not set|missing|required|undefined)|(missing|KeyError).{0,30}\b[A-Z]+_[A-Z_]+/;
const NEEDS_TOKEN = /\bE401\b|ENEEDAUTH|ERR_PNPM_FETCH_40[13]/;
const TOKEN_HINT =
  'The sandbox hides the tokens in ~/.npmrc. The person can share them with the setting "sandbox": { "share": ["~/.npmrc"] }.';
const SIGNS_OF_SANDBOX =
  /read-only file system|EROFS|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|resolve host|name resolution|unreachable|docker/i;
const SANDBOX_HINT =
  "It ran in Baton's sandbox. If that is the cause, see the settings sandbox.writable, sandbox.allowedHosts and sandbox.checks.";
const SIGNS_OF_HIDDEN_CHECKOUT = /ModuleNotFoundError|Cannot find (module|package)|bad interpreter/;
const LOCKED_FILE =
  /unable to (?:unlink|create)(?: old| file)? '?(.+?)'?: (?:Read-only file system|Device or resource busy)/;

/** A confined command that has ended. */
interface EndedCommand {
  command: string;
  output: string;
  workspace: Workspace;
  /** The user's checkouts that it could not see. */
  hidden: string[];
  /** The hosts that it was refused. */
  blocked: string[];
}

/** For a command of an agent's. */
export function agentHints(ended: EndedCommand, hasFailed: boolean, secrets: string[]): string[] {
  const { command, output, workspace, hidden, blocked } = ended;
  const checkout = checkoutNamedIn(command, hidden, workspace);
  return [
    checkout && hiddenCheckoutHint(checkout),
    blocked.length > 0 && blockedHint(blocked),
    lockedFileHint(output),
    hasFailed && hiddenSecretsHint(output, secrets),
  ].flatMap((hint) => hint || []);
}

/** For a check, setup or git hook that has failed. */
export function projectHints({ command, output, workspace, hidden, blocked }: EndedCommand): string[] {
  const checkout =
    checkoutNamedIn(`${command}\n${output}`, hidden, workspace) ?? (SIGNS_OF_HIDDEN_CHECKOUT.test(output) && hidden[0]);
  return [
    checkout && hiddenCheckoutHint(checkout),
    ...blocked.map((it) => `Baton's sandbox blocked ${it}. The person can allow it with: ${allowHostCommand(it)}`),
    NEEDS_TOKEN.test(output) && TOKEN_HINT,
    blocked.length === 0 && SIGNS_OF_SANDBOX.test(output) && SANDBOX_HINT,
  ].flatMap((hint) => hint || []);
}

/** The git folder and the workspace may lie inside a hidden checkout, and are in view all the same. */
function checkoutNamedIn(text: string, hidden: string[], workspace: Workspace): string | undefined {
  if (workspace.kind !== "worktree") return undefined;
  const mentions = text.match(mentionsOf([...hidden, workspace.path, workspace.repository.commonDir])) ?? [];
  return [...mentions].find((it) => hidden.includes(it));
}

function hiddenCheckoutHint(checkout: string): string {
  return `The main checkout, ${checkout}, is hidden in Baton's sandbox, so that only the task's own files are used. Use a relative path, or a venv inside the checkout. sandbox.showCheckout shows it, but a check may then pass without testing the change.`;
}

function blockedHint(addresses: string[]): string {
  const mark = `${HOST_MARK} ${addresses.join(" ")}`;
  return `The sandbox blocked ${addresses.join(", ")}. If you need that, repeat the command with "${mark}" as its first line, and the person is asked. A local service is reached by TCP, not by its socket file.`;
}

function hiddenSecretsHint(output: string, secrets: string[]): string | undefined {
  if (NEEDS_TOKEN.test(output)) return TOKEN_HINT;
  const names = [...new Set(secrets.map((path) => basename(path)))];
  const name =
    names.find((it) => output.includes(it)) ??
    (NEEDS_SETTINGS.test(output) && names.find((it) => it.startsWith(".env")));
  if (!name) return undefined;
  return `The sandbox hides ${name}, since it may hold credentials. The person can share it with the setting "sandbox": { "share": ["${name}"] }.`;
}

function lockedFileHint(output: string): string | undefined {
  const path = LOCKED_FILE.exec(output)?.[1];
  return (
    path &&
    `The sandbox keeps ${path} read-only, so git may have stopped half-way. Check git status, put the files back with git restore, and repeat the command with "${OUTSIDE_MARK}" as its first line.`
  );
}
