import type { Settings } from "../../config/settings.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import type { Repository, Worktree } from "../../core/workspace.js";
import { placeEntries } from "../../workspace/dependencies/copy.js";
import { findEntries, findInstalled } from "../../workspace/dependencies/discovery.js";
import type { DependencyPlan, Skipped } from "../../workspace/dependencies/entry.js";
import { preferInstalled, readCopied, type Stale, staleInstalls } from "../../workspace/dependencies/plan.js";
import { checkoutOf } from "../../workspace/git.js";
import { POLICY_SNAPSHOTS } from "../storage.js";
import type { StepContext } from "../worker/step-context.js";

const NAMED_PATHS = 5;

export interface ProvideOptions {
  /** A task's own checkout, whose installed packages are taken in place of the user's. */
  installedIn?: Repository;
  /** Leaves the task's warnings as they are. */
  quiet?: boolean;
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

/** Gives a worktree the ignored dependency and build folders of the user's checkout. It is quick if it has them. */
export async function provideDependencies(
  ctx: StepContext,
  settings: Settings,
  worktree: Worktree,
  { installedIn, quiet }: ProvideOptions = {},
): Promise<void> {
  const { journal, signal } = ctx;
  const { copy, maxMegabytes } = settings.dependencies;
  const checkout = checkoutOf(worktree);
  const { entries, skipped } = copy ? await supplyFor(ctx, worktree, installedIn) : { entries: [], skipped: [] };
  const track = (pid: number): void => journal.processes.add(pid);
  const unplaced = await placeEntries(checkout, entries, maxMegabytes, { signal, track });
  if (quiet) return;
  const leftOut = describeSkipped([...skipped, ...unplaced]);
  const advice = "If the task needs it, have the setting `setup` install or build it.";
  warn(ctx, "dependencies-skipped", leftOut.length > 0 && !settings.setup ? [...leftOut, advice] : leftOut);
  // The setup is about to run, and is most often the very install that would be asked for.
  if (settings.setup && !journal.task().setupDone) return;
  warn(ctx, "dependencies-stale", staleInstalls(entries, checkout.root, readCopied(checkout)).map(describeStale));
}
