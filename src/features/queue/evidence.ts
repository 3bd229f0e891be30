import { listFiles } from "../../core/format.js";
import type { Snapshot, WarningTopic } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { runChecks } from "../../engine/checks/checks.js";
import { withReadyCheckout } from "../../engine/files/setup.js";
import { checkEditsIn } from "../../engine/files/snapshots.js";
import { listChanges } from "../../workspace/changes.js";
import { treeOf } from "../../workspace/merge.js";
import { isTestFile } from "../../workspace/test-files.js";
import { type Acceptance, checkOwnFiles } from "../accept/commit.js";
import { selectPart } from "../accept/part.js";
import type { Evidence } from "./flow.js";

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

export async function objectionsTo({ ctx, checks, files }: Acceptance): Promise<string[]> {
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
async function tryNewTests(
  acceptance: Acceptance,
  { repository, base }: Worktree,
  files: Snapshot,
): Promise<Evidence["newTests"]> {
  const { ctx, settings, checks, sandbox } = acceptance;
  const changes = await listChanges(repository, base, files.tree);
  const tests = changes.flatMap(({ path, status }) => (status !== "D" && isTestFile(path) ? path : []));
  if (tests.length === 0 || checks.length === 0) return null;
  const part = await selectPart(ctx.journal.task(), files, tests);
  // It is nothing but tests, and they have passed.
  if (!part) return { files: tests, withoutChange: "passed" };
  ctx.journal.append({
    type: "trace.notice",
    text: "Its tests are tried without the rest of the change, where they should fail.",
  });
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
export async function gatherEvidence(acceptance: Acceptance, worktree: Worktree, files: Snapshot): Promise<Evidence> {
  const { tree } = files;
  if (tree === (await treeOf(worktree.repository, worktree.base)))
    return { tree, objections: ["It changes nothing."], newTests: null };
  await checkOwnFiles(acceptance);
  const objections = await objectionsTo(acceptance);
  return { tree, objections, newTests: await tryNewTests(acceptance, worktree, files) };
}
