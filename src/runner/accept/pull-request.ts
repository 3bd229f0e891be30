import { auditEntry, receiptMarkdown } from "../../domain/audit.js";
import { subjectOf } from "../../domain/commit-message.js";
import { Refusal } from "../../domain/errors.js";
import { listFiles } from "../../domain/wording.js";
import type { Worktree } from "../../domain/workspace.js";
import { resolveRevision } from "../../workspace/git.js";
import { mergeTrees } from "../../workspace/merge.js";
import { openPullRequest, publishedBase, pushCommit, pushDestination } from "../../workspace/pull-request.js";
import { runPrePush } from "../git-hooks.js";
import { adoptCandidate } from "../rewind.js";
import type { Shift } from "../shift.js";
import { type Acceptance, withCommit } from "./commit.js";

/** Leaves room for the receipt. */
const SECTION_CHARS = 8000;

/** Publishes the task's change and nothing else, even if it was made on top of commits that the user has not pushed. */
export async function acceptAsPullRequest(acceptance: Acceptance, worktree: Worktree, files: string): Promise<void> {
  const { shift, forced, candidate } = acceptance;
  const { repository, base, target } = worktree;
  const { env } = shift.baton;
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
        body: bodyOf(shift),
        env,
      });
      if (candidate) await adoptCandidate(shift.journal, candidate);
      shift.journal.append({ type: "task.ended", ending: { how: "accepted", commit, pullRequest, forced } });
    },
  );
}

function bodyOf({ baton, journal }: Shift): string {
  const task = journal.task();
  const result = task.runs.findLast((run) => run.result)?.result;
  const receipt = receiptMarkdown([...baton.store.log.read(task.id)].flatMap((event) => auditEntry(event) ?? []));
  const sections = Object.entries({ Request: task.request, Result: result }).flatMap(([title, text]) =>
    text ? `## ${title}\n\n${baton.secrets.redact(text).slice(0, SECTION_CHARS)}` : [],
  );
  return [...sections, `## Receipt\n\n${receipt}`].join("\n\n");
}
