import type { Settings } from "../../config/settings.js";
import { checksFor, isSameCheck } from "../../core/checks.js";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import type { Snapshot } from "../../core/task.js";
import type { Check, CheckResult, Repository, Worktree } from "../../core/workspace.js";
import { checkSandbox, checkWorkspace, runChecks } from "../../engine/checks/checks.js";
import { failureOfChecks } from "../../engine/checks/failures.js";
import { runProjectCommand, supervisorOf } from "../../engine/checks/project-command.js";
import { setUpWorktree, withReadyCheckout } from "../../engine/files/setup.js";
import type { Sandbox } from "../../engine/sandbox/sandbox.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { commitAsUser } from "../../workspace/branch-update.js";
import { changedFiles } from "../../workspace/changes.js";
import { findGitHooks, NO_HOOKS } from "../../workspace/git-hooks.js";
import { scanChange } from "../../workspace/secret-scan.js";
import { openPullRequestOf } from "../pull-requests/flow.js";
import { withoutAllowedLeaks } from "../scan/findings.js";
import { Blocked } from "./blocked.js";
import { type Draft, type HookContext, HookRefusal, runCommitHooks, runPostCommit } from "./git-hooks.js";
import type { Part } from "./part.js";

export interface Acceptance {
  ctx: StepContext;
  settings: Settings;
  sandbox: Sandbox;
  /** Empty when forced. */
  checks: Check[];
  /** Whether `--force` is skipping any. */
  forced: boolean;
  noVerify: boolean;
  message: string;
  files: Snapshot | null;
  /** Set if the files are those of a race's candidate, and not those in the workspace. */
  candidate?: number;
  /** Set if only some of the changed files are to land. */
  part?: Part;
}

/** The files of a commit that is yet to be made, and where it goes. */
export interface Planned {
  tree: string;
  parent: string;
  /** A second parent. */
  merges?: string;
  branch: string;
  /** Whether the files have been merged with newer commits, which an agent could be given. */
  targetMoved: boolean;
  /** For a commit that is checked ahead of its turn, on a `parent` that only stands in for what is to land first. */
  ahead?: {
    /** Hears of the files once the hooks have had them. */
    expect(tree: string): Promise<void>;
    /** Gives the real parent. */
    waitForTurn(): Promise<string>;
  };
}

export interface MadeCommit extends Draft {
  commit: string;
  parent: string;
  /** The results that hold for it. */
  checks: CheckResult[];
}

export async function blockIfLeaking(
  { app, journal }: StepContext,
  repository: Repository,
  from: string,
  to: string,
): Promise<void> {
  const found = withoutAllowedLeaks(repository.root, await scanChange(repository, from, to, app.secrets));
  // What a colleague has pushed to its pull request is not the task's to hold back.
  const pushed = found.length > 0 && openPullRequestOf(journal.task())?.synced.commit;
  const added = pushed ? await scanChange(repository, pushed, to, app.secrets) : found;
  const leaks = found.filter(({ path, line }) => added.some((it) => it.path === path && it.line === line));
  if (leaks.length > 0) throw new Blocked({ leaks });
}

function blockIfFailed({ journal }: StepContext, checks: CheckResult[], targetMoved: boolean): void {
  const failure = failureOfChecks(journal.task(), checks);
  if (failure?.kind === "setup") throw new Refusal(failure.message);
  if (failure) throw new Blocked({ targetMoved, checks });
}

/** A result counts only for the tree that it ran on. */
export function unprovenChecks({ ctx, checks }: Acceptance, tree: string | undefined): Check[] {
  const known = tree ? checksFor(ctx.journal.task(), tree) : [];
  return checks.filter((check) => !known.some((it) => isSameCheck(it, check) && it.passed && it.tree === tree));
}

/** Runs, on the workspace's own files, the checks that have not passed on them. */
export async function checkOwnFiles(acceptance: Acceptance): Promise<void> {
  const { ctx, settings, sandbox, files } = acceptance;
  const unproven = unprovenChecks(acceptance, files?.tree);
  if (unproven.length === 0) return;
  await setUpWorktree(ctx, settings);
  const checks = await checkWorkspace(ctx, settings, unproven, { files, sandbox });
  if (files) {
    const known = checksFor(ctx.journal.task(), files.tree);
    const others = known.filter((it) => !checks.some((ran) => isSameCheck(ran, it)));
    ctx.journal.append({ type: "accept.checked", tree: files.tree, checks: [...others, ...checks] });
  }
  blockIfFailed(ctx, checks, false);
}

/** Takes the files through the git hooks and the checks, commits them, and has `publish` put that commit somewhere. */
export async function withCommit<T>(
  acceptance: Acceptance,
  worktree: Worktree,
  { tree: planned, parent, merges, branch, targetMoved, ahead }: Planned,
  publish: (made: MadeCommit, hooks: HookContext) => Promise<T>,
): Promise<T> {
  const { ctx, settings, sandbox, files, candidate, noVerify } = acceptance;
  const { journal } = ctx;
  const { repository } = worktree;
  const ownFiles = candidate ? undefined : files?.tree;

  return withReadyCheckout(ctx, settings, { purpose: "merged", ownFiles }, async (checkOut) => {
    const hooks: HookContext = {
      repository,
      checkOut,
      hooks: noVerify ? NO_HOOKS : await findGitHooks(repository),
      run: (it) => runProjectCommand(supervisorOf(ctx), settings, checkSandbox(ctx, settings, sandbox), it),
      started: (command) => journal.append({ type: "trace.command", purpose: "hook", command }),
    };

    async function check(tree: string): Promise<CheckResult[]> {
      if (tree === files?.tree && !candidate) await checkOwnFiles(acceptance);
      const [known, checks] = [checksFor(journal.task(), tree), unprovenChecks(acceptance, tree)];
      if (checks.length === 0) return known;
      const target = { workspace: await checkOut(tree, parent), tree, base: parent, sandbox };
      const results = await runChecks(ctx, settings, checks, target);
      blockIfFailed(ctx, results, targetMoved);
      return [...known.filter((it) => !checks.some((ran) => isSameCheck(ran, it))), ...results];
    }

    try {
      const draft = { tree: planned, message: acceptance.message };
      const { tree, message } = await runCommitHooks(hooks, draft, { branch, commit: parent });
      if (tree !== planned) {
        const text = `The pre-commit hook changed ${listFiles(await changedFiles(repository, planned, tree))}.`;
        journal.append({ type: "trace.notice", text });
        await blockIfLeaking(ctx, repository, planned, tree);
      }
      await ahead?.expect(tree);
      const checks = await check(tree);
      const first = (await ahead?.waitForTurn()) ?? parent;
      const commit = await commitAsUser(repository, tree, merges ? [first, merges] : [first], message);
      ctx.signal.throwIfAborted();
      const published = await publish({ commit, parent: first, tree, message, checks }, hooks);
      const failure = await runPostCommit(hooks, { branch, commit }, first);
      if (failure) journal.append({ type: "trace.notice", text: `The post-commit hook failed:\n${failure.output}` });
      return published;
    } catch (error) {
      if (!(error instanceof HookRefusal)) throw error;
      throw new Blocked({ hook: error.failure, targetMoved: targetMoved && error.failure.hook === "pre-commit" });
    }
  });
}
