import { Refusal } from "../../core/errors.js";
import type { Worktree } from "../../core/workspace.js";
import type { Forge, ForgeProject } from "../../forges/forge.js";
import { defaultBranchOf, listRemotes, remotesOf } from "../../workspace/remote.js";
import { describeHead } from "../../workspace/repository.js";
import { findBranch } from "../../workspace/target.js";
import type { Remotes } from "./connection.js";
import type { BranchLocation } from "./state.js";

/** Where a new pull request would go. */
export interface Destination {
  base: BranchLocation;
  pushRemote: string;
  /** Absent if the remote is on no forge that Baton knows. */
  host?: { forge: Forge; project: ForgeProject; sourceProject: string };
}

/** In a clone of a fork, pull requests go to its parent if that is one of the remotes. */
async function parentRemote(
  remotes: Remotes,
  fork: ForgeProject,
  own: string,
): Promise<[string, ForgeProject] | undefined> {
  let parent: string | undefined;
  for (const name of (await listRemotes(remotes.repository)).filter((it) => it !== own)) {
    const project = await remotes.projectOf(name, "fetch");
    if (project?.site.url !== fork.site.url) continue;
    parent ??= (await (await remotes.connect(fork)).parent()) ?? "";
    if (project.path.toLowerCase() === parent.toLowerCase()) return [name, project];
  }
  return undefined;
}

/** Refuses, before anything is pushed, if there is no remote or no token. */
export async function findDestination(
  remotes: Remotes,
  worktree: Pick<Worktree, "repository" | "target" | "upstream">,
): Promise<Destination> {
  const { base: tracked, push: pushRemote, branch } = await remotesOf(worktree);
  const own = await remotes.projectOf(tracked, "fetch");
  const [remote, project] = (own && (await parentRemote(remotes, own, tracked))) ?? [tracked, own];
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
