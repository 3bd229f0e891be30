import type { Settings } from "../config/settings.js";
import { auditEntry, receiptMarkdown } from "../domain/audit.js";
import { messageOf, Refusal } from "../domain/errors.js";
import { refuseIfAtWork, refuseIfDone } from "../domain/lifecycle.js";
import type { Ending, Obstacle, Snapshot, Task } from "../domain/task.js";
import { baseline } from "../domain/task.js";
import type { CheckResult, Worktree } from "../domain/workspace.js";
import { checkoutOf } from "../workspace/git.js";
import { buildLanding, land, unresolvedFiles, withScratchCheckout } from "../workspace/landing.js";
import { openPullRequest } from "../workspace/pull-request.js";
import { scanChange } from "../workspace/secret-scan.js";
import { putAsideLeftovers, runChecks, runSetup } from "./checks.js";
import { putAway } from "./clean-up.js";
import { checksOf, configurationFor, trustWarning } from "./configuration.js";
import { provideDependencies } from "./dependencies.js";
import { type Command, exclusively } from "./exclusive.js";
import { openHooks } from "./hooks.js";
import { noteMover, settleLanding } from "./landing.js";
import { setUpWorktree } from "./prepare.js";
import { adoptCandidate } from "./rewind.js";
import { openSandbox, type Sandbox } from "./sandbox.js";
import { describeLeaks, unexcused } from "./secret-scan.js";
import type { Shift } from "./shift.js";
import { ensureFiles, takeSnapshot } from "./snapshots.js";

const OUTPUT_CHARS = 1500;
/** Leaves room for the receipt in a pull request. */
const SECTION_CHARS = 8000;

export interface AcceptOptions {
  message?: string;
  pr?: boolean;
  force?: boolean;
  /** A candidate of its race, in place of the winner. */
  run?: number;
}

interface Acceptance extends AcceptOptions {
  shift: Shift;
  settings: Settings;
  sandbox: Sandbox;
  /** Empty when forced. */
  checks: string[];
  /** Whether `--force` is skipping any. */
  forced: boolean;
  files: Snapshot | null;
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
  const task = journal.update((it) => trustWarning(it, configuration));
  const { workspace } = task;
  if (options.pr && workspace.kind !== "worktree") {
    throw new Refusal("It ran in place, so it has no branch to open a pull request from.");
  }

  await ensureFiles(journal);
  const files = workspace.kind === "folder" ? null : await takeSnapshot(workspace, "offered");
  if (files) journal.append({ type: "workspace.kept", checkpoint: files });
  const sandbox = await openSandbox(shift, configuration.settings);
  if (files && workspace.kind !== "folder") {
    const found = await scanChange(workspace.repository, baseline(task) ?? files.tree, files.tree, shift.baton.secrets);
    const leaks = unexcused(task.repo, found);
    if (leaks.length > 0) block(shift, { targetMoved: false, conflicts: [], checks: [], leaks });
  }
  if (workspace.kind === "worktree") {
    const objection = await openHooks(
      shift,
      configuration,
      shift.signal,
    )("pre-commit", { message: options.message ?? task.title });
    await putAsideLeftovers(shift, workspace, files, "the pre-commit hook");
    if (objection) throw new Refusal(objection);
  }
  const checks = checksOf(task, configuration);
  const forced = options.force === true && checks.length > 0;
  const acceptance = {
    ...options,
    shift,
    sandbox,
    settings: configuration.settings,
    checks: forced ? [] : checks,
    forced,
    files,
  };

  if (workspace.kind === "worktree" && files) return acceptWorktree(acceptance, workspace, files.tree);
  await checkFiles(acceptance);
  finish(acceptance, {});
}

async function acceptWorktree(acceptance: Acceptance, worktree: Worktree, tree: string): Promise<void> {
  const { shift, settings, checks, forced } = acceptance;
  const { journal } = shift;
  const task = journal.task();
  const message = acceptance.message ?? task.title;
  const unresolved = await unresolvedFiles(worktree, tree, task.conflicts);
  if (unresolved.length > 0) block(shift, { targetMoved: false, conflicts: unresolved, checks: [] });

  if (acceptance.pr) {
    await checkFiles(acceptance);
    const [title = task.title] = message.split("\n");
    const request = { worktree, tree, title, message, body: pullRequestBody(shift, task), env: shift.baton.env };
    const { url, commit } = await openPullRequest(request);
    return finish(acceptance, { commit, pullRequest: url });
  }

  const built = await buildLanding(worktree, tree, message);
  if (built.type === "conflict") block(shift, { targetMoved: true, conflicts: built.files, checks: [] });
  if (built.type === "empty" || !built.moved) await checkFiles(acceptance);
  if (built.type === "empty") return finish(acceptance, {});
  if (built.moved && checks.length > 0) {
    const results = await withScratchCheckout(worktree, built.landing.commit, async (cwd) => {
      const scratch = { ...worktree, path: cwd, key: `${worktree.key}-merged` };
      await provideDependencies(shift, settings, scratch, { installedIn: checkoutOf(worktree), quiet: true });
      await runSetup(shift, settings, cwd);
      return runChecks(shift, settings, checks, { cwd, tree: built.tree, sandbox: acceptance.sandbox });
    });
    blockIfFailed(shift, results, true);
  }

  shift.signal.throwIfAborted();
  journal.append({ type: "accept.started", landing: built.landing, forced });
  try {
    await land(worktree.repository, built.landing, (pid) => noteMover(shift.baton, worktree, pid));
  } catch (error) {
    await settleLanding(journal, messageOf(error));
    if (journal.task().ending) return;
    throw error;
  }
  finish(acceptance, { commit: built.landing.commit });
}

/** A result counts only for the tree that it ran on, so checks without one run now. */
async function checkFiles({ shift, settings, sandbox, checks, files }: Acceptance): Promise<void> {
  const { runs, workspace } = shift.journal.task();
  const known = runs.findLast((run) => files && run.after?.tree === files.tree && run.checks.length > 0)?.checks ?? [];
  const unproven = checks.filter((command) => !known.some((check) => check.command === command && check.passed));
  if (unproven.length === 0) return;
  await setUpWorktree(shift, settings);
  const results = await runChecks(shift, settings, unproven, {
    cwd: workspace.path,
    tree: files?.tree ?? null,
    sandbox,
  });
  await putAsideLeftovers(shift, workspace, files, "the checks");
  blockIfFailed(shift, results, false);
}

function finish({ shift, forced }: Acceptance, ending: Omit<Extract<Ending, { how: "accepted" }>, "how">): void {
  shift.journal.append({ type: "task.ended", ending: { how: "accepted", ...ending, forced } });
}

function blockIfFailed(shift: Shift, checks: CheckResult[], targetMoved: boolean): void {
  if (checks.some((check) => !check.passed)) block(shift, { targetMoved, conflicts: [], checks });
}

function block({ journal }: Shift, obstacle: Obstacle): never {
  const { id } = journal.update(() => [{ type: "accept.blocked", obstacle }]);
  const { conflicts, checks, targetMoved, leaks } = obstacle;
  if (leaks) throw new Refusal(`${describeLeaks(leaks)}\nNothing was changed. To have it removed: baton rerun ${id}`);
  if (conflicts.length > 0) {
    const cause = targetMoved ? "The branch has moved, and the change conflicts with it" : "Conflict markers remain";
    throw new Refusal(
      `${cause} in ${conflicts.join(", ")}. Nothing was changed. To have it resolved: baton rerun ${id}`,
    );
  }
  const failures = checks
    .filter((check) => !check.passed)
    .map((check) => `${check.command}\n${check.output.trim().slice(-OUTPUT_CHARS)}`.trim());
  throw new Refusal(
    `${targetMoved ? "The branch has moved, and checks fail on the merged files" : "Checks fail"}: ${failures.join("\n")}\n` +
      `Nothing was changed. To have it repaired: baton rerun ${id}. To accept it as it is: baton accept ${id} --force`,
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
