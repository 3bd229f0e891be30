import type { Configuration } from "../../config/load.js";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles, plural } from "../../core/format.js";
import { hasUnreadInput, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import type { Snapshot, Step, Task, WarningTopic } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { runChecks } from "../../engine/checks/checks.js";
import { withReadyCheckout } from "../../engine/files/setup.js";
import { checkEditsIn } from "../../engine/files/snapshots.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { listChanges } from "../../workspace/changes.js";
import { treeOf } from "../../workspace/merge.js";
import { isTestFile } from "../../workspace/test-files.js";
import { acceptWithoutCommit } from "../accept/accept.js";
import { Blocked } from "../accept/blocked.js";
import { cleanUpWorkspace } from "../accept/cleanup.js";
import { type Acceptance, checkOwnFiles } from "../accept/commit.js";
import { selectPart } from "../accept/part.js";
import { prepareAcceptance } from "../accept/prepare.js";
import { changeAutoLand, type Evidence } from "./flow.js";
import { joinQueue, landInTurn, SlotNeeded } from "./landing.js";

/** Each of these says that something is lost, damaged, unchecked or unreviewed. */
const BLOCKING_WARNINGS: WarningTopic[] = [
  "damage",
  "left-out",
  "large-files",
  "agent-git",
  "branch-taken",
  "unknown-outcome",
  "untrusted",
  "review",
];

async function objectionsTo({ ctx, checks, files }: Acceptance): Promise<string[]> {
  const task = ctx.journal.task();
  const { warnings, reviewer } = task;
  // The task's own list leaves out the project's checks after a merge, a rewind or an edit by hand.
  const checkEdits = await checkEditsIn(task, files as Snapshot, checks);
  return [
    checks.length === 0 && "No check is set, so nothing tests it.",
    checkEdits.length > 0 && `It edits existing tests or check settings: ${listFiles(checkEdits, 5)}.`,
    reviewer !== null && "It has not been reviewed.",
    ...BLOCKING_WARNINGS.map((topic) => warnings[topic]),
  ].filter((it) => typeof it === "string");
}

/** Runs the checks on the base with only the change's test files. */
async function tryNewTests(acceptance: Acceptance, { repository, base }: Worktree): Promise<Evidence["newTests"]> {
  const { ctx, settings, checks, sandbox } = acceptance;
  const files = acceptance.files as Snapshot;
  const changes = await listChanges(repository, base, files.tree);
  const tests = changes.flatMap(({ path, status }) => (status !== "D" && isTestFile(path) ? path : []));
  if (tests.length === 0 || checks.length === 0) return null;
  const part = await selectPart(ctx.journal.task(), files, tests);
  // It is nothing but tests, and they have passed.
  if (!part) return { files: tests, withoutChange: "passed" };
  const text = "Its tests are tried without the rest of the change, where they should fail.";
  ctx.journal.append({ type: "trace.notice", text });
  const results = await withReadyCheckout(
    ctx,
    settings,
    { purpose: "merged", ownFiles: files.tree },
    async (checkOut) =>
      runChecks(ctx, settings, checks, { workspace: await checkOut(part.tree, base), tree: part.tree, base, sandbox }),
  );
  const failed = results.filter(({ passed }) => !passed);
  const withoutChange =
    failed.length === 0 ? "passed" : failed.some((it) => it.failsOnBase === false) ? "failed" : "unknown";
  return { files: tests, withoutChange };
}

/** What speaks against landing the change with nobody having looked at it. */
async function gatherEvidence(acceptance: Acceptance, worktree: Worktree): Promise<Evidence> {
  const { tree } = acceptance.files as Snapshot;
  if (tree === (await treeOf(worktree.repository, worktree.base)))
    return { tree, objections: ["It changes nothing."], newTests: null };
  await checkOwnFiles(acceptance);
  const objections = await objectionsTo(acceptance);
  return { tree, objections, newTests: await tryNewTests(acceptance, worktree) };
}

/** It leaves the queue. What its agent can put right goes back to that, if the task is to land by itself. */
function turnAway(task: Task, error: Refusal, isAuto: boolean, { settings }: Configuration): TaskEvent[] {
  const rounds = task.autoLand?.rounds ?? 0;
  const blocked: TaskEvent[] = error instanceof Blocked ? [{ type: "accept.blocked", obstacle: error.obstacle }] : [];
  if (isAuto && blocked.length > 0 && rounds < settings.landRounds)
    return [...blocked, changeAutoLand({ rounds: rounds + 1 }), queue({ role: "work" })];
  const tries = isAuto && rounds > 0 ? `, although it went back to its agent ${plural(rounds, "time")}` : "";
  const text = `It did not land${tries}. ${error.message.split("\n")[0]}`;
  const settled = task.autoLand ? [changeAutoLand({ isDue: false })] : [];
  const failure = task.next?.landing?.failure;
  const end: TaskEvent = failure ? { type: "task.failed", failure } : STEP_DROPPED;
  return [...blocked, ...settled, { type: "task.warned", topic: "landing", text }, end];
}

/** Decides whether a `--land` task may join the queue. */
export async function weigh(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  try {
    const { acceptance, change } = await prepareAcceptance(ctx, { unattended: true });
    if (!change) throw new Refusal("It has no branch to land on.");
    const evidence = await gatherEvidence(acceptance, change.worktree);
    return (task) => {
      const weighed = changeAutoLand({ isDue: false, evidence });
      if (hasUnreadInput(task)) return [weighed, queue({ role: "work" })];
      // One that is stacked is weighed again when the task below it has landed.
      if (evidence.objections.length > 0 || task.order?.on || task.order?.restack) return [weighed, STEP_DROPPED];
      return [weighed, ...joinQueue(ctx.app, task, { tree: evidence.tree, isAuto: true })];
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return (task) => turnAway(task, error, true, configuration);
  }
}

export async function land(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const step = ctx.journal.task().next as Step;
  const { isAuto = false, tree, noVerify } = step.landing ?? {};
  try {
    const { acceptance, change } = await prepareAcceptance(ctx, { tree, noVerify, unattended: true });
    // The settings may have changed while it waited for its turn.
    const objections = isAuto ? await objectionsTo(acceptance) : [];
    if (objections.length > 0) throw new Refusal(objections.join(" "));
    await (change ? landInTurn(acceptance, change) : acceptWithoutCommit(acceptance));
  } catch (error) {
    if (error instanceof SlotNeeded) return () => [queue(step), { type: "slot.released" }];
    if (!(error instanceof Refusal)) throw error;
    return (task) => turnAway(task, error, isAuto, configuration);
  }
  const landed = ctx.journal.task().checkpoint;
  await cleanUpWorkspace(ctx);
  return ({ checkpoint }) => {
    if (!checkpoint || checkpoint.tree === landed?.tree) return [];
    const text = `Its files were edited while it was in the queue, and it landed without those edits. They are kept in ${checkpoint.ref}.`;
    return [{ type: "task.warned", topic: "landing", text }];
  };
}
