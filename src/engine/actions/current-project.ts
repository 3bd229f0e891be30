import type { Configuration } from "../../config/load.js";
import { Refusal } from "../../core/errors.js";
import { OPEN_STATES } from "../../core/task.js";
import type { GitWorkspace, Repository } from "../../core/workspace.js";
import { isInside } from "../../system/paths.js";
import { committableTree } from "../../workspace/files.js";
import { checkoutOf, git, resolveRevision } from "../../workspace/git.js";
import { type Listing, listWorkspace } from "../../workspace/listing.js";
import { findRepository } from "../../workspace/repository.js";
import { configurationFor } from "../configuration.js";
import { loadTaskSecrets } from "../environment/task-environment.js";
import { locateTask } from "../files/task-location.js";
import { type ActionContext, actualFolder } from "./action.js";

// The place where the person is, for actions that concern no task.

export async function projectRoot({ cwd }: ActionContext): Promise<string> {
  return (await findRepository(cwd))?.root ?? cwd;
}

/** In a task's worktree it is that checkout: nobody there means to commit the files of another. */
export async function currentRepository(context: ActionContext): Promise<Repository> {
  const cwd = actualFolder(context);
  const worktree = locateTask(context.app, cwd)?.worktree;
  const repository = worktree ? checkoutOf(worktree) : await findRepository(cwd);
  if (!repository) throw new Refusal(`${cwd} is not in a git repository.`);
  loadSecretsUsedIn(context, repository);
  return repository;
}

/** An agent that works in this checkout may have copied a key into it that this shell does not have. */
function loadSecretsUsedIn({ app }: ActionContext, { root }: Repository): void {
  const open = app.store.tasks.inStates(OPEN_STATES);
  for (const { id, workspace } of open) if (isInside(workspace.path, root)) loadTaskSecrets(app, id);
}

/** Manifests and packs that did not load are pointed out. */
export async function currentConfiguration(context: ActionContext): Promise<Configuration> {
  const { app, configFile, warn } = context;
  const configuration = configurationFor(app, { repo: await projectRoot(context), configFile });
  for (const problem of configuration.problems) warn(problem);
  return configuration;
}

export const inPlace = (repository: Repository): GitWorkspace => ({
  kind: "in-place",
  path: repository.root,
  repository,
  key: "",
});

export async function listProjectFiles({ cwd }: ActionContext): Promise<Listing> {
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
