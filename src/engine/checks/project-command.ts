import { join } from "node:path";
import { AGENT_FACTS } from "../../agents/facts.js";
import type { Settings } from "../../config/settings.js";
import type { Environment } from "../../core/agent.js";
import type { CheckResult, Workspace } from "../../core/workspace.js";
import { runCheck } from "../../workspace/checks.js";
import { workspaceVariables } from "../../workspace/dependencies/environment.js";
import { mentionsOf } from "../../workspace/dependencies/paths.js";
import { withoutForgeTokens } from "../environment/forge-tokens.js";
import { NEEDS_TOKEN, TOKEN_HINT } from "../sandbox/hints.js";
import { allowHostCommand } from "../sandbox/network.js";
import type { Sandbox } from "../sandbox/sandbox.js";

const SIGNS_OF_SANDBOX =
  /read-only file system|EROFS|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|resolve host|name resolution|unreachable|docker/i;
const SANDBOX_HINT =
  "It ran in Baton's sandbox. If that is the cause, see the settings sandbox.writable, sandbox.allowedHosts and sandbox.checks.";
const SIGNS_OF_HIDDEN_CHECKOUT = /ModuleNotFoundError|Cannot find (module|package)|bad interpreter/;

/** A check, the setup or a git hook: a command that runs the project's own code. */
export interface ProjectCommand {
  command: string;
  workspace: Workspace;
  folder?: string;
  variables?: Record<string, string>;
  input?: string;
  /** A private package registry may want a forge's token. */
  keepsTokens?: boolean;
  /** What it may use besides the workspace, when confined. */
  readable?: string[];
  writable?: string[];
}

export interface Supervisor {
  env: Environment;
  signal: AbortSignal;
  track(pid: number): void;
}

export function hiddenCheckoutHint(checkout: string): string {
  return `The main checkout, ${checkout}, is hidden in Baton's sandbox, so that only the task's own files are used. Use a relative path, or a venv inside the checkout. sandbox.showCheckout shows it, but a check may then pass without testing the change.`;
}

/** The git folder and the workspace may lie inside a hidden checkout, and are in view all the same. */
export function checkoutNamedIn(text: string, hidden: string[], workspace: Workspace): string | undefined {
  if (workspace.kind !== "worktree") return undefined;
  const mentions = text.match(mentionsOf([...hidden, workspace.path, workspace.repository.commonDir])) ?? [];
  return [...mentions].find((it) => hidden.includes(it));
}

/** Without a sandbox, it runs unconfined. */
export async function runProjectCommand(
  { env: all, signal, track }: Supervisor,
  settings: Settings,
  sandbox: Sandbox | undefined,
  given: ProjectCommand,
): Promise<CheckResult> {
  const { command, workspace, folder = "", input } = given;
  const env = given.keepsTokens ? all : withoutForgeTokens(all, settings);
  const variables = { ...taskVariables(env, workspace, folder), ...given.variables };
  const result = await runCheck(command, {
    cwd: join(workspace.path, folder),
    // The workspace's PATH is set only inside the sandbox, so that it cannot choose the program that makes the sandbox.
    env: sandbox ? env : { ...env, ...variables },
    start: sandbox?.forCheck({ ...given, variables }),
    timeoutMs: settings.timeouts.checkSeconds * 1000,
    ...{ signal, input, track },
  });
  const { output } = result;
  const blocked = sandbox?.network.blockedFor(command, output, !result.passed) ?? [];
  if (result.passed || !sandbox) return result;
  const hidden = sandbox.hiddenCheckouts(workspace);
  const checkout =
    checkoutNamedIn(`${command}\n${output}`, hidden, workspace) ?? (SIGNS_OF_HIDDEN_CHECKOUT.test(output) && hidden[0]);
  const hints = [
    checkout && hiddenCheckoutHint(checkout),
    ...blocked.map((it) => `Baton's sandbox blocked ${it}. The person can allow it with: ${allowHostCommand(it)}`),
    NEEDS_TOKEN.test(output) && TOKEN_HINT,
    blocked.length === 0 && SIGNS_OF_SANDBOX.test(output) && SANDBOX_HINT,
  ];
  return { ...result, output: [output, ...hints.filter(Boolean)].join("\n") };
}

/** What must differ for a program that runs in a task's workspace. The agents keep their own files where they are. */
export function taskVariables(env: Environment, workspace: Workspace, folder?: string): Record<string, string> {
  return workspaceVariables(env, workspace, folder, AGENT_FACTS.ownPrefixes);
}
