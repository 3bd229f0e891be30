import { leadRun } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { ignoring } from "../../forges/forge.js";
import { paragraphs } from "../../text/format.js";
import { type Comment, changeComment, withStatus } from "../comments/flow.js";
import type { Remotes } from "./connection.js";
import { forPosting, markFor, signatureOf } from "./description.js";
import type { PullRequest } from "./state.js";

/** Its thread has been deleted or locked, which must not hold up the others. */
const unlessGone = ignoring(400, 404, 422);

export const unanswered = (comments: Comment[]): Comment[] =>
  comments.filter(({ remote }) => remote && !remote.isAnswered);

/** Tells each reviewer what was done. A disagreement is left for the person to decide on. */
export async function postReplies({ app, journal }: StepContext, remotes: Remotes): Promise<void> {
  const task = journal.task();
  const run = leadRun(task);
  const due = unanswered(withStatus(task, "sent")).filter(({ reply }) => reply?.kind !== "disagree");
  if (due.length === 0 || run?.outcome !== "succeeded") return;
  const pullRequest = task.pullRequest as PullRequest;
  const { number } = pullRequest;
  const forge = await remotes.forgeOf(pullRequest);
  const { comments: posted } = await forge.discussion(number);

  for (const comment of due) {
    const { id, place, reply } = comment;
    const remote = comment.remote as NonNullable<Comment["remote"]>;
    const mark = markFor(`${(task.workspace as Worktree).key} ${id} ${run.number}`);
    const text = paragraphs(
      !place && `In reply to ${remote.url}`,
      forPosting(app, reply?.text ?? run.result ?? ""),
      reply?.kind !== "answer" && (remote.pushed ? `Pushed in ${remote.pushed}.` : "Nothing was changed."),
      signatureOf(run.agent),
      mark,
    );
    const to = { thread: remote.thread, place: place ? { ...place, line: place.line ?? undefined } : undefined };
    if (!posted.some((it) => it.text.includes(mark))) await forge.reply(number, to, text).catch(unlessGone);
    if (reply?.kind === "done" && remote.pushed && remote.thread)
      await forge.resolve?.(number, remote.thread).catch(ignoring(0, 400, 403, 404));
    journal.append(changeComment(comment, { remote: { ...remote, isAnswered: true } }));
  }
}
