import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import type { Mode } from "../../core/mode.js";
import type { Task } from "../../core/task.js";
import type { Repository, Worktree } from "../../core/workspace.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { whyNoSandbox } from "../../engine/sandbox/sandbox.js";
import type { ForgeProject, RemotePullRequest } from "../../forges/forge.js";
import { isSameProject, pullRequestAt } from "../../forges/sites.js";
import { commitAsBaton, git } from "../../workspace/git.js";
import { commonAncestor, treeOf } from "../../workspace/merge.js";
import { listRemotes } from "../../workspace/remote.js";
import { type Created, createTask, type NewTask } from "../tasks/create.js";
import { fetchBase, fetchSource } from "./branch.js";
import { type Remotes, remotesHere } from "./connection.js";
import { destinationHere } from "./destination.js";
import { setWarning } from "./flow.js";
import { newPullRequest, type PullRequest } from "./state.js";
import { syncPullRequest } from "./sync.js";

const DESCRIPTION_CHARS = 20_000;

export interface Existing {
  repository: Repository;
  remote: RemotePullRequest;
  pullRequest: PullRequest;
  /** Where its branch left the base. */
  base: string;
  /** It comes from the fork of someone with no write access. */
  isForeign: boolean;
  defaultMode: Mode | undefined;
}

async function remoteOf(remotes: Remotes, project: ForgeProject, use: "fetch" | "push"): Promise<string | undefined> {
  for (const name of await listRemotes(remotes.repository)) {
    const found = await remotes.projectOf(name, use);
    if (found && isSameProject(found, project)) return name;
  }
  return undefined;
}

async function locate(remotes: Remotes, reference: string): Promise<ForgeProject & { number: number; remote: string }> {
  const [, text = reference] = /^(?:pr|mr):\s*[#!]?(.*)$/i.exec(reference.trim()) ?? [];
  if (/^\d{1,9}$/.test(text)) {
    const { host, base } = await destinationHere(remotes);
    if (host) return { ...host.project, number: Number(text), remote: base.remote };
    throw new Refusal(`The remote ${base.remote} is on no forge that Baton knows. Add it to the setting "forges".`);
  }
  const found = pullRequestAt(text, remotes.sites);
  if (!found)
    throw new UsageError(
      `"${reference}" names no pull request. Write pr:12, or its address on a forge that the setting "forges" knows.`,
    );
  const remote = await remoteOf(remotes, found, "fetch");
  if (remote) return { ...found, remote };
  throw new Refusal(
    `This repository has no remote for ${found.path}. Run this in a clone of it, or add one with: git remote add`,
  );
}

/** Reads a pull request, and gets its commits. */
export async function readExisting(context: ActionContext, reference: string): Promise<Existing> {
  const remotes = await remotesHere(context);
  const { repository, settings } = remotes;
  const { site, path, number, remote: baseRemote } = await locate(remotes, reference);
  const forge = await remotes.connect({ site, path });
  const remote = await forge.read(number);
  const { state, head, title, body, author } = remote;
  if (state === "merged" || state === "closed") throw new Refusal(`Pull request #${number} has been ${state}.`);
  if (!head.project) throw new Refusal(`The fork behind pull request #${number} has been deleted.`);

  const fork = { site, path: head.project };
  const isForeign = !isSameProject(fork, { site, path }) && (await forge.canWrite(author)) !== true;
  const fault =
    isForeign && (await whyNoSandbox({ ...settings, sandbox: { ...settings.sandbox, enabled: true } }, remotes.env));
  if (fault)
    throw new Refusal(
      `${author} has no write access, so this code may run only in the sandbox, which does not work here. See: baton doctor`,
    );

  const own = await remoteOf(remotes, fork, "push");
  const source = { remote: own ?? baseRemote, project: own ? undefined : head.project, branch: head.branch };
  const target = { remote: baseRemote, branch: remote.base.branch };
  const commit = await fetchSource(remotes, { source, project: path });
  const base = await commonAncestor(repository, commit, await fetchBase(remotes, target));
  if (!base)
    throw new Refusal(
      `Pull request #${number} shares no commit with ${target.branch} here. If this clone is shallow: git fetch --unshallow`,
    );
  const pullRequest = newPullRequest(remote, {
    site: site.url,
    project: path,
    source,
    base: target,
    synced: { commit, tree: await treeOf(repository, commit) },
    isPolled: remotes.isPolled,
    description: Buffer.from(`${title}\n\n${body}`.slice(0, DESCRIPTION_CHARS)).toString(),
  });
  return { repository, remote, pullRequest, base, isForeign, defaultMode: settings.mode };
}

/** Makes a task whose change is the pull request's. */
export async function createTaskFrom(context: ActionContext, existing: Existing, options: NewTask): Promise<Created> {
  const { repository, remote, pullRequest, base, isForeign, defaultMode } = existing;
  if (options.inPlace || options.base || (isForeign && options.node))
    throw new UsageError(
      "A task from a pull request works on that one's branch, so leave out --in-place, --base and --node.",
    );
  const { commit: head, tree } = pullRequest.synced;
  const commit = await commitAsBaton(repository, tree, [...new Set([base, head])], "Baton checkpoint: start");
  const refOf = ({ workspace }: Task): string => `refs/baton/${(workspace as Worktree).key}/start`;
  const text = `${remote.author} has no write access, so the pull request's files are not trusted, and its setup and checks run in the sandbox.`;
  const created = await createTask(context, {
    ...options,
    title: `#${remote.number}: ${remote.title}`,
    start: { base, target: pullRequest.base.branch },
    hasForeignCode: isForeign || undefined,
    mode: options.mode ?? (isForeign && defaultMode === "full-access" ? "active" : undefined),
    events: (task): TaskEvent[] => [
      { type: "workspace.merged", checkpoint: { ref: refOf(task), commit, tree, base }, conflicts: [] },
      setWarning(isForeign ? text : null),
      ...(options.events?.(task) ?? []),
    ],
  });
  await git(repository, ["update-ref", refOf(created.task), commit]);
  return created;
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
