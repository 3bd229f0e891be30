import { Refusal } from "../core/errors.js";
import type { ForgeSite } from "../core/forge-site.js";

/** One repository on a forge. */
export interface ForgeProject {
  site: ForgeSite;
  /** As in owner/name. */
  path: string;
}

export interface RemotePullRequest {
  number: number;
  url: string;
  title: string;
  body: string;
  author: string;
  state: "open" | "draft" | "merged" | "closed";
  /** `project` is null if the fork has been deleted. */
  head: { project: string | null; branch: string; commit: string };
  base: { branch: string; commit: string };
  /** Gitea also says so of a draft, and while it is still working it out. Only git can confirm it. */
  mayConflict: boolean;
  /** Whether the forge says that protection would stop a merge now. */
  isBlocked: boolean;
  mergeCommit: string | null;
}

export interface NewPullRequest {
  head: { project: string; branch: string };
  base: string;
  title: string;
  body: string;
  draft: boolean;
}

export interface Job {
  name: string;
  state: "pending" | "passed" | "failed";
  /** It is pending, and stays so until someone runs it again. */
  isCancelled?: boolean;
  url: string | null;
  /** What the forge says of it in a line or two. */
  summary: string;
  /** The API path of its log, if the forge holds that. */
  log?: string;
}

export interface RemoteComment {
  /** Unique within the pull request. */
  id: string;
  author: string;
  text: string;
  url: string;
  place?: { path: string; line?: number; side: "old" | "new" };
  /** What `reply` and `resolve` need in order to find its thread. */
  thread?: string;
  isResolved?: boolean;
  /** It is the text of an approval, and asks for nothing. */
  isApproval?: boolean;
}

export interface Verdict {
  author: string;
  approves: boolean;
}

export interface Discussion {
  /** Oldest first. */
  comments: RemoteComment[];
  /** Oldest first, so a reviewer's last one counts. */
  verdicts: Verdict[];
}

export interface Finding {
  path: string;
  line: number;
  text: string;
}

export interface Forge {
  /** The project that this one is a fork of. */
  parent(): Promise<string | undefined>;
  /** The open pull request from this branch. */
  find(head: NewPullRequest["head"]): Promise<RemotePullRequest | undefined>;
  create(request: NewPullRequest): Promise<RemotePullRequest>;
  read(number: number): Promise<RemotePullRequest>;
  setDescription(number: number, body: string): Promise<void>;
  setBase(number: number, branch: string): Promise<void>;
  markReady(number: number): Promise<void>;
  /** With `number`, the jobs of that pull request, which may have run in a fork or on a trial merge. */
  jobs(commit: string, number?: number): Promise<Job[]>;
  /** The end of a job's log. */
  readLog(path: string): Promise<string>;
  discussion(number: number): Promise<Discussion>;
  /** Undefined if the token may not ask. */
  canWrite(user: string): Promise<boolean | undefined>;
  reply(number: number, to: Pick<RemoteComment, "place" | "thread">, text: string): Promise<void>;
  /** Absent where the forge cannot. */
  resolve?(number: number, thread: string): Promise<void>;
  postReview(number: number, commit: string, summary: string, findings: Finding[]): Promise<void>;
  /** Refuses unless the head is `commit`. "queued" means that the forge will merge it later, if it can. */
  merge(number: number, commit: string): Promise<"merged" | "queued">;
  /** Whether it is still in the merge queue. Absent where the forge has none. */
  isQueued?(number: number): Promise<boolean>;
  /** Turns off the forge's own auto-merge, which would otherwise take a new head that nobody has seen. */
  cancelAutoMerge(number: number): Promise<void>;
}

/** `auth`, `limit` and `outage` say nothing against the request itself, which can be made again later. */
export class ForgeError extends Refusal {
  constructor(
    readonly kind: "auth" | "limit" | "outage" | "refused",
    message: string,
    readonly details: { status?: number; retryAt?: number } = {},
  ) {
    super(message);
  }
}

/** For `catch`: a refusal with one of these statuses becomes undefined. */
export const ignoring =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!(error instanceof ForgeError && error.kind === "refused" && statuses.includes(error.details.status ?? 0)))
      throw error;
  };

/** For `catch`: an error of one of these kinds becomes the result. */
export const returning =
  (...kinds: ForgeError["kind"][]) =>
  (error: unknown): ForgeError => {
    if (error instanceof ForgeError && kinds.includes(error.kind)) return error;
    throw error;
  };
