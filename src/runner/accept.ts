import type { Settings } from "../config/settings.js";
import { auditEntry, receiptMarkdown } from "../domain/audit.js";
import { describeBase, describeCheck, isSameCheck } from "../domain/checks.js";
import { commitMessageOf, subjectOf } from "../domain/commit-message.js";
import { messageOf, Refusal } from "../domain/errors.js";
import { refuseIfAtWork, refuseIfDone } from "../domain/lifecycle.js";
import type { Ending, Obstacle, Snapshot, Task } from "../domain/task.js";
import { baseline } from "../domain/task.js";
import { listFiles } from "../domain/wording.js";
import type { Check, CheckResult, Repository, Worktree } from "../domain/workspace.js";
import { changedFiles } from "../workspace/changes.js";
import { isManifest } from "../workspace/dependencies/folders.js";
import { checkoutOf, resolveRevision } from "../workspace/git.js";
import { findGitHooks } from "../workspace/git-hooks.js";
import { commitAsUser, land, planLanding, unresolvedFiles } from "../workspace/landing.js";
import { openPullRequest, pushCommit, pushDestination } from "../workspace/pull-request.js";
import { scanChange } from "../workspace/secret-scan.js";
import { requireCommittedSubmodules } from "../workspace/submodule-landing.js";
import { failureOfChecks } from "./check-failure.js";
import { checkSandbox, putAsideLeftovers, runChecks } from "./checks.js";
import { putAway } from "./clean-up.js";
import { followCommitMessage } from "./commit-message.js";
import { checksOf, configurationFor, trustWarning } from "./configuration.js";
import { type Command, exclusively } from "./exclusive.js";
import { type HookContext, HookRefusal, runCommitHooks, runPostCommit, runPrePush } from "./git-hooks.js";
import { openHooks } from "./hooks.js";
import { noteMover, settleLanding } from "./landing.js";
import { setUpWorktree } from "./prepare.js";
import { runProjectCommand } from "./project-command.js";
import { adoptCandidate } from "./rewind.js";
import { openSandbox, type Sandbox } from "./sandbox.js";
import { withReadyCheckout } from "./scratch-checkout.js";
import { describeLeaks, unexcused } from "./secret-scan.js";
import { supervisorOf } from "./setup.js";
import type { Shift } from "./shift.js";
import { ensureFiles, takeSnapshot } from "./snapshots.js";

const OUTPUT_CHARS = 1500;
/** Leaves room for the receipt in a pull request. */
const SECTION_CHARS = 8000;

export interface AcceptOptions {
  message?: string;
  pr?: boolean;
  force?: boolean;
  /** Skips the user's git hooks. */
  noVerify?: boolean;
  /** A candidate of its race, in place of the winner. */
  run?: number;
}

interface Acceptance extends AcceptOptions {
  shift: Shift;
  settings: Settings;
  sandbox: Sandbox;
  /** Empty when forced. */
  checks: Check[];
  /** Whether `--force` is skipping any. */
  forced: boolean;
  files: Snapshot | null;
}

/** The files of a commit that is yet to be made, and where it goes. */
interface Planned {
  tree: string;
  parent: string;
  branch: string;
}

function requireAcceptable(task: Task): void {
  refuseIfDone(task);
  if (task.requests.length > 0) throw new Refusal(`It waits for your answer. See: baton open ${task.id}`);
  refuseIfAtWork(task);
}

export async function acceptTask(command: Command, id: number, options: AcceptOptions): Promise<void> {
  const { workspace } = command.baton.store.tasks.get(id);
  const lease = workspace.kind === "worktree" ? workspace.repository.commonDir : undefined;
  try {
    await exclusively(command, { task: id, purpose: "accept", lease, require: requireAcceptable }, async (shift) => {
      await accept(shift, options);
      await putAway(shift);
    });
  } catch (error) {
    if (!(error instanceof Refusal) || error.message.startsWith(`Task ${id} `)) throw error;
    throw new Refusal(`Task ${id} can't be accepted. ${error.message}`);
  }
}

async function accept(shift: Shift, options: AcceptOptions): Promise<void> {
  const { journal } = shift;
  if (options.run !== undefined) await adoptCandidate(journal, options.run);
  if (journal.task().race?.winner === null) throw new Refusal("Its race has no winner. Pick a candidate with --run N.");
  const configuration = configurationFor(shift.baton, journal.task());
  journal.update((it) => trustWarning(it, configuration));
  if (options.pr && journal.task().workspace.kind !== "worktree") {
    throw new Refusal("It ran in place, so it has no branch to open a pull request from.");
  }

  await ensureFiles(journal);
  await followCommitMessage(journal);
  const task = journal.task();
  const { workspace } = task;
  const files = workspace.kind === "folder" ? null : await takeSnapshot(workspace, "offered");
  if (files) journal.append({ type: "workspace.kept", checkpoint: files });
  const sandbox = await openSandbox(shift, configuration.settings);
  if (files && workspace.kind !== "folder")
    await blockIfLeaking(shift, workspace.repository, baseline(task) ?? files.tree, files.tree);
  const message = options.message ?? commitMessageOf(task);
  if (workspace.kind === "worktree") {
    const objection = await openHooks(shift, configuration, shift.signal)("pre-commit", { message });
    await putAsideLeftovers(shift, workspace, files, "the pre-commit hook");
    if (objection) throw new Refusal(objection);
  }
  const checks = checksOf(task, configuration);
  const forced = options.force === true && checks.length > 0;
  const { settings } = configuration;
  const acceptance = { ...options, message, shift, sandbox, settings, checks: forced ? [] : checks, forced, files };

  if (workspace.kind === "worktree" && files) {
    const unresolved = await unresolvedFiles(workspace, files.tree, task.conflicts);
    if (unresolved.length > 0) block(shift, { targetMoved: false, conflicts: unresolved, checks: [] });
    await requireCommittedSubmodules(workspace, files.tree, { published: options.pr === true });
    return (options.pr ? acceptAsPullRequest : acceptOnBranch)(acceptance, workspace, files.tree);
  }
  await checkFiles(acceptance);
  finish(acceptance, {});
}

async function acceptOnBranch(acceptance: Acceptance, worktree: Worktree, tree: string): Promise<void> {
  const { shift, forced } = acceptance;
  const { journal } = shift;
  const plan = await planLanding(worktree, tree);
  if (plan.type === "conflict") block(shift, { targetMoved: true, conflicts: plan.files, checks: [] });
  if (plan.type === "empty") {
    await checkFiles(acceptance);
    return finish(acceptance, {});
  }
  const { branch, from, tip } = plan;
  await withCommit(acceptance, worktree, { tree: plan.tree, parent: tip, branch }, async ({ commit }) => {
    const landing = { branch, from, commit };
    journal.append({ type: "accept.started", landing, forced });
    try {
      const behind = await land(worktree.repository, landing, (pid) => noteMover(shift.baton, worktree, pid));
      const text = `Your checkout of ${listFiles(behind)} was left as it is. To bring it up to date: git submodule update`;
      if (behind.length > 0) journal.append({ type: "task.warned", topic: "submodules", text });
    } catch (error) {
      await settleLanding(journal, messageOf(error));
      if (journal.task().ending) return;
      throw error;
    }
    finish(acceptance, { commit });
  });
}

async function acceptAsPullRequest(acceptance: Acceptance, worktree: Worktree, tree: string): Promise<void> {
  const { shift } = acceptance;
  const { repository, base } = worktree;
  const { env } = shift.baton;
  const destination = await pushDestination(worktree, env);
  if (tree === (await resolveRevision(repository, `${base}^{tree}`))) throw new Refusal("It changes nothing.");
  const { branch } = destination;
  await withCommit(acceptance, worktree, { tree, parent: base, branch }, async ({ commit, message }, hooks) => {
    await runPrePush(hooks, { ...destination, commit, parent: base });
    await pushCommit(worktree, destination, commit);
    const body = pullRequestBody(shift, shift.journal.task());
    const pullRequest = await openPullRequest(worktree, { branch, title: subjectOf(message), body, env });
    finish(acceptance, { commit, pullRequest });
  });
}

/** Takes the files through the git hooks and the checks, commits them, and has `publish` put that commit somewhere. */
async function withCommit(
  acceptance: Acceptance,
  worktree: Worktree,
  { tree: planned, parent, branch }: Planned,
  publish: (made: { commit: string; message: string }, hooks: HookContext) => Promise<void>,
): Promise<void> {
  const { shift, settings, sandbox, checks, files, message: given = "", noVerify } = acceptance;
  const { journal } = shift;
  const { repository, base } = worktree;
  const targetMoved = planned !== files?.tree;
  // The task's own packages, unless the branch has changed what should be installed.
  const isOutdated = targetMoved && (await changedFiles(repository, base, parent)).some(isManifest);
  const installedIn = isOutdated ? undefined : checkoutOf(worktree);

  await withReadyCheckout(shift, settings, { purpose: "merged", installedIn }, async (checkOut) => {
    const hooks: HookContext = {
      repository,
      checkOut,
      hooks: noVerify ? { scripts: {}, sources: [] } : await findGitHooks(repository),
      run: (it) => runProjectCommand(supervisorOf(shift), settings, checkSandbox(shift, settings, sandbox), it),
      started: (command) => journal.append({ type: "trace.command", purpose: "hook", command }),
    };
    try {
      const { tree, message } = await runCommitHooks(
        hooks,
        { tree: planned, message: given },
        { branch, commit: parent },
      );
      if (tree !== planned) {
        const text = `The pre-commit hook changed ${listFiles(await changedFiles(repository, planned, tree))}.`;
        journal.append({ type: "trace.notice", text });
        await blockIfLeaking(shift, repository, planned, tree);
      }
      if (tree === files?.tree) await checkFiles(acceptance);
      else if (checks.length > 0) {
        const workspace = await checkOut(tree, parent);
        blockIfFailed(
          shift,
          await runChecks(shift, settings, checks, { workspace, tree, base: parent, sandbox }),
          targetMoved,
        );
      }
      const commit = await commitAsUser(repository, tree, parent, message);
      shift.signal.throwIfAborted();
      await publish({ commit, message }, hooks);
      const failure = await runPostCommit(hooks, { branch, commit }, parent);
      if (failure) journal.append({ type: "trace.notice", text: `The post-commit hook failed:\n${failure.output}` });
    } catch (error) {
      if (!(error instanceof HookRefusal)) throw error;
      block(shift, {
        targetMoved: targetMoved && error.failure.hook === "pre-commit",
        conflicts: [],
        checks: [],
        hook: error.failure,
      });
    }
  });
}

/** A result counts only for the tree that it ran on, so checks without one run now. */
async function checkFiles({ shift, settings, sandbox, checks, files }: Acceptance): Promise<void> {
  const { runs, workspace } = shift.journal.task();
  const known = runs.findLast((run) => files && run.after?.tree === files.tree && run.checks.length > 0)?.checks ?? [];
  const unproven = checks.filter((check) => !known.some((it) => isSameCheck(it, check) && it.passed));
  if (unproven.length === 0) return;
  await setUpWorktree(shift, settings);
  const results = await runChecks(shift, settings, unproven, { workspace, tree: files?.tree ?? null, sandbox });
  await putAsideLeftovers(shift, workspace, files, "the checks");
  blockIfFailed(shift, results, false);
}

function finish({ shift, forced }: Acceptance, ending: Omit<Extract<Ending, { how: "accepted" }>, "how">): void {
  shift.journal.append({ type: "task.ended", ending: { how: "accepted", ...ending, forced } });
}

async function blockIfLeaking(shift: Shift, repository: Repository, from: string, to: string): Promise<void> {
  const leaks = unexcused(repository.root, await scanChange(repository, from, to, shift.baton.secrets));
  if (leaks.length > 0) block(shift, { targetMoved: false, conflicts: [], checks: [], leaks });
}

function blockIfFailed(shift: Shift, checks: CheckResult[], targetMoved: boolean): void {
  const failure = failureOfChecks(shift.journal.task(), checks);
  if (failure?.kind === "setup") throw new Refusal(failure.message);
  if (failure) block(shift, { targetMoved, conflicts: [], checks });
}

function block({ journal }: Shift, obstacle: Obstacle): never {
  const { id } = journal.update(() => [{ type: "accept.blocked", obstacle }]);
  throw new Refusal(explainObstacle(id, obstacle));
}

function explainObstacle(id: number, { conflicts, checks, targetMoved, leaks, hook }: Obstacle): string {
  if (leaks) return `${describeLeaks(leaks)}\nNothing was changed. To have it removed: baton rerun ${id}`;
  if (hook) {
    const ownMessage = hook.hook.includes("msg") ? ` To write the message yourself: baton message ${id} --edit.` : "";
    const ways = `To have it fixed: baton rerun ${id}.${ownMessage} To skip the hooks: baton accept ${id} --no-verify`;
    return `${new HookRefusal(hook).message}\nNothing was changed. ${ways}`;
  }
  if (conflicts.length > 0) {
    const cause = targetMoved ? "The branch has moved, and the change conflicts with it" : "Conflict markers remain";
    return `${cause} in ${conflicts.join(", ")}. Nothing was changed. To have it resolved: baton rerun ${id}`;
  }
  const failures = checks
    .filter((check) => !check.passed)
    .map((check) => {
      const heading = [describeCheck(check), describeBase(check)].filter(Boolean).join(", which ");
      return `${heading}\n${check.output.trim().slice(-OUTPUT_CHARS)}`.trim();
    });
  return (
    `${targetMoved ? "The branch has moved, and checks fail on the merged files" : "Checks fail"}: ${failures.join("\n")}\n` +
    `Nothing was changed. To have it repaired: baton rerun ${id}. To accept it as it is: baton accept ${id} --force`
  );
}

function pullRequestBody({ baton }: Shift, task: Task): string {
  const result = task.runs.findLast((run) => run.result)?.result;
  const receipt = receiptMarkdown([...baton.store.log.read(task.id)].flatMap((event) => auditEntry(event) ?? []));
  const sections = Object.entries({ Request: task.request, Result: result }).flatMap(([title, text]) =>
    text ? `## ${title}\n\n${baton.secrets.redact(text).slice(0, SECTION_CHARS)}` : [],
  );
  return [...sections, `## Receipt\n\n${receipt}`].join("\n\n");
}
