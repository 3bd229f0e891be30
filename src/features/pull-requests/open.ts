import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import type { Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { withAcceptance } from "../accept/accept.js";
import type { AcceptOptions, Prepared } from "../accept/prepare.js";
import { type Remotes, rememberTokens, remotesFor } from "./connection.js";
import { type Pushed, pushNewBranch } from "./first-push.js";
import { changePublishing, openPullRequestOf, setWarning } from "./flow.js";
import { pushToPullRequest } from "./next-push.js";
import { postReplies } from "./replies.js";
import type { PullRequest } from "./state.js";
import { noticeReopening } from "./sync.js";

export const PUBLISHED: TaskEvent = changePublishing({ isDue: false, problem: null, failures: 0 });

/** Pushes the change, and opens its pull request or brings that up to date. */
export async function publish(
  { acceptance, change }: Prepared,
  remotes: Remotes,
  { draft = false, message }: { draft?: boolean; message?: string },
): Promise<Pushed> {
  const { ctx, candidate } = acceptance;
  if (!change) throw new Refusal("It has no files yet.");
  ctx.journal.append(...(await noticeReopening(ctx.journal.task(), remotes)));
  if (!openPullRequestOf(ctx.journal.task())) return pushNewBranch(acceptance, remotes, change.worktree, draft);
  if (candidate) throw new Refusal("Its pull request has another candidate's change. Rewind to this one first.");
  const isNew = await pushToPullRequest(acceptance, remotes, change.worktree, message);
  await postReplies(ctx, remotes);
  const { synced, url } = ctx.journal.task().pullRequest as PullRequest;
  return { commit: synced.commit, url, isNew };
}

export function describeUnknownForge({ url }: Pushed): TaskEvent {
  const text = `It is pushed: ${url}\nBaton does not know this forge, so it can't follow a pull request there. To change that, add it to the setting "forges".`;
  return setWarning(text);
}

/** These options only count when a pull request is opened, and must not seem to have worked later. */
function refuseToAlter(task: Task, target: Worktree["target"] | undefined, draft: boolean | undefined): void {
  const { state, base, url } = openPullRequestOf(task) ?? {};
  if (base && target && target !== base.branch)
    throw new Refusal(`Its pull request is open against ${base.branch}. Change that there, and Baton follows: ${url}`);
  if (draft && state === "open") throw new Refusal(`Its pull request is no draft. Make it one there: ${url}`);
}

/** What `baton pr` and `accept --pr` do. */
export function openPullRequest(
  command: CommandContext,
  id: number,
  options: AcceptOptions & { draft?: boolean },
): Promise<Pushed> {
  return withAcceptance(command, id, { ...options, pr: true }, async (prepared) => {
    const { ctx, forced, noVerify } = prepared.acceptance;
    const { journal } = ctx;
    refuseToAlter(journal.task(), options.onto && prepared.change?.worktree.target, options.draft);
    rememberTokens(command, journal.task());
    const pushed = await publish(prepared, remotesFor({ ...command, signal: ctx.signal }, journal.task()), options);
    journal.append(PUBLISHED, changePublishing({ noVerify }));
    if (!options.staysOpen)
      journal.append({
        type: "task.ended",
        ending: { how: "accepted", commit: pushed.commit, pullRequest: pushed.url, forced },
      });
    else if (!openPullRequestOf(journal.task())) journal.append(describeUnknownForge(pushed));
    else journal.append({ type: "task.restored", state: { failure: null } });
    return pushed;
  });
}
