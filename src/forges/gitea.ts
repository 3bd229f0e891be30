import retry from "p-retry";
import { type Connection, ForgeClient } from "./client.js";
import { type Forge, ForgeError, type ForgeProject, ignoring, type Job, type RemotePullRequest } from "./forge.js";
import { type Comment, type CommonPull, commentOf, commonFieldsOf, readAccess, type User } from "./github-style.js";

const PAGE = { size: 50, parameter: "limit" };
const MERGE_RETRIES = 8;
const DRAFT_PREFIX = /^(WIP:|\[WIP\])\s*/i;

interface Pull extends CommonPull {
  body: string;
  merged: boolean;
  mergeable: boolean;
}

interface Status {
  context: string;
  status: string;
  target_url: string;
  description: string;
}

interface Review extends Comment {
  state: string;
  dismissed: boolean;
  comments_count: number;
}

interface LineComment extends Comment {
  path: string;
  /** The line, on the new side or else on the old. The other is 0. */
  position: number;
  original_position: number;
  resolver: User;
}

function pullRequestOf(pull: Pull): RemotePullRequest {
  const { title, body } = pull;
  return {
    ...commonFieldsOf(pull),
    title: title.replace(DRAFT_PREFIX, ""),
    body,
    state: pull.merged ? "merged" : pull.state === "open" && DRAFT_PREFIX.test(title) ? "draft" : pull.state,
    mayConflict: !pull.mergeable,
    isBlocked: false,
    mergeCommit: pull.merge_commit_sha,
  };
}

function stateOfStatus({ status }: Status): Job["state"] {
  if (status === "pending") return "pending";
  return status === "failure" || status === "error" ? "failed" : "passed";
}

/** Also for Forgejo, which has the same API. */
export function openGitea({ site, path }: ForgeProject, connection: Connection): Forge {
  const client = new ForgeClient(connection, { root: `${site.url}/api/v1`, page: PAGE });
  const repo = `/repos/${path}`;
  const readPull = (number: number): Promise<Pull> => client.get(`${repo}/pulls/${number}`);
  const readReviews = (number: number): Promise<Review[]> => client.list(`${repo}/pulls/${number}/reviews`);

  async function review(number: number, fields: object): Promise<void> {
    // Gitea would publish the user's unfinished review along with this one. GitHub refuses with the same status.
    if ((await readReviews(number)).some(({ state }) => state === "PENDING"))
      throw new ForgeError("refused", "You have an unfinished review there. Submit or delete it first.", {
        status: 422,
      });
    await client.write("POST", `${repo}/pulls/${number}/reviews`, { event: "COMMENT", ...fields });
  }

  /** The logs of Gitea's own Actions, by the address that a job's status links to. Older versions have no such list. */
  async function actionLogs(commit: string): Promise<Map<string, string>> {
    const runs = await client
      .get<{ workflow_runs: { id: number }[] }>(`${repo}/actions/runs?head_sha=${commit}`)
      .catch(ignoring(403, 404));
    const logs = new Map<string, string>();
    for (const run of runs?.workflow_runs ?? []) {
      const found = await client
        .get<{ jobs: { id: number; html_url: string }[] }>(`${repo}/actions/runs/${run.id}/jobs`)
        .catch(ignoring(403, 404));
      for (const { id, html_url } of found?.jobs ?? []) logs.set(html_url, `${repo}/actions/jobs/${id}/logs`);
    }
    return logs;
  }

  return {
    parent: async () => (await client.get<{ parent: { full_name: string } | null }>(repo)).parent?.full_name,
    async find({ project, branch }) {
      const open = (await client.list<Pull>(`${repo}/pulls?state=open`)).map(pullRequestOf);
      return open.find(({ head }) => head.branch === branch && head.project?.toLowerCase() === project.toLowerCase());
    },
    async create({ head: { project, branch }, base, title, body, draft }) {
      const head = project === path ? branch : `${project.split("/")[0]}:${branch}`;
      const fields = { head, base, body, title: draft ? `WIP: ${title}` : title };
      return pullRequestOf(await client.write("POST", `${repo}/pulls`, fields));
    },
    read: async (number) => pullRequestOf(await readPull(number)),
    setDescription: (number, body) => client.write("PATCH", `${repo}/pulls/${number}`, { body }),
    setBase: (number, base) => client.write("PATCH", `${repo}/pulls/${number}`, { base }),
    async markReady(number) {
      await client.write("PATCH", `${repo}/pulls/${number}`, { title: pullRequestOf(await readPull(number)).title });
    },

    async jobs(commit) {
      const route = `${repo}/commits/${commit}/status`;
      const statuses = await client.list(route, (it: { statuses: Status[] }) => it.statuses);
      const hasFailedAction = statuses.some(
        (it) => stateOfStatus(it) === "failed" && it.target_url.includes("/actions/runs/"),
      );
      const logs = hasFailedAction ? await actionLogs(commit) : undefined;
      return statuses.map((it) => {
        const url = it.target_url.startsWith("/") ? new URL(site.url).origin + it.target_url : it.target_url || null;
        return { name: it.context, state: stateOfStatus(it), url, summary: it.description, log: logs?.get(url ?? "") };
      });
    },
    readLog: (log) => client.tail(log),

    async discussion(number) {
      // This route has no pages.
      const general = await client.get<Comment[]>(`${repo}/issues/${number}/comments`);
      const comments = general.map((it) => commentOf("issue", it));
      const reviews = await readReviews(number);
      for (const it of reviews.filter(({ state }) => state !== "PENDING")) {
        comments.push({ ...commentOf("review", it), isApproval: it.state === "APPROVED" });
        if (it.comments_count === 0) continue;
        for (const onLine of await client.get<LineComment[]>(`${repo}/pulls/${number}/reviews/${it.id}/comments`)) {
          const { path, position, original_position, resolver } = onLine;
          const place = { path, line: position || original_position, side: position ? "new" : "old" } as const;
          comments.push({ ...commentOf("line", onLine), place, isResolved: resolver !== null });
        }
      }
      const verdicts = reviews
        .filter(({ state, dismissed }) => !dismissed && (state === "APPROVED" || state === "REQUEST_CHANGES"))
        .map(({ user, state }) => ({ author: user?.login ?? "", approves: state === "APPROVED" }));
      return { comments, verdicts };
    },
    async canWrite(user) {
      // Only an admin of the repository may ask about others.
      const found = await readAccess(client, repo, user);
      return found && ["owner", "admin", "write"].includes(found.permission);
    },
    async reply(number, { place }, body) {
      if (!place?.line) return client.write("POST", `${repo}/issues/${number}/comments`, { body });
      // There is no route for a reply. A comment on the same line joins the thread.
      await review(number, { comments: [{ path: place.path, [`${place.side}_position`]: place.line, body }] });
    },
    postReview(number, commit_id, body, findings) {
      const comments = findings.map(({ path, line, text }) => ({ path, new_position: line, body: text }));
      return review(number, { commit_id, body, comments });
    },

    async merge(number, head_commit_id) {
      const { default_merge_style } = await client.get<{ default_merge_style: string }>(repo);
      const request = { Do: default_merge_style, head_commit_id };
      // It answers so for some seconds after a push, and also for as long as there is a conflict.
      await retry(() => client.write("POST", `${repo}/pulls/${number}/merge`, request), {
        retries: MERGE_RETRIES,
        factor: 1,
        minTimeout: 1000,
        signal: connection.signal,
        shouldRetry: ({ error }) => error.message.includes("Please try again later"),
      });
      return "merged";
    },
    async cancelAutoMerge(number) {
      await client.write("DELETE", `${repo}/pulls/${number}/merge`).catch(ignoring(403, 404));
    },
  };
}
