import { rmSync } from "node:fs";
import type { Settings } from "../../config/settings.js";
import { Refusal } from "../../core/errors.js";
import type { InPlace, Repository, Worktree } from "../../core/workspace.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { runProjectCommand } from "../../engine/checks/project-command.js";
import { configurationFor } from "../../engine/configuration.js";
import { sandboxFolder } from "../../engine/sandbox/confinement.js";
import { hostPolicyOf, type Sandbox, sandboxFor } from "../../engine/sandbox/sandbox.js";
import { realFolder } from "../../system/paths.js";
import { commitTree, restoreCheckpoint } from "../../workspace/checkpoint.js";
import { placeEntries } from "../../workspace/dependencies/copy.js";
import { findEntries } from "../../workspace/dependencies/discovery.js";
import { committableTree } from "../../workspace/files.js";
import { checkoutOf } from "../../workspace/git.js";
import { findGitHooks } from "../../workspace/git-hooks.js";
import { describeHead } from "../../workspace/repository.js";
import { type CheckOut, withScratchCheckout } from "../../workspace/scratch-checkout.js";
import { type Draft, type HookContext, HookRefusal, runCommitHooks, runPostCommit } from "../accept/git-hooks.js";

export interface CheckoutCommit extends Draft {
  checkout: Repository;
  /** The user's own checkout, whose hooks run. It differs inside a task's worktree. */
  main: Repository;
  settings: Settings;
  /** Throws if the files may not be committed. It is asked again if a hook changes them. */
  approve(tree: string): Promise<void>;
}

/** `baton commit`: commits a checkout's files through the user's git hooks. An agent may have written those files. */
export async function commitThroughHooks(
  { app, signal, warn }: ActionContext,
  { checkout, main, settings, approve, ...draft }: CheckoutCommit,
): Promise<{ commit: string; message: string }> {
  const { env, home } = app;
  const key = `commit-${process.pid}`;
  const files = sandboxFolder(home, key);
  const workspace: InPlace = { kind: "in-place", path: checkout.root, repository: checkout, key };
  const supervisor = { env, signal, track: () => undefined };
  let sandbox: Sandbox | undefined;

  async function prepare(scratch: Worktree): Promise<void> {
    const { copy, maxMegabytes } = settings.dependencies;
    const entries = copy ? await findEntries(main, env, scratch.path) : [];
    await placeEntries(checkoutOf(scratch), entries, maxMegabytes, supervisor);
    const repo = main.root;
    const hostPolicy = () => ({
      ...hostPolicyOf(configurationFor(app, { repo }), []),
      allowedHosts: settings.sandbox.allowedHosts,
    });
    const owner = {
      app,
      env,
      id: key,
      repo,
      workspace: scratch,
      hostPolicy,
      notice: warn,
      warnBlocked: () => undefined,
    };
    const opened = await sandboxFor(owner, settings);
    if (!opened.fault && settings.sandbox.checks) sandbox = opened;
  }

  async function commit(checkOut: CheckOut): Promise<{ commit: string; message: string }> {
    const [hooks, head] = await Promise.all([findGitHooks(main), describeHead(checkout)]);
    const parent = head.commit ?? undefined;
    const run: HookContext["run"] = (command) => runProjectCommand(supervisor, settings, sandbox, command);
    const context = { repository: main, hooks, checkOut, run, started: () => undefined };
    const { tree, message } = await runCommitHooks(context, draft, { branch: head.branch, commit: parent });
    if (tree !== draft.tree) {
      await approve(tree);
      if ((await committableTree(checkout)) !== draft.tree)
        throw new Refusal("Nothing was committed, because the files changed while the hooks ran. Try again.");
      await restoreCheckpoint(workspace, draft, { tree });
    }
    const made = await commitTree(checkout, tree, message);
    const failure = await runPostCommit(context, { branch: head.branch, commit: made }, parent);
    if (failure) warn(`The post-commit hook failed:\n${failure.output}`);
    return { commit: made, message };
  }

  const owner = { ...workspace, repository: main };
  try {
    return await withScratchCheckout({ owner, folder: realFolder(home.worktrees), purpose: "merged", prepare }, commit);
  } catch (error) {
    if (!(error instanceof HookRefusal)) throw error;
    throw new Refusal(`${error.message}\nNothing was committed. To skip the hooks, add --no-verify.`);
  } finally {
    rmSync(files, { recursive: true, force: true });
  }
}
