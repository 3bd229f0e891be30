import { join } from "node:path";
import { AGENT_FACTS } from "../../agents/facts.js";
import type { Settings } from "../../config/settings.js";
import type { Environment } from "../../core/agent.js";
import type { CheckResult, Workspace } from "../../core/workspace.js";
import { runCheck } from "../../workspace/checks.js";
import type { Supervision } from "../../workspace/dependencies/copy.js";
import { workspaceVariables } from "../../workspace/dependencies/environment.js";
import { withoutForgeTokens } from "../environment/forge-tokens.js";
import { projectHints } from "../sandbox/hints.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { StepContext } from "../worker/step-context.js";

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

export interface Supervisor extends Supervision {
  env: Environment;
}

export function supervisorOf({ env, signal, journal }: StepContext): Supervisor {
  return { env, signal, track: (pid) => journal.processes.add(pid) };
}

/** For checks and the setup. With CI set, test runners run once where they would have watched. */
export function unattended(ctx: StepContext): Supervisor {
  return { ...supervisorOf(ctx), env: { CI: "true", ...ctx.env } };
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
    signal,
    input,
    track,
  });
  const { output } = result;
  const blocked = sandbox?.network.blockedFor(command, output, !result.passed) ?? [];
  if (result.passed || !sandbox) return result;
  const hints = projectHints({ command, output, blocked, workspace, hidden: sandbox.hiddenCheckouts(workspace) });
  return { ...result, output: [output, ...hints].join("\n") };
}

/** What must differ for a program that runs in a task's workspace. The agents keep their own files where they are. */
export function taskVariables(env: Environment, workspace: Workspace, folder?: string): Record<string, string> {
  return workspaceVariables(env, workspace, folder, AGENT_FACTS.ownPrefixes);
}
