import { existsSync } from "node:fs";
import type { Settings } from "../../config/settings.js";
import { RunFailure } from "../../core/failure.js";
import type { Worktree } from "../../core/workspace.js";
import { unaccountedFiles } from "../../workspace/inventory.js";
import { runProjectCommand, type Supervisor } from "../checks/project-command.js";
import type { StepContext } from "../worker/step-context.js";
import { keepCopies } from "./kept-copies.js";

const OUTPUT_CHARS = 2000;

export function supervisorOf({ env, signal, journal }: StepContext): Supervisor {
  return { env, signal, track: (pid) => journal.processes.add(pid) };
}

/** For checks and the setup. With CI set, test runners run once where they would have watched. */
export function unattended(ctx: StepContext): Supervisor {
  return { ...supervisorOf(ctx), env: { CI: "true", ...ctx.env } };
}

async function keepingNewFiles<T>(ctx: StepContext, worktree: Worktree, work: () => Promise<T>): Promise<T> {
  const { workspace, checkpoint } = ctx.journal.task();
  // Nobody else writes in a scratch checkout.
  if (worktree.path !== workspace.path) return work();
  const tree = checkpoint?.tree ?? worktree.base;
  const before = new Set(await unaccountedFiles(worktree, tree));
  return work().finally(async () => {
    if (!existsSync(worktree.path)) return;
    const written = (await unaccountedFiles(worktree, tree)).filter((path) => !before.has(path));
    await keepCopies(ctx, worktree, written, "the setup");
  });
}

export async function runSetup(ctx: StepContext, settings: Settings, workspace: Worktree, run?: number): Promise<void> {
  const command = settings.setup;
  if (!command) return;
  ctx.journal.append({ type: "trace.command", run, purpose: "setup", command });
  const { passed, output } = await keepingNewFiles(ctx, workspace, () =>
    runProjectCommand(unattended(ctx), settings, undefined, { command, workspace }),
  );
  if (passed) return;
  const message = `The setup command failed: ${command}\n${output.trim().slice(-OUTPUT_CHARS)}`;
  throw new RunFailure({ kind: "setup", message });
}
