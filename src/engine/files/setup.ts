import { copyFileSync, existsSync, lstatSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Settings } from "../../config/settings.js";
import { isCredentialPath } from "../../core/credentials.js";
import { RunFailure } from "../../core/failure.js";
import { REGISTRY_RULE } from "../../core/hosts.js";
import type { Worktree } from "../../core/workspace.js";
import { missingRegistries } from "../../policy/commands.js";
import { isInside, statOf } from "../../system/paths.js";
import { unaccountedFiles } from "../../workspace/inventory.js";
import { runProjectCommand, type Supervisor } from "../checks/project-command.js";
import { policyContextOf } from "../gate/policy-context.js";
import { takeReply, waitForPerson } from "../run/requests.js";
import { openSandbox, type Sandbox } from "../sandbox/sandbox.js";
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
    await keepCopies(ctx, worktree, written, "Ignored files were written during the setup");
  });
}

async function setupSandbox(ctx: StepContext, settings: Settings): Promise<Sandbox | undefined> {
  if (!settings.sandbox.setup || ctx.journal.task().choices.mode === "full-access") return undefined;
  const sandbox = await openSandbox(ctx, settings);
  return sandbox.fault ? undefined : sandbox;
}

/** The person has trusted the command itself. If they refuse its registry, it runs without. */
async function askForRegistries(ctx: StepContext, run: number, command: string): Promise<void> {
  const { app, journal, signal } = ctx;
  const task = journal.task();
  const context = policyContextOf(app, task, run, ctx.configuration(), { confinable: true, secrets: [] });
  const operation = { type: "command", command, cwd: task.workspace.path } as const;
  const hosts = missingRegistries(operation, { ...context, mode: "active" });
  if (hosts.length === 0) return;
  const summary = `Set up: ${command}`;
  const reason = `It needs the project's package registry. This is asked once for the repository. Allowing it lets the sandbox reach ${hosts.join(", ")}.`;
  const call = { id: "setup", tool: "setup", operations: [operation], confinable: true };
  const draft = {
    run,
    kind: "permission",
    summary,
    reason,
    rule: REGISTRY_RULE,
    confined: true,
    hosts,
    call,
    targets: "",
  } as const;
  const request = await waitForPerson(ctx, draft, signal);
  takeReply(ctx, run, request);
  journal.update(({ grants }) =>
    grants.some((it) => it.request === request) ? [{ type: "grant.ended", request, summary, how: "finished" }] : [],
  );
}

/** Puts the credential files that the settings share into a worktree, since git leaves them out. */
export function copySharedFiles({ sandbox }: Settings, { repository, path }: Worktree): void {
  for (const name of sandbox.share.filter((it) => !/^[~/]/.test(it) && isCredentialPath(it))) {
    const [source, target] = [join(repository.root, name), join(path, name)];
    // A link of the agent's could lead the copy anywhere.
    const isInPlace = existsSync(dirname(target)) && isInside(realpathSync(dirname(target)), path);
    if (isInPlace && statOf(source)?.isFile() && !lstatSync(target, { throwIfNoEntry: false }))
      copyFileSync(source, target);
  }
}

export async function runSetup(ctx: StepContext, settings: Settings, workspace: Worktree, run?: number): Promise<void> {
  const command = settings.setup;
  if (!command) return;
  const sandbox = await setupSandbox(ctx, settings);
  if (sandbox && run) await askForRegistries(ctx, run, command);
  ctx.journal.append({ type: "trace.command", run, purpose: "setup", command });
  const { passed, output } = await keepingNewFiles(ctx, workspace, () =>
    runProjectCommand(unattended(ctx), settings, sandbox, {
      command,
      workspace,
      keepsTokens: !ctx.journal.task().hasForeignCode,
    }),
  );
  if (passed) return;
  const message = `The setup command failed: ${command}\n${output.trim().slice(-OUTPUT_CHARS)}`;
  throw new RunFailure({ kind: "setup", message });
}
