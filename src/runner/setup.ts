import type { Settings } from "../config/settings.js";
import { RunFailure } from "../domain/failure.js";
import type { Worktree } from "../domain/workspace.js";
import { runProjectCommand, type Supervisor } from "./project-command.js";
import type { Shift } from "./shift.js";

const OUTPUT_CHARS = 2000;

export function supervisorOf({ env, signal, journal }: Shift): Supervisor {
  return { env, signal, track: (pid) => journal.processes.add(pid) };
}

/** For checks and the setup. With CI set, test runners run once where they would have watched. */
export function unattended(shift: Shift): Supervisor {
  return { ...supervisorOf(shift), env: { CI: "true", ...shift.env } };
}

export async function runSetup(shift: Shift, settings: Settings, workspace: Worktree, run?: number): Promise<void> {
  const command = settings.setup;
  if (!command) return;
  shift.journal.append({ type: "trace.command", run, purpose: "setup", command });
  const { passed, output } = await runProjectCommand(unattended(shift), settings, undefined, { command, workspace });
  if (passed) return;
  const message = `The setup command failed: ${command}\n${output.trim().slice(-OUTPUT_CHARS)}`;
  throw new RunFailure({ kind: "setup", message });
}
