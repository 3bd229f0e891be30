import { leadRun, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { type Forge, ignoring, type RemoteComment } from "../../forges/forge.js";
import { paragraphs } from "../../text/format.js";
import { type Comment, changeComment, withStatus } from "../comments/flow.js";
import type { Remotes } from "./connection.js";
import { forPosting, markFor, signatureOf } from "./description.js";
import type { PullRequest } from "./state.js";

/** A forge may refuse a reply in a thread, as it does while the user has an unfinished review there. */
async function postReply(forge: Forge, number: number, to: RemoteComment, text: string): Promise<void> {
  const linked = paragraphs(`In reply to ${to.url}`, text);
  const unlessRefused = ignoring(400, 404, 422);
  const isPosted = await forge.reply(number, to, to.place ? text : linked).then(() => true, unlessRefused);
  if (!isPosted) await forge.reply(number, {}, linked).catch(unlessRefused);
}

export const unanswered = (task: Task): Comment[] =>
  withStatus(task, "sent").filter(({ remote }) => remote && !remote.isAnswered);

/** Tells each reviewer what was done. A disagreement is left for the person to decide on. */
export async function postReplies({ app, journal }: StepContext, remotes: Remotes): Promise<void> {
  const task = journal.task();
  const run = leadRun(task);
  const due = unanswered(task).filter(({ reply }) => reply?.kind !== "disagree");
  if (due.length === 0 || run?.outcome !== "succeeded") return;
  const pullRequest = task.pullRequest as PullRequest;
  const { number } = pullRequest;
  const forge = await remotes.forgeOf(pullRequest);
  const { comments: posted } = await forge.discussion(number);

  for (const comment of due) {
    const { id, reply } = comment;
    const remote = comment.remote as NonNullable<Comment["remote"]>;
    const mark = markFor(`${(task.workspace as Worktree).key} ${id} ${run.number} to ${remote.id}`);
    const text = paragraphs(
      forPosting(app, reply?.text ?? run.result ?? ""),
      reply?.kind !== "answer" && (remote.pushed ? `Pushed in ${remote.pushed}.` : "Nothing was changed."),
      signatureOf(run.agent),
      mark,
    );
    // It may have been deleted meanwhile.
    const to = posted.find((it) => it.id === remote.id);
    if (to && !posted.some((it) => it.text.includes(mark))) await postReply(forge, number, to, text);
    if (reply?.kind === "done" && remote.pushed && remote.thread)
      await forge.resolve?.(number, remote.thread).catch(ignoring(0, 400, 403, 404));
    journal.append(changeComment(comment, { remote: { ...remote, isAnswered: true } }));
  }
}
