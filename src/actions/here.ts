import type { Configuration } from "../config/load.js";
import { Refusal } from "../domain/errors.js";
import { TASK_STATES } from "../domain/task.js";
import type { GitWorkspace, Repository } from "../domain/workspace.js";
import { configurationFor } from "../runner/configuration.js";
import { learnSecretsOf } from "../runner/environment.js";
import { locateTask } from "../runner/task-location.js";
import { isInside } from "../system/paths.js";
import { committableTree } from "../workspace/files.js";
import { checkoutOf, git, resolveRevision } from "../workspace/git.js";
import { type Listing, listWorkspace } from "../workspace/listing.js";
import { findRepository } from "../workspace/repository.js";
import { actualFolder, type Context } from "./action.js";

// The place where the person is, for actions that concern no task.

export async function projectRoot({ cwd }: Context): Promise<string> {
  return (await findRepository(cwd))?.root ?? cwd;
}

/** In a task's worktree it is that checkout: nobody there means to commit the files of another. */
export async function repositoryHere(context: Context): Promise<Repository> {
  const cwd = actualFolder(context);
  const worktree = locateTask(context.baton, cwd)?.worktree;
  const repository = worktree ? checkoutOf(worktree) : await findRepository(cwd);
  if (!repository) throw new Refusal(`${cwd} is not in a git repository.`);
  learnSecretsUsedIn(context, repository);
  return repository;
}

/** An agent that works in this checkout may have copied a key into it that this shell does not have. */
function learnSecretsUsedIn({ baton }: Context, { root }: Repository): void {
  const open = baton.store.tasks.inStates(TASK_STATES.filter((state) => state !== "done"));
  for (const { id, workspace } of open) if (isInside(workspace.path, root)) learnSecretsOf(baton, id);
}

/** Manifests and packs that did not load are pointed out. */
export async function configurationHere(context: Context): Promise<Configuration> {
  const { baton, configFile, warn } = context;
  const configuration = configurationFor(baton, { repo: await projectRoot(context), configFile });
  for (const problem of configuration.problems) warn(problem);
  return configuration;
}

export const inPlace = (repository: Repository): GitWorkspace => ({
  kind: "in-place",
  path: repository.root,
  repository,
  key: "",
});

export async function filesHere({ cwd }: Context): Promise<Listing> {
  const repository = await findRepository(cwd);
  return listWorkspace(repository ? inPlace(repository) : { kind: "folder", path: cwd });
}

/** Before the first commit, the empty tree. */
export async function headOf(repository: Repository): Promise<string> {
  return (await resolveRevision(repository, "HEAD")) ?? git(repository, ["mktree"]);
}

/** The two ends of a checkout's uncommitted change. */
export async function uncommitted(repository: Repository): Promise<{ from: string; to: string }> {
  const to = await committableTree(repository);
  return { from: await headOf(repository), to };
}
