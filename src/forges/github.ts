import { setTimeout as delay } from "node:timers/promises";
import { type Connection, ForgeClient } from "./client.js";
import {
  type Forge,
  ForgeError,
  type ForgeProject,
  ignoring,
  type Job,
  type RemoteComment,
  type RemotePullRequest,
} from "./forge.js";
import { type Comment, type CommonPull, commentOf, commonFieldsOf, readAccess } from "./github-style.js";

const PAGE = { size: 100, parameter: "per_page" };
const MERGE_POLL_MS = 500;
const MERGE_POLLS = 60;

interface Pull extends CommonPull {
  node_id: string;
  body: string | null;
  draft?: boolean;
  merged_at: string | null;
  mergeable_state?: string;
  auto_merge: object | null;
}

interface CheckRun {
  id: number;
  name: string;
  conclusion: string | null;
  html_url: string | null;
  app: { slug?: string } | null;
  output: { title: string | null; summary: string | null };
}

interface Status {
  context: string;
  state: string;
  target_url: string | null;
  description: string | null;
}

interface LineComment extends Comment {
  path: string;
  line?: number | null;
  original_line?: number | null;
  side?: "LEFT" | "RIGHT";
  in_reply_to_id?: number;
}

interface Thread {
  id: string;
  isResolved: boolean;
  comments: { nodes: { fullDatabaseId: string }[] };
}

interface MergeResult {
  status: "pending" | "merged" | "enqueued" | "failed";
  details: { message: string; uuid?: string };
}

const THREADS = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}`;

const IN_QUEUE = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { isInMergeQueue merged } }
}`;

function apiRoot(url: string): string {
  const { hostname } = new URL(url);
  return hostname === "github.com" || hostname.endsWith(".ghe.com") ? `https://api.${hostname}` : `${url}/api/v3`;
}

function pullRequestOf(pull: Pull): RemotePullRequest {
  return {
    ...commonFieldsOf(pull),
    title: pull.title,
    body: pull.body ?? "",
    state: pull.merged_at ? "merged" : pull.state === "open" && pull.draft ? "draft" : pull.state,
    mayConflict: pull.mergeable_state === "dirty",
    isBlocked: ["blocked", "behind"].includes(pull.mergeable_state ?? ""),
    mergeCommit: pull.merged_at ? pull.merge_commit_sha : null,
  };
}

function stateOfRun({ conclusion }: CheckRun): Job["state"] {
  if (["success", "neutral", "skipped"].includes(conclusion ?? "")) return "passed";
  // One that was cancelled, or waits for approval, has no result, and nothing in it for an agent to fix.
  return ["failure", "timed_out", "startup_failure"].includes(conclusion ?? "") ? "failed" : "pending";
}

function jobOfRun(run: CheckRun, repo: string): Job {
  return {
    name: run.name,
    state: stateOfRun(run),
    url: run.html_url,
    ...(run.conclusion === "cancelled" && { isCancelled: true }),
    summary: [run.output.title, run.output.summary].filter(Boolean).join("\n"),
    // An Actions job has the id of its check run.
    log: run.app?.slug === "github-actions" ? `${repo}/actions/jobs/${run.id}/logs` : undefined,
  };
}

function jobOfStatus({ context, state, target_url, description }: Status): Job {
  const job = { name: context, url: target_url, summary: description ?? "" };
  if (state === "pending") return { ...job, state };
  return { ...job, state: state === "success" ? "passed" : "failed" };
}

export function openGitHub({ site, path }: ForgeProject, connection: Connection): Forge {
  const root = apiRoot(site.url);
  const headers = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };
  const client = new ForgeClient(connection, { root, page: PAGE, headers, writeGapMs: 1000 });
  const repo = `/repos/${path}`;
  const [owner, name] = path.split("/");
  const readPull = (number: number): Promise<Pull> => client.get(`${repo}/pulls/${number}`);
  const headName = ({ project, branch }: { project: string; branch: string }): string =>
    `${project.split("/")[0]}:${branch}`;

  async function graphql<Data>(query: string, variables: object): Promise<Data> {
    type Answer = { data: Data; errors?: { type?: string; message: string }[] };
    const endpoint = root.endsWith("/v3") ? "/../graphql" : "/graphql";
    const { data, errors: [error] = [] } = await (query.startsWith("mutation")
      ? client.write<Answer>("POST", endpoint, { query, variables })
      : client.send<Answer>("POST", endpoint, { query, variables }));
    if (!error) return data;
    throw error.type?.startsWith("RATE_LIMIT") ? client.limitError() : new ForgeError("refused", error.message);
  }

  const mutate = (mutation: string, field: string, id: string): Promise<unknown> =>
    graphql(`mutation($id: ID!) { ${mutation}(input: { ${field}: $id }) { clientMutationId } }`, { id });

  /** By the id of their first comment. */
  async function readThreads(number: number): Promise<Map<string, Thread>> {
    type Page = { nodes: Thread[]; pageInfo: { hasNextPage: boolean; endCursor: string } };
    const threads = new Map<string, Thread>();
    for (let page: Page | undefined; !page || page.pageInfo.hasNextPage; ) {
      const variables: object = { owner, name, number, after: page?.pageInfo.endCursor };
      const data = await graphql<{ repository: { pullRequest: { reviewThreads: Page } } }>(THREADS, variables);
      page = data.repository.pullRequest.reviewThreads;
      for (const thread of page.nodes) threads.set(thread.comments.nodes[0]?.fullDatabaseId ?? "", thread);
    }
    return threads;
  }

  /** GraphQL has no ETag, so it is asked only when the comments have changed. */
  async function resolvedThreads(number: number, comments: LineComment[]): Promise<string[]> {
    const key = `${root}${repo}/pulls/${number} threads`;
    const etag = comments.map(({ id }) => id).join();
    const known = connection.cache?.get(key);
    if (!etag || known?.etag === etag) return (known?.body ?? []) as string[];
    const body = [...(await readThreads(number))].flatMap(([id, { isResolved }]) => (isResolved ? id : []));
    connection.cache?.set(key, { etag, body, hasNext: false });
    return body;
  }

  async function mergeMethod(): Promise<string> {
    const settings = await client.get<Record<string, boolean | undefined>>(repo);
    if (settings.allow_squash_merge !== false) return "squash";
    return settings.allow_merge_commit !== false ? "merge" : "rebase";
  }

  return {
    parent: async () => (await client.get<{ parent?: { full_name: string } }>(repo)).parent?.full_name,
    async find(head) {
      const [pull] = await client.get<Pull[]>(`${repo}/pulls?state=open&head=${encodeURIComponent(headName(head))}`);
      return pull && pullRequestOf(pull);
    },
    create: async ({ head, ...rest }) =>
      pullRequestOf(await client.write("POST", `${repo}/pulls`, { ...rest, head: headName(head) })),
    read: async (number) => pullRequestOf(await readPull(number)),
    setDescription: (number, body) => client.write("PATCH", `${repo}/pulls/${number}`, { body }),
    setBase: (number, base) => client.write("PATCH", `${repo}/pulls/${number}`, { base }),
    async markReady(number) {
      await mutate("markPullRequestReadyForReview", "pullRequestId", (await readPull(number)).node_id);
    },

    async jobs(commit) {
      const at = `${repo}/commits/${commit}`;
      const runs = await client.list(`${at}/check-runs`, (it: { check_runs: CheckRun[] }) => it.check_runs);
      const statuses = await client.list(`${at}/status`, (it: { statuses: Status[] }) => it.statuses);
      return [...runs.map((run) => jobOfRun(run, repo)), ...statuses.map(jobOfStatus)];
    },
    readLog: (log) => client.tail(log),

    async discussion(number) {
      const general = await client.list<Comment>(`${repo}/issues/${number}/comments`);
      const reviews = await client.list<Comment & { state: string }>(`${repo}/pulls/${number}/reviews`);
      const onLines = await client.list<LineComment>(`${repo}/pulls/${number}/comments`);
      const resolved = await resolvedThreads(number, onLines);
      const submitted = reviews.filter(({ state }) => state !== "PENDING");
      return {
        comments: [
          ...general.map((it) => commentOf("issue", it)),
          ...submitted.map((it) => ({ ...commentOf("review", it), isApproval: it.state === "APPROVED" })),
          ...onLines.map((it): RemoteComment => {
            const thread = String(it.in_reply_to_id ?? it.id);
            const line = it.line ?? it.original_line ?? undefined;
            const place = { path: it.path, line, side: it.side === "LEFT" ? "old" : "new" } as const;
            return { ...commentOf("line", it), place, thread, isResolved: resolved.includes(thread) };
          }),
        ],
        verdicts: submitted
          .filter(({ state }) => state === "APPROVED" || state === "CHANGES_REQUESTED")
          .map(({ user, state }) => ({ author: user?.login ?? "", approves: state === "APPROVED" })),
      };
    },
    async canWrite(user) {
      // An app is no collaborator, and the route refuses its name.
      if (user.endsWith("[bot]")) return false;
      const found = await readAccess(client, repo, user);
      return found && ["admin", "write"].includes(found.permission);
    },
    async reply(number, { thread }, body) {
      const route = thread ? `pulls/${number}/comments/${thread}/replies` : `issues/${number}/comments`;
      await client.write("POST", `${repo}/${route}`, { body });
    },
    async resolve(number, first) {
      const thread = (await readThreads(number)).get(first);
      if (thread && !thread.isResolved) await mutate("resolveReviewThread", "threadId", thread.id);
    },
    async postReview(number, commit_id, body, findings) {
      const comments = findings.map(({ path, line, text }) => ({ path, line, side: "RIGHT", body: text }));
      await client.write("POST", `${repo}/pulls/${number}/reviews`, { commit_id, body, event: "COMMENT", comments });
    },

    async merge(number, sha) {
      const route = `${repo}/pulls/${number}/merge`;
      const request = { sha, merge_method: await mergeMethod() };
      let result = await client.write<MergeResult>("PUT", `${route}-async`, request).catch(ignoring(404));
      // Enterprise Server lacks that route. This one knows no merge queue.
      if (!result) return client.write("PUT", route, request).then(() => "merged");
      for (let polls = 0; result.status === "pending" && polls < MERGE_POLLS; polls++) {
        await delay(MERGE_POLL_MS, undefined, { signal: connection.signal });
        result = await client.get<MergeResult>(`${route}-async/${result.details.uuid}`);
      }
      if (result.status === "failed") throw new ForgeError("refused", result.details.message);
      return result.status === "merged" ? "merged" : "queued";
    },
    async isQueued(number) {
      type Data = { repository: { pullRequest: { isInMergeQueue: boolean; merged: boolean } } };
      const { repository } = await graphql<Data>(IN_QUEUE, { owner, name, number });
      const { isInMergeQueue, merged } = repository.pullRequest;
      // It may have been merged since it was read.
      return isInMergeQueue || merged;
    },
    async cancelAutoMerge(number) {
      const { auto_merge, node_id } = await readPull(number);
      if (auto_merge) await mutate("disablePullRequestAutoMerge", "pullRequestId", node_id);
    },
  };
}
