// What a checkout needs besides git's files: submodules, shared credentials, dependencies and the setup command.

import { copyFileSync, existsSync, lstatSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Settings } from "../../config/settings.js";
import type { TaskEvent } from "../../core/events.js";
import { RunFailure } from "../../core/failure.js";
import { listFiles } from "../../core/format.js";
import { REGISTRY_RULE } from "../../core/hosts.js";
import { changeWarning } from "../../core/lifecycle.js";
import { isCredentialPath } from "../../core/secrets.js";
import type { Repository, Worktree } from "../../core/workspace.js";
import { missingRegistries } from "../../policy/commands.js";
import { isInside, realFolder, statOf } from "../../system/paths.js";
import { placeEntries } from "../../workspace/dependencies/copy.js";
import { findEntries, findInstalled } from "../../workspace/dependencies/discovery.js";
import type { DependencyPlan, Skipped } from "../../workspace/dependencies/entry.js";
import { preferInstalled, readCopied, type Stale, staleInstalls } from "../../workspace/dependencies/plan.js";
import { checkoutOf } from "../../workspace/git.js";
import { asReproducible, unaccountedFiles } from "../../workspace/inventory.js";
import { type CheckOut, type ScratchPurpose, withScratchCheckout } from "../../workspace/scratch-checkout.js";
import { addSubmodules } from "../../workspace/worktree.js";
import { runProjectCommand, supervisorOf, unattended } from "../checks/project-command.js";
import { policyContextOf } from "../gate/policy-context.js";
import { takeReply, waitForPerson } from "../run/requests.js";
import { openSandbox, type Sandbox } from "../sandbox/sandbox.js";
import { POLICY_SNAPSHOTS } from "../storage.js";
import type { Journal, StepContext } from "../worker/step-context.js";
import { keepCopies } from "./kept-copies.js";
import { gitWorkspaceOf } from "./snapshots.js";

const NAMED_PATHS = 5;
const OUTPUT_CHARS = 2000;

export async function setUpWorktree(ctx: StepContext, settings: Settings, run?: number): Promise<void> {
  const { workspace, setupDone, checkpoint } = ctx.journal.task();
  if (workspace.kind !== "worktree") return;
  await asReproducible(workspace, checkpoint?.tree ?? workspace.base, async () => {
    await provideSubmodules(ctx.journal, workspace);
    copySharedFiles(settings, workspace);
    await provideDependencies(ctx, settings, workspace);
    if (setupDone || !settings.setup) return;
    await runSetup(ctx, settings, workspace, run);
    ctx.journal.append({ type: "workspace.setUp" });
  });
}

/**
 * A scratch checkout beside the task's workspace, with dependencies and set-up like any other. Given the tree that the
 * workspace holds as `ownFiles`, it takes its packages from there.
 */
export function withReadyCheckout<T>(
  ctx: StepContext,
  settings: Settings,
  { purpose, ownFiles }: { purpose: ScratchPurpose; ownFiles?: string },
  use: (checkOut: CheckOut) => Promise<T>,
): Promise<T> {
  async function prepare(scratch: Worktree): Promise<void> {
    const installedIn = ownFiles ? await ownPackages(ctx, ownFiles) : undefined;
    copySharedFiles(settings, scratch);
    await provideDependencies(ctx, settings, scratch, { installedIn, quiet: true });
    await runSetup(ctx, settings, scratch);
  }

  const owner = gitWorkspaceOf(ctx.journal.task());
  return withScratchCheckout({ owner, folder: realFolder(ctx.app.home.worktrees), purpose, prepare }, use);
}

/** The task may have installed more packages than the user has. Its own are of no use once it has patched them. */
async function ownPackages({ journal }: StepContext, tree: string): Promise<Repository | undefined> {
  const { workspace } = journal.task();
  if (workspace.kind !== "worktree") return undefined;
  const unaccounted = await unaccountedFiles(workspace, tree);
  const isPatched = unaccounted.some((path) => /(^|\/)(node_modules|site-packages|vendor)\//.test(path));
  return isPatched ? undefined : checkoutOf(workspace);
}

/** Run each time, since the user may have initialised one meanwhile. */
async function provideSubmodules(journal: Journal, worktree: Worktree): Promise<void> {
  const task = journal.task();
  const missing = await addSubmodules(worktree, task.checkpoint?.tree ?? worktree.base);
  const text = `These submodules are empty, since your checkout lacks them: ${missing.join(", ")}. To fetch them: git submodule update --init --recursive`;
  const events = changeWarning(task, "submodules", missing.length > 0 ? text : null);
  if (events.length > 0) journal.append(...events);
}

/** Puts the credential files that the settings share into a worktree, since git leaves them out. */
function copySharedFiles({ sandbox }: Settings, { repository, path }: Worktree): void {
  for (const name of sandbox.share.filter((it) => !/^[~/]/.test(it) && isCredentialPath(it))) {
    const [source, target] = [join(repository.root, name), join(path, name)];
    // A link of the agent's could lead the copy anywhere.
    const isInPlace = existsSync(dirname(target)) && isInside(realpathSync(dirname(target)), path);
    if (isInPlace && statOf(source)?.isFile() && !lstatSync(target, { throwIfNoEntry: false }))
      copyFileSync(source, target);
  }
}

interface ProvideOptions {
  /** A task's own checkout, whose installed packages are taken in place of the user's. */
  installedIn?: Repository;
  /** Leaves the task's warnings as they are. */
  quiet?: boolean;
}

/** Gives a worktree the ignored dependency and build folders of the user's checkout. It is quick if it has them. */
export async function provideDependencies(
  ctx: StepContext,
  settings: Settings,
  worktree: Worktree,
  { installedIn, quiet }: ProvideOptions = {},
): Promise<void> {
  const { copy, maxMegabytes } = settings.dependencies;
  const checkout = checkoutOf(worktree);
  const { entries, skipped } = copy ? await supplyFor(ctx, worktree, installedIn) : { entries: [], skipped: [] };
  const unplaced = await placeEntries(checkout, entries, maxMegabytes, supervisorOf(ctx));
  if (quiet) return;
  const leftOut = describeSkipped([...skipped, ...unplaced]);
  const advice = "If the task needs it, have the setting `setup` install or build it.";
  warn(ctx, "dependencies-skipped", leftOut.length > 0 && !settings.setup ? [...leftOut, advice] : leftOut);
  // The setup is about to run, and is most often the very install that would be asked for.
  if (settings.setup && !ctx.journal.task().setupDone) return;
  warn(ctx, "dependencies-stale", staleInstalls(entries, checkout.root, readCopied(checkout)).map(describeStale));
}

async function supplyFor(ctx: StepContext, worktree: Worktree, installedIn?: Repository): Promise<DependencyPlan> {
  const { assignment } = ctx.journal.task();
  // A node has no checkout of the user's, but what home has sent from its own.
  const { entries, skipped } = assignment
    ? (ctx.app.store.collection(POLICY_SNAPSHOTS).get(assignment)?.supply ?? { entries: [], skipped: [] })
    : { entries: await findEntries(worktree.repository, ctx.env, worktree.path), skipped: [] };
  if (!installedIn) return { entries, skipped };
  const installed = (await findInstalled(installedIn, entries)).map((entry) => ({
    ...entry,
    checkouts: [...entry.checkouts, worktree.repository.root],
  }));
  return { entries: preferInstalled(entries, installed, worktree.path), skipped };
}

function describeSkipped(skipped: Skipped[]): string[] {
  return [...new Set(skipped.map(({ reason }) => reason))].map((reason) => {
    const paths = skipped.filter((it) => it.reason === reason).map(({ path }) => path);
    const subject = `${listFiles(paths, NAMED_PATHS)} ${paths.length === 1 ? "was" : "were"}`;
    return `${subject} not copied into the workspace, because ${reason}.`;
  });
}

function describeStale({ path, verdict, lockfile, command, folder, followsCheckout }: Stale): string {
  const fault = verdict === "differs" ? "does not match" : "was installed for another version of";
  const place = followsCheckout ? "your checkout, and the next run gets a new copy" : "the task's workspace";
  return `${path} ${fault} ${lockfile}. Run \`${command}\` in ${folder === "." ? "" : `${folder} of `}${place}.`;
}

function warn({ journal }: StepContext, topic: "dependencies-skipped" | "dependencies-stale", lines: string[]): void {
  const { warnings, assignment } = journal.task();
  const text = lines.length > 0 ? lines.join(" ") : null;
  if (text === (warnings[topic] ?? null)) return;
  // A node's warnings stay on the node, while its notices reach home.
  const notices: TaskEvent[] = assignment && text ? [{ type: "trace.notice", text }] : [];
  journal.append({ type: "task.warned", topic, text }, ...notices);
}

async function runSetup(ctx: StepContext, settings: Settings, workspace: Worktree, run?: number): Promise<void> {
  const command = settings.setup;
  if (!command) return;
  const sandbox = await setupSandbox(ctx, settings);
  if (sandbox && run) await askForRegistries(ctx, run, command);
  ctx.journal.append({ type: "trace.command", run, purpose: "setup", command });
  const keepsTokens = !ctx.journal.task().hasForeignCode;
  const { passed, output } = await keepingNewFiles(ctx, workspace, () =>
    runProjectCommand(unattended(ctx), settings, sandbox, { command, workspace, keepsTokens }),
  );
  if (passed) return;
  const message = `The setup command failed: ${command}\n${output.trim().slice(-OUTPUT_CHARS)}`;
  throw new RunFailure({ kind: "setup", message });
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
  const detail = { reason, rule: REGISTRY_RULE, confined: true, hosts, call, targets: "" };
  const request = await waitForPerson(ctx, { run, kind: "permission", summary, ...detail }, signal);
  takeReply(ctx, run, request);
  journal.update(({ grants }) =>
    grants.some((it) => it.request === request) ? [{ type: "grant.ended", request, summary, how: "finished" }] : [],
  );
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
