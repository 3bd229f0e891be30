import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { withAcceptance } from "../accept/accept.js";
import type { AcceptOptions, Prepared } from "../accept/prepare.js";
import { type Remotes, rememberTokens, remotesFor } from "./connection.js";
import { type Pushed, pushNewBranch } from "./first-push.js";
import { changePublishing, openPullRequestOf } from "./flow.js";
import { pushToPullRequest } from "./next-push.js";
import { postReplies } from "./replies.js";
import type { PullRequest } from "./state.js";

export const PUBLISHED: TaskEvent = changePublishing({ isDue: false, problem: null, failures: 0 });

/** Pushes the change, and opens its pull request or brings that up to date. `isNew` says whether it made a commit. */
export async function publish(
  { acceptance, change }: Prepared,
  remotes: Remotes,
  { draft = false, message }: { draft?: boolean; message?: string },
): Promise<Pushed & { isNew: boolean }> {
  const { ctx, candidate } = acceptance;
  if (!change) throw new Refusal("It has no files yet.");
  if (!openPullRequestOf(ctx.journal.task()))
    return { ...(await pushNewBranch(acceptance, remotes, change, draft)), isNew: true };
  if (candidate) throw new Refusal("Its pull request has another candidate's change. Rewind to this one first.");
  const isNew = await pushToPullRequest(acceptance, remotes, change, message);
  await postReplies(ctx, remotes);
  const { synced, url } = ctx.journal.task().pullRequest as PullRequest;
  return { commit: synced.commit, url, isNew };
}

export function describeUnknownForge({ url }: Pushed): TaskEvent {
  const text = `It is pushed: ${url}\nBaton does not know this forge, so it can't follow a pull request there. To change that, add it to the setting "forges".`;
  return { type: "task.warned", topic: "pull-request", text };
}

/** What `baton pr` and `accept --pr` do. */
export function openPullRequest(
  command: CommandContext,
  id: number,
  options: AcceptOptions & { draft?: boolean },
): Promise<Pushed & { isNew: boolean }> {
  return withAcceptance(command, id, { ...options, pr: true }, async (prepared) => {
    const { ctx, forced, noVerify } = prepared.acceptance;
    const { journal } = ctx;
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
