import type { Settings } from "../../config/settings.js";
import { checksFor, isSameCheck } from "../../domain/checks.js";
import { Refusal } from "../../domain/errors.js";
import type { Snapshot } from "../../domain/task.js";
import { listFiles } from "../../domain/wording.js";
import type { Check, CheckResult, Repository, Worktree } from "../../domain/workspace.js";
import { changedFiles } from "../../workspace/changes.js";
import { findGitHooks, NO_HOOKS } from "../../workspace/git-hooks.js";
import { commitAsUser } from "../../workspace/landing.js";
import { scanChange } from "../../workspace/secret-scan.js";
import { failureOfChecks } from "../check-failure.js";
import { checkSandbox, runChecks } from "../checks.js";
import { type HookContext, HookRefusal, runCommitHooks, runPostCommit } from "../git-hooks.js";
import { setUpWorktree } from "../prepare.js";
import { runProjectCommand } from "../project-command.js";
import type { Sandbox } from "../sandbox.js";
import { withReadyCheckout } from "../scratch-checkout.js";
import { unexcused } from "../secret-scan.js";
import { supervisorOf } from "../setup.js";
import type { Shift } from "../shift.js";
import { checkWorkspace } from "../workspace-checks.js";
import { Blocked } from "./obstacle.js";

export interface Acceptance {
  shift: Shift;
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
}

/** The files of a commit that is yet to be made, and where it goes. */
export interface Planned {
  tree: string;
  parent: string;
  branch: string;
  /** Whether the files have been merged with newer commits, which an agent could be given. */
  targetMoved: boolean;
}

export async function blockIfLeaking(
  { baton }: Shift,
  repository: Repository,
  from: string,
  to: string,
): Promise<void> {
  const leaks = unexcused(repository.root, await scanChange(repository, from, to, baton.secrets));
  if (leaks.length > 0) throw new Blocked({ leaks });
}

function blockIfFailed({ journal }: Shift, checks: CheckResult[], targetMoved: boolean): void {
  const failure = failureOfChecks(journal.task(), checks);
  if (failure?.kind === "setup") throw new Refusal(failure.message);
  if (failure) throw new Blocked({ targetMoved, checks });
}

/** A result counts only for the tree that it ran on. */
function unprovenChecks({ shift, checks }: Acceptance, tree: string | undefined): Check[] {
  const known = tree ? checksFor(shift.journal.task(), tree) : [];
  return checks.filter((check) => !known.some((it) => isSameCheck(it, check) && it.passed));
}

/** Runs, on the workspace's own files, the checks that have not passed on them. */
export async function checkOwnFiles(acceptance: Acceptance): Promise<void> {
  const { shift, settings, sandbox, files } = acceptance;
  const unproven = unprovenChecks(acceptance, files?.tree);
  if (unproven.length === 0) return;
  await setUpWorktree(shift, settings);
  const checks = await checkWorkspace(shift, settings, unproven, { files, sandbox });
  if (files) {
    const others = checksFor(shift.journal.task(), files.tree).filter(
      (it) => !checks.some((ran) => isSameCheck(ran, it)),
    );
    shift.journal.append({ type: "accept.checked", tree: files.tree, checks: [...others, ...checks] });
  }
  blockIfFailed(shift, checks, false);
}

/** Takes the files through the git hooks and the checks, commits them, and has `publish` put that commit somewhere. */
export async function withCommit(
  acceptance: Acceptance,
  worktree: Worktree,
  { tree: planned, parent, branch, targetMoved }: Planned,
  publish: (made: { commit: string; message: string }, hooks: HookContext) => Promise<void>,
): Promise<void> {
  const { shift, settings, sandbox, files, candidate, noVerify } = acceptance;
  const { journal } = shift;
  const { repository } = worktree;
  const ownFiles = candidate ? undefined : files?.tree;

  await withReadyCheckout(shift, settings, { purpose: "merged", ownFiles }, async (checkOut) => {
    const hooks: HookContext = {
      repository,
      checkOut,
      hooks: noVerify ? NO_HOOKS : await findGitHooks(repository),
      run: (it) => runProjectCommand(supervisorOf(shift), settings, checkSandbox(shift, settings, sandbox), it),
      started: (command) => journal.append({ type: "trace.command", purpose: "hook", command }),
    };

    async function check(tree: string): Promise<void> {
      if (tree === files?.tree && !candidate) return checkOwnFiles(acceptance);
      const checks = unprovenChecks(acceptance, tree);
      if (checks.length === 0) return;
      const target = { workspace: await checkOut(tree, parent), tree, base: parent, sandbox };
      blockIfFailed(shift, await runChecks(shift, settings, checks, target), targetMoved);
    }

    try {
      const draft = { tree: planned, message: acceptance.message };
      const { tree, message } = await runCommitHooks(hooks, draft, { branch, commit: parent });
      if (tree !== planned) {
        const text = `The pre-commit hook changed ${listFiles(await changedFiles(repository, planned, tree))}.`;
        journal.append({ type: "trace.notice", text });
        await blockIfLeaking(shift, repository, planned, tree);
      }
      await check(tree);
      const commit = await commitAsUser(repository, tree, parent, message);
      shift.signal.throwIfAborted();
      await publish({ commit, message }, hooks);
      const failure = await runPostCommit(hooks, { branch, commit }, parent);
      if (failure) journal.append({ type: "trace.notice", text: `The post-commit hook failed:\n${failure.output}` });
    } catch (error) {
      if (!(error instanceof HookRefusal)) throw error;
      throw new Blocked({ hook: error.failure, targetMoved: targetMoved && error.failure.hook === "pre-commit" });
    }
  });
}
