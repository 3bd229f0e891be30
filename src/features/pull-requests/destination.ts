import { Refusal, UsageError } from "../../core/errors.js";
import type { Worktree } from "../../core/workspace.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { findToken } from "../../forges/connect.js";
import type { Forge, ForgeProject } from "../../forges/forge.js";
import { defaultBranchOf, listRemotes, RemoteUnreachable, remotesOf, remoteTip } from "../../workspace/remote.js";
import { describeHead } from "../../workspace/repository.js";
import { findBranch } from "../../workspace/target.js";
import type { NewTask } from "../tasks/create.js";
import { type Remotes, remotesHere } from "./connection.js";
import type { BranchLocation } from "./state.js";

/** Where a new pull request would go. */
export interface Destination {
  base: BranchLocation;
  pushRemote: string;
  /** Absent if the remote is on no forge that Baton knows. */
  host?: { forge: Forge; project: ForgeProject; sourceProject: string };
}

/** In a clone of a fork, pull requests go to its parent if that is one of the remotes. */
async function baseRemote(remotes: Remotes, tracked: string): Promise<[string, ForgeProject | undefined]> {
  const own = await remotes.projectOf(tracked, "fetch");
  if (!own) return [tracked, undefined];
  let parent: string | undefined;
  for (const name of (await listRemotes(remotes.repository)).filter((it) => it !== tracked)) {
    const project = await remotes.projectOf(name, "fetch");
    if (project?.site.url !== own.site.url) continue;
    parent ??= (await (await remotes.connect(own)).parent()) ?? "";
    if (project.path.toLowerCase() === parent.toLowerCase()) return [name, project];
  }
  return [tracked, own];
}

/** Refuses, before anything is pushed, if there is no remote or no token. */
export async function findDestination(
  remotes: Remotes,
  worktree: Pick<Worktree, "repository" | "target" | "upstream">,
): Promise<Destination> {
  const { base: tracked, push: pushRemote, branch } = await remotesOf(worktree);
  const [remote, project] = await baseRemote(remotes, tracked);
  const base = { remote, branch: branch ?? (await defaultBranchOf(remotes, remote)) };
  if (!project) return { base, pushRemote };
  const source = await remotes.projectOf(pushRemote, "push");
  if (source?.site.url !== project.site.url)
    throw new Refusal(`Git pushes to ${pushRemote}, which is not on ${project.site.url}, where ${remote} is.`);
  return { base, pushRemote, host: { forge: await remotes.connect(project), project, sourceProject: source.path } };
}

/** For a task that would start from the branch `base`, or else from the one that is checked out. */
export async function destinationHere(remotes: Remotes, base?: string): Promise<Destination> {
  const { repository } = remotes;
  const named = base === undefined ? undefined : await findBranch(repository, base);
  const start = named ?? { target: (await describeHead(repository)).branch };
  return findDestination(remotes, { repository, ...start });
}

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

/** Whether pull requests could be followed from here. It asks no forge. */
export async function diagnoseForge(context: ActionContext): Promise<{ isReady: boolean; text: string }> {
  try {
    const remotes = await remotesHere(context);
    const { repository, sites, env } = remotes;
    const { base } = await remotesOf({ repository, target: (await describeHead(repository)).branch });
    const project = await remotes.projectOf(base, "fetch");
    if (!project)
      throw new Refusal(
        `${base} is on no forge that Baton knows. To follow pull requests, add it to the setting "forges".`,
      );
    const { tokenSource } = await findToken(project.site, sites, env);
    return { isReady: true, text: `${project.site.url}/${project.path}, with the token from ${tokenSource}` };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { isReady: false, text: error.message };
  }
}
