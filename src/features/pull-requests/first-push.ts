import { text } from "node:stream/consumers";
import { subjectOf } from "../../core/commit-message.js";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import type { Snapshot, Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import type { NewPullRequest } from "../../forges/forge.js";
import { isWebAddress, parseRemote } from "../../forges/sites.js";
import { findProgram, startProgram } from "../../system/program.js";
import { git, isAncestor, resolveRevision } from "../../workspace/git.js";
import { mergeTrees, treeOf } from "../../workspace/merge.js";
import { addressesOf, pushCommit, type RemoteBranch, remoteTip } from "../../workspace/remote.js";
import { Blocked } from "../accept/blocked.js";
import { type Acceptance, checkOwnFiles, type MadeCommit, unprovenChecks, withCommit } from "../accept/commit.js";
import { runPrePush } from "../accept/git-hooks.js";
import { adoptCandidate } from "../race/winner.js";
import { fetchBase, includeCommit, type OwnFiles, publishableFiles, pushFirst } from "./branch.js";
import type { Remotes } from "./connection.js";
import { composeDescription, composeReport, readTemplate, replaceReport } from "./description.js";
import { type Destination, findDestination } from "./destination.js";
import { changePublishing, openPullRequestOf, setWarning } from "./flow.js";
import { newPullRequest, type PullRequest } from "./state.js";

export interface Pushed {
  commit: string;
  /** The pull request, or on an unknown forge the page that opens one. */
  url: string;
  /** Whether this push made the commit. */
  isNew: boolean;
}

const pushedRef = ({ key }: Worktree, commit: string): string => `refs/baton/${key}/pushed-${commit}`;

/** A second attempt may replace the first one's commit, but nothing that someone else has pushed. */
async function requireOwnBranch(
  remotes: Remotes,
  worktree: Worktree,
  source: RemoteBranch,
): Promise<string | undefined> {
  const [remote] = await addressesOf(worktree.repository, source.remote, "push");
  const present = await remoteTip(remotes, { ...source, remote });
  if (!present || (await resolveRevision(worktree.repository, pushedRef(worktree, present)))) return present;
  throw new Refusal(
    `Someone else has pushed to ${source.branch} on ${source.remote}, so it was left as it is. Merge or delete that branch there first.`,
  );
}

/** One whose pull request has ended is left as it is. */
function branchFor({ publishing, pullRequest }: Task, { branch, key }: Worktree): string {
  const first = branch ?? `baton/${key}`;
  return pullRequest ? `${first}-after-${pullRequest.number}` : (publishing?.branch ?? first);
}

/** A task that is stacked on another is opened against that one's branch. */
function stacked({ store }: App, { order }: Task, destination: Destination): Destination {
  if (!order?.on) return destination;
  const below = openPullRequestOf(store.tasks.get(order.on));
  if (!below)
    throw new Refusal(`It is stacked on task ${order.on}, which has no pull request yet. Run: baton pr ${order.on}`);
  if (below.source.project || below.source.remote !== below.base.remote)
    throw new Refusal(
      `It is stacked on task ${order.on}, whose branch is in a fork, so its pull request must wait until that is merged.`,
    );
  return { ...destination, base: below.source };
}

/** What the task has done since its last pull request, on the branch that this was merged into. */
async function changeSinceMerge(task: Task, own: OwnFiles, baseTip: string): Promise<OwnFiles> {
  const { repository } = task.workspace as Worktree;
  const { synced, base } = task.pullRequest as PullRequest;
  const since = (await isAncestor(repository, own.base, synced.commit)) ? synced.commit : own.base;
  const { tree, conflicts } = await mergeTrees(repository, since, baseTip, own.tree);
  if (conflicts.length === 0) return { tree, base: baseTip };
  const paths = listFiles(conflicts.map(({ path }) => path));
  throw new Refusal(
    `It conflicts with ${base.branch} in ${paths}. Pull that branch, then run: baton rerun ${task.id} "Merge ${base.branch}"`,
  );
}

/** Publishes the task's change and nothing else, even if it was made on top of commits that the user has not pushed. */
export async function pushNewBranch(
  acceptance: Acceptance,
  remotes: Remotes,
  worktree: Worktree,
  draft: boolean,
): Promise<Pushed> {
  const { journal } = acceptance.ctx;
  const { repository, base } = worktree;
  const destination = stacked(remotes.app, journal.task(), await findDestination(remotes, worktree));
  const baseTip = await fetchBase(remotes, destination.base);
  const own = await publishableFiles(journal.task(), acceptance.files as Snapshot, destination.base, baseTip);
  const wasMerged = journal.task().pullRequest?.state === "merged";
  const { tree, base: parent } = wasMerged ? await changeSinceMerge(journal.task(), own, baseTip) : own;
  if (tree === (await treeOf(repository, parent))) throw new Refusal("It changes nothing.");
  const source = { remote: destination.pushRemote, branch: branchFor(journal.task(), worktree) };
  const present = await requireOwnBranch(remotes, worktree, source);
  const restsOnUnpushed = !(await isAncestor(repository, base, baseTip));

  const planned = { tree, parent, branch: source.branch, targetMoved: false };
  return withCommit(acceptance, worktree, planned, async (made, hooks) => {
    const { commit } = made;
    const [url] = await addressesOf(repository, source.remote, "push");
    await runPrePush(hooks, { ...source, url, commit, parent, present });
    await git(repository, ["update-ref", pushedRef(worktree, commit), commit]);
    journal.append(changePublishing({ branch: source.branch }));
    const said = await pushCommit(remotes, source, commit, present);
    if (acceptance.candidate) await adoptCandidate(journal, acceptance.candidate);
    const warning = `Your unpushed commits on ${worktree.target} were not published. The pull request has only the task's change.`;
    journal.append(setWarning(restsOnUnpushed ? warning : null));
    const branch = { destination, source, said, draft, template: await readTemplate(repository, baseTip) };
    return { commit, url: await openFromBranch(acceptance, remotes, made, branch), isNew: true };
  }).catch(async (error) => {
    if (!(error instanceof Blocked) || !restsOnUnpushed || !(await failsOnlyThere(acceptance, error))) throw error;
    throw new Refusal(
      `${error.message}\nThey pass on the task's own files, which build ${pushFirst(destination.base)}`,
    );
  });
}

/** Whether the checks that stopped it pass in the workspace, so that an agent would find nothing to repair. */
async function failsOnlyThere(acceptance: Acceptance, { obstacle }: Blocked): Promise<boolean> {
  if (obstacle.checks.length === 0) return false;
  if (!acceptance.candidate) await checkOwnFiles(acceptance);
  return unprovenChecks(acceptance, acceptance.files?.tree).length === 0;
}

interface PushedBranch {
  destination: Destination;
  source: RemoteBranch;
  /** What the remote printed. */
  said: string;
  template: string;
  draft: boolean;
}

async function openFromBranch(
  { ctx: { app, journal } }: Acceptance,
  remotes: Remotes,
  { commit, parent, tree, message, checks }: MadeCommit,
  { destination: { base, host }, source, said, template, draft }: PushedBranch,
): Promise<string> {
  const task = journal.task();
  const body = composeDescription(app, task, { message, checks }, template, host?.project.path);
  const request = { base: base.branch, title: app.secrets.redact(subjectOf(message)), body, draft };
  if (!host) return linkAfterPush(remotes, source, request, said);

  const { forge, project, sourceProject } = host;
  const head = { project: sourceProject, branch: source.branch };
  const existing = await forge.find(head);
  if (existing)
    await forge.setDescription(existing.number, replaceReport(existing.body, composeReport(app, task, checks)));
  const opened = existing ?? (await forge.create({ ...request, head }));
  const merged = { tree, base: parent, conflicts: [] };
  const { events, synced } = await includeCommit(task, task.checkpoint as Snapshot, merged, { ...source, commit });
  const known = { site: project.site.url, project: project.path, source, base, synced, isPolled: remotes.isPolled };
  journal.append(
    { type: "pr.opened", pullRequest: newPullRequest(opened, known) },
    { type: "pr.pushed", commit },
    { type: "accept.checked", tree, checks },
    ...events,
  );
  return opened.url;
}

// The rest is for a remote on a forge that Baton does not know.

type Proposal = Omit<NewPullRequest, "head">;

/** gh may be signed in to a host that Baton's settings do not name. */
async function openWithGh(
  { repository, env }: Remotes,
  branch: string,
  request: Proposal,
): Promise<string | undefined> {
  const program = findProgram("gh", env.PATH);
  if (!program) return undefined;
  const { base, title, body, draft } = request;
  const options = [`--head=${branch}`, `--base=${base}`, `--title=${title}`, "--body-file=-"];
  if (draft) options.push("--draft");
  const gh = await startProgram([program, "pr", "create", ...options], { cwd: repository.root, env });
  gh.child.stdin.end(body);
  const [output, { code }] = await Promise.all([text(gh.child.stdout), gh.exited]);
  // If there is one already, gh fails and names it.
  return (code === 0 ? /https?:\/\/\S+/.exec(output) : /https?:\/\/\S+\/pull\/\d+/.exec(gh.stderrTail()))?.[0];
}

/** The best link that there is: a pull request, the one that the remote printed, or else the repository. */
async function linkAfterPush(remotes: Remotes, source: RemoteBranch, request: Proposal, said: string): Promise<string> {
  const found = (await openWithGh(remotes, source.branch, request)) ?? /^remote:.*?(https?:\/\/\S+)/m.exec(said)?.[1];
  if (found) return found;
  const [address] = await addressesOf(remotes.repository, source.remote, "push");
  const url = parseRemote(address);
  const page =
    url && `${isWebAddress(url) ? url.origin : `https://${url.hostname}`}${url.pathname.replace(/\.git$/, "")}`;
  return `${page ?? address}#${source.branch}`;
}
