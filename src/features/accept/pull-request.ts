import { subjectOf } from "../../core/commit-message.js";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import type { Worktree } from "../../core/workspace.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { resolveRevision } from "../../workspace/git.js";
import { mergeTrees } from "../../workspace/merge.js";
import { openPullRequest, publishedBase, pushCommit, pushDestination } from "../../workspace/pull-request.js";
import { auditEntry, receiptMarkdown } from "../audit/entries.js";
import { adoptCandidate } from "../rewind/rewind.js";
import { type Acceptance, withCommit } from "./commit.js";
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
  const { tree, conflicts } = await mergeTrees(repository, base, files, parent);
  if (conflicts.length > 0) {
    const paths = listFiles(conflicts.map(({ path }) => path));
    throw new Refusal(
      `Its change to ${paths} builds on commits that ${remote} does not have. Push ${target ?? "those"} first, then accept again.`,
    );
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
  );
}

function bodyOf({ app, journal }: StepContext): string {
  const task = journal.task();
  const result = task.runs.findLast((run) => run.result)?.result;
  const receipt = receiptMarkdown([...app.store.log.read(task.id)].flatMap((event) => auditEntry(event) ?? []));
  const sections = Object.entries({ Request: task.request, Result: result }).flatMap(([title, text]) =>
    text ? `## ${title}\n\n${app.secrets.redact(text).slice(0, SECTION_CHARS)}` : [],
  );
  return [...sections, `## Receipt\n\n${receipt}`].join("\n\n");
}
