import { Refusal, UsageError } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { RemoteUnreachable, remoteTip } from "../../workspace/remote.js";
import type { Created, NewTask } from "../tasks/create.js";
import { destinationHere } from "./destination.js";
import { createTaskFrom, readExisting, remotesHere } from "./existing.js";
import { syncPullRequest } from "./sync.js";

/** Refuses now what would stop the pull request later, when the person has gone. */
export async function requireDestination(
  context: ActionContext,
  { inPlace, base }: Pick<NewTask, "inPlace" | "base">,
): Promise<void> {
  if (inPlace) throw new UsageError("--pr needs a branch of its own, so it can't be used in place.");
  const remotes = await remotesHere(context);
  const { base: target } = await destinationHere(remotes, base);
  // An outage may be over by then.
  const isMissing = await remoteTip(remotes, target).then(
    (tip) => tip === undefined,
    (error) => (error instanceof RemoteUnreachable ? false : Promise.reject(error)),
  );
  if (isMissing)
    throw new Refusal(
      `${target.remote} has no branch ${target.branch}. Push it first, or start from another with --base.`,
    );
}

/** With no request, the task only acts on what the pull request needs. */
export async function startFromPullRequest(
  context: ActionContext,
  reference: string,
  options: Omit<NewTask, "text">,
  request: string | undefined,
): Promise<Created> {
  const existing = await readExisting(context, reference);
  const { pullRequest } = existing;
  const other = context.app.store.tasks
    .openWith("$.pullRequest.number")
    .find((it) => it.pullRequest?.url === pullRequest.url);
  if (other) throw new Refusal(`Task ${other.id} already follows that pull request. See: baton open ${other.id}`);
  const created = await createTaskFrom(context, existing, {
    ...options,
    text: request ?? `Carry pull request #${pullRequest.number} through CI and review.`,
    startsIdle: request === undefined,
    events: () => [{ type: "pr.opened", pullRequest }],
  });
  await syncPullRequest(context, created.task.id);
  return created;
}
