import { squashMessages, subjectOf, titleEvents } from "../../core/commit-message.js";
import { branchName, renameBranch } from "../../workspace/branches.js";
import { ownCommitMessages } from "../../workspace/repository.js";
import type { Journal } from "../worker/step-context.js";

/** Records the message for a run's files: that of the one commit that it made, or else the one in its answer. */
export async function recordCommitMessage(journal: Journal, run: number, given: string | undefined): Promise<void> {
  const { workspace, createdAt, runs, obstacle, proposedMessage } = journal.task();
  if (workspace.kind !== "worktree") return;
  const commits = await ownCommitMessages(workspace, createdAt);
  const squashed = squashMessages(commits);
  const isNew = !proposedMessage || !runs.some((it) => it.commits === squashed);
  const isOneNewCommit = isNew && commits.length === 1 && !obstacle?.hook;
  const message = isOneNewCommit ? squashed : (given ?? (isNew ? squashed : undefined));
  if (message) journal.append({ type: "run.described", run, message, commits: squashed });
}

/** Names the task and its branch after its commit message. */
export async function followCommitMessage(journal: Journal): Promise<void> {
  const { workspace, editedMessage, proposedMessage, firstTitle, isTitleFixed } = journal.task();
  // A rewind can take the message away.
  const message = editedMessage ?? proposedMessage ?? (isTitleFixed ? undefined : firstTitle);
  if (!message || workspace.kind !== "worktree") return;
  journal.update((task) => titleEvents(task, message));
  const { repository, key, branch } = workspace;
  const wanted = branch && branchName(key, subjectOf(message), branch.split("/")[0]);
  if (branch && wanted && wanted !== branch && (await renameBranch(repository, branch, wanted)))
    journal.append({ type: "workspace.changed", change: { branch: wanted } });
}
