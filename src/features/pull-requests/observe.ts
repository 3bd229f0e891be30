import type { Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { Forge, Job, RemoteComment, RemotePullRequest, Verdict } from "../../forges/forge.js";
import { commitsConflict, commonAncestor } from "../../workspace/merge.js";
import { fetchBranch, remoteTip } from "../../workspace/remote.js";
import { anchorAt } from "../comments/anchors.js";
import type { NewComment } from "../comments/flow.js";
import { fetchBase, fetchSource } from "./branch.js";
import type { Remotes } from "./connection.js";
import { repliedTo, withoutMarks } from "./description.js";
import { jobKey } from "./flow.js";
import type { PullRequest } from "./state.js";

const COMMENT_CHARS = 20_000;

/** All that one reading of an open pull request has found. */
export interface Observation {
  change: Partial<PullRequest>;
  /** The keys of the jobs that have now been found to fail on the base too. */
  baseFailures: string[];
  /** Those that the task does not have. `isUnverified` if the forge would not say whether the author can write. */
  comments: { comment: NewComment; isUnverified: boolean }[];
}

type MaySteer = (user: string) => Promise<boolean | undefined>;

function steering(forge: Forge, trustedBots: string[]): MaySteer {
  const known = new Map<string, Promise<boolean | undefined>>();
  return async (user) => {
    if (trustedBots.some((it) => it.toLowerCase() === user.toLowerCase())) return true;
    // A deleted account has no name.
    if (!user) return false;
    if (!known.has(user)) known.set(user, forge.canWrite(user));
    return known.get(user);
  };
}

async function reviewOf(verdicts: Verdict[], maySteer: MaySteer): Promise<PullRequest["review"]> {
  const counted: boolean[] = [];
  for (const [author, approves] of new Map(verdicts.map((it) => [it.author, it.approves])))
    if ((await maySteer(author)) !== false) counted.push(approves);
  if (counted.includes(false)) return "changes_requested";
  return counted.length > 0 ? "approved" : "none";
}

/** The names of the jobs that fail on the base branch, at its tip or where this branch left it. */
async function failingOnBase(task: Task, remotes: Remotes, forge: Forge, base: PullRequest["base"]): Promise<string[]> {
  const jobs: Job[] = [];
  for (const commit of new Set([await remoteTip(remotes, base), (task.workspace as Worktree).base]))
    if (commit) jobs.push(...(await forge.jobs(commit)));
  return jobs.flatMap(({ state, name }) => (state === "failed" ? name : []));
}

async function confirmConflict(remotes: Remotes, pullRequest: PullRequest): Promise<boolean> {
  const [tip, baseTip] = [await fetchSource(remotes, pullRequest), await fetchBase(remotes, pullRequest.base)];
  if ((await commonAncestor(remotes.repository, tip, baseTip)) === baseTip) return false;
  return commitsConflict(remotes.repository, tip, baseTip);
}

async function commentFrom(
  task: Task,
  head: string,
  remote: RemoteComment,
  maySteer: boolean | undefined,
): Promise<NewComment> {
  const { id, url, thread, author, text, isApproval } = remote;
  const { repository, base } = task.workspace as Worktree;
  const place = remote.place ? { ...remote.place, line: remote.place.line ?? null, endLine: null } : null;
  const heldBecause =
    (maySteer === false && `${author || "its author"} has no write access`) ||
    (maySteer === undefined && "the forge would not say whether its author has write access") ||
    (isApproval && "it came with an approval") ||
    undefined;
  const words = withoutMarks(text).replaceAll("\r\n", "\n").replaceAll("\0", "").trim();
  return {
    source: "pull-request",
    author,
    place,
    heldBecause,
    status: heldBecause ? "held" : "pending",
    text: Buffer.from(words.slice(0, COMMENT_CHARS)).toString(),
    anchor: place ? await anchorAt(repository, { from: base, to: head }, place) : undefined,
    remote: { id, url, thread },
  };
}

/** Reads the forge, and changes nothing. */
export async function observe(
  task: Task,
  remotes: Remotes,
  forge: Forge,
  remote: RemotePullRequest,
): Promise<Observation> {
  const known = task.pullRequest as PullRequest;
  const { number } = known;
  const base = { ...known.base, branch: remote.base.branch };
  // For some seconds after a push, a forge still names the old head.
  const isSame = remote.head.commit === known.head;
  const head = isSame ? known.head : ((await fetchBranch(remotes, await remotes.sourceOf(known))) ?? known.head);

  const jobs = await forge.jobs(head, number);
  const fresh = jobs.filter((job) => job.state === "failed" && !known.handled.includes(jobKey(head, job)));
  const onBase = fresh.length > 0 ? await failingOnBase(task, remotes, forge, base) : [];
  const baseFailures = fresh.filter(({ name }) => onBase.includes(name)).map((job) => jobKey(head, job));
  const allOnBase = [...known.baseFailures, ...baseFailures];

  const conflictsChecked = remote.mayConflict ? `${head} ${base.branch} ${remote.base.commit}` : null;
  const isSettled = conflictsChecked === known.conflictsChecked;
  const conflicts =
    remote.mayConflict && (isSettled ? known.conflicts : await confirmConflict(remotes, { ...known, base }));

  const maySteer = steering(forge, remotes.settings.pullRequests.trustedBots);
  const discussion = await forge.discussion(number);
  const seen = new Set(task.comments.map((it) => it.remote?.id));
  /** By an earlier task, or by a colleague's Baton. */
  async function isAnswered({ id }: RemoteComment): Promise<boolean> {
    const author = discussion.comments.find(({ text }) => repliedTo(text) === id)?.author;
    return author !== undefined && (author === remote.author || (await maySteer(author)) === true);
  }
  const comments: Observation["comments"] = [];
  for (const it of discussion.comments) {
    if (seen.has(it.id) || it.isResolved || !it.text.trim() || repliedTo(it.text) || (await isAnswered(it))) continue;
    const access = await maySteer(it.author);
    const comment = await commentFrom(task, head, it, access);
    comments.push({ comment, isUnverified: access === undefined && !it.isApproval });
  }

  const hasLeftQueue = known.enqueued === head && (await forge.isQueued?.(number)) === false;

  const change: Partial<PullRequest> = {
    // Auto-merge would send it again for ever, each time with a run of CI.
    ...(hasLeftQueue && { enqueued: null, autoMerge: null, dequeued: head }),
    state: remote.state,
    base,
    head,
    conflicts,
    conflictsChecked,
    problem: null,
    jobs: jobs.map((job) => ({
      ...job,
      ...(job.state === "failed" && allOnBase.includes(jobKey(head, job)) && { failsOnBase: true }),
    })),
    hasCi: known.hasCi || jobs.length > 0,
    review: await reviewOf(discussion.verdicts, maySteer),
    isPolled: remotes.isPolled,
  };
  return { change, baseFailures, comments };
}
