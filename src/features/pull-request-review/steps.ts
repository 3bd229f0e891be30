import { parsePatch } from "diff";
import { Refusal } from "../../core/errors.js";
import { RunFailure } from "../../core/failure.js";
import { plural } from "../../core/format.js";
import { STEP_DROPPED } from "../../core/lifecycle.js";
import type { Worktree } from "../../core/workspace.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import type { Finding } from "../../forges/forge.js";
import { paragraphs } from "../../text/format.js";
import { diffText } from "../../workspace/changes.js";
import { remotesFor } from "../pull-requests/connection.js";
import { forPosting, markFor, signatureOf } from "../pull-requests/description.js";
import type { Review, ReviewFinding } from "../review/flow.js";
import { describeFinding, type Reviewed } from "./flow.js";

/** Every forge takes a comment on a line that the change adds. On other lines they differ. */
async function isOnAddedLine(worktree: Worktree, head: string, { file, line }: ReviewFinding): Promise<boolean> {
  if (/^\/|(^|\/)\.\.(\/|$)/.test(file) || !file) return false;
  const hunks = parsePatch(await diffText(worktree.repository, worktree.base, head, [file])).flatMap((it) => it.hunks);
  return hunks.some(({ newStart, lines }) => lines.filter((it) => /^[ +]/.test(it))[line - newStart]?.startsWith("+"));
}

async function postFindings(ctx: StepContext): Promise<void> {
  const task = ctx.journal.task();
  const [worktree, reviewed] = [task.workspace as Worktree, task.reviewed as Reviewed];
  const { run, findings, reviewer } = task.reviews.find((it) => it.run === reviewed.offered) as Review;
  const forge = await remotesFor(ctx, task).forgeOf(reviewed);
  const { comments } = await forge.discussion(reviewed.number);
  const mark = (part: string | number): string => markFor(`${worktree.key} review ${run} ${part}`);
  const isPosted = (part: string | number): boolean => comments.some(({ text }) => text.includes(mark(part)));
  if (isPosted("summary")) return;

  const onLines: Finding[] = [];
  const others: string[] = [];
  for (const [index, finding] of findings.entries()) {
    const { file: path, line } = finding;
    const text = forPosting(ctx.app, describeFinding(finding));
    if (!(await isOnAddedLine(worktree, reviewed.head, finding)))
      others.push(`${forPosting(ctx.app, path)}:${line}: ${text}`);
    else if (!isPosted(index)) onLines.push({ path, line, text: paragraphs(text, signatureOf(reviewer), mark(index)) });
  }
  const opening = `The review of ${reviewed.head} has ${plural(findings.length, "finding")}.`;
  const summary = paragraphs(opening, ...others, signatureOf(reviewer), mark("summary"));
  await forge.postReview(reviewed.number, reviewed.head, summary, onLines);
}

async function post(ctx: StepContext): Promise<StepResult> {
  await postFindings(ctx).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    throw new RunFailure({ kind: "unavailable", message: `The findings were not posted. ${error.message}` });
  });
  return ({ reviewed }) => [
    { type: "pr-review.changed", change: { isPosting: false } },
    { type: "trace.notice", text: `The findings are posted on ${reviewed?.url}` },
    STEP_DROPPED,
  ];
}

export { post as "pr-post" };
