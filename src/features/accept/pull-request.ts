import { subjectOf } from "../../core/commit-message.js";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import type { Worktree } from "../../core/workspace.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { resolveRevision } from "../../workspace/git.js";
import { mergeTrees } from "../../workspace/merge.js";
import { openPullRequest, publishedBase, pushCommit, pushDestination } from "../../workspace/pull-request.js";
import { receiptMarkdown } from "../audit/entries.js";
import { adoptCandidate } from "../race/winner.js";
import { Blocked } from "./blocked.js";
import { type Acceptance, checkOwnFiles, unprovenChecks, withCommit } from "./commit.js";
import { runPrePush } from "./git-hooks.js";

/** Leaves room for the receipt. */
const SECTION_CHARS = 8000;

/** Publishes the task's change and nothing else, even if it was made on top of commits that the user has not pushed. */
export async function acceptAsPullRequest(acceptance: Acceptance, worktree: Worktree, files: string): Promise<void> {
  const { ctx, forced, candidate } = acceptance;
  const { repository, base, target } = worktree;
  const { env } = ctx.app;
  const destination = await pushDestination(worktree, env);
  const { remote, branch } = destination;
  const parent = await publishedBase(worktree, destination);
  const { tree, conflicts } = await mergeTrees(repository, base, parent, files);
  const pushFirst = `Push ${target ?? "those"} first, then accept again.`;
  if (conflicts.length > 0) {
    const paths = listFiles(conflicts.map(({ path }) => path));
    throw new Refusal(`Its change to ${paths} builds on commits that ${remote} does not have. ${pushFirst}`);
  }
  if (tree === (await resolveRevision(repository, `${parent}^{tree}`))) throw new Refusal("It changes nothing.");

  await withCommit(
    acceptance,
    worktree,
    { tree, parent, branch, targetMoved: false },
    async ({ commit, message }, hooks) => {
      await runPrePush(hooks, { ...destination, commit, parent });
      await pushCommit(worktree, destination, commit);
      const pullRequest = await openPullRequest(worktree, {
        branch,
        title: subjectOf(message),
        body: bodyOf(ctx),
        env,
      });
      if (candidate) await adoptCandidate(ctx.journal, candidate);
      ctx.journal.append({ type: "task.ended", ending: { how: "accepted", commit, pullRequest, forced } });
    },
  ).catch(async (error) => {
    if (!(error instanceof Blocked) || parent === base || !(await failsOnlyThere(acceptance, error))) throw error;
    throw new Refusal(
      `${error.message}\nThey pass on the task's own files, which build on commits that ${remote} does not have. ${pushFirst}`,
    );
  });
}

/** Whether the checks that stopped it pass in the workspace, so that an agent would find nothing to repair. */
async function failsOnlyThere(acceptance: Acceptance, { obstacle }: Blocked): Promise<boolean> {
  if (obstacle.checks.length === 0) return false;
  if (!acceptance.candidate) await checkOwnFiles(acceptance);
  return unprovenChecks(acceptance, acceptance.files?.tree).length === 0;
}

function bodyOf({ app, journal }: StepContext): string {
  const task = journal.task();
  const result = task.runs.findLast((run) => run.result)?.result;
  const receipt = receiptMarkdown([...app.store.log.read(task.id)]);
  const sections = Object.entries({ Request: task.request, Result: result }).flatMap(([title, text]) =>
    text ? `## ${title}\n\n${app.secrets.redact(text).slice(0, SECTION_CHARS)}` : [],
  );
  return [...sections, `## Receipt\n\n${receipt}`].join("\n\n");
}
