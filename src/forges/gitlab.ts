import { type Connection, ForgeClient } from "./client.js";
import {
  type Discussion,
  type Forge,
  type ForgeProject,
  ignoring,
  type Job,
  type RemoteComment,
  type RemotePullRequest,
} from "./forge.js";

const PAGE = { size: 100, parameter: "per_page" };
const DRAFT_PREFIX = /^(Draft:|\[Draft\]|\(Draft\))\s*/i;
const DEVELOPER = 30;

interface Project {
  id: number;
  path_with_namespace: string;
  forked_from_project?: { path_with_namespace: string };
  squash_option: string;
  merge_trains_enabled?: boolean;
}

interface Pipeline {
  id: number;
  project_id: number;
  sha: string;
  ref: string;
  status: string;
  web_url: string;
}

interface MergeRequest {
  iid: number;
  web_url: string;
  title: string;
  description: string | null;
  author: { username: string };
  state: "opened" | "closed" | "locked" | "merged";
  draft: boolean;
  sha: string;
  source_branch: string;
  target_branch: string;
  source_project_id: number | null;
  target_project_id: number;
  detailed_merge_status: string;
  has_conflicts: boolean;
  merge_commit_sha: string | null;
  squash_commit_sha: string | null;
  merge_when_pipeline_succeeds: boolean;
  diff_refs?: { base_sha: string; start_sha: string; head_sha: string } | null;
  head_pipeline?: Pipeline | null;
}

interface PipelineJob {
  id: number;
  name: string;
  status: string;
  allow_failure: boolean;
  web_url: string;
  failure_reason?: string;
  downstream_pipeline?: Pipeline | null;
}

interface Note {
  id: number;
  body: string;
  author: { username: string };
  system: boolean;
  resolvable: boolean;
  resolved?: boolean;
  position?: { new_path: string; old_path: string; new_line: number | null; old_line: number | null };
}

function stateOfJob({ status, allow_failure }: Pick<PipelineJob, "status" | "allow_failure">): Job["state"] {
  if (status === "failed") return allow_failure ? "passed" : "failed";
  return status === "success" || status === "skipped" || (status === "manual" && allow_failure) ? "passed" : "pending";
}

function commentOf({ id, author, body, position, resolved }: Note, thread: string, page: string): RemoteComment {
  const side = position?.new_line ? "new" : "old";
  return {
    id: `note-${id}`,
    author: author.username,
    text: body,
    thread,
    isResolved: resolved,
    url: `${page}#note_${id}`,
    place: position && { path: position.new_path, line: position[`${side}_line`] ?? undefined, side },
  };
}

/** GitLab carries out a line such as /approve or /merge, in the name of the token's owner. */
const withoutQuickActions = (text: string): string => text.replace(/^([ \t]*)\/(?=\w+(\s|$))/gm, "$1\\/");

export function openGitLab({ site, path }: ForgeProject, connection: Connection): Forge {
  const client = new ForgeClient(connection, { root: `${site.url}/api/v4`, page: PAGE });
  const projectAt = (id: string | number): string => `/projects/${encodeURIComponent(id)}`;
  const project = projectAt(path);
  const at = (number: number): string => `${project}/merge_requests/${number}`;
  const readRequest = (number: number): Promise<MergeRequest> => client.get(at(number));
  const note = (route: string, text: string): Promise<void> =>
    client.write("POST", `${route}/notes`, { body: withoutQuickActions(text) });

  async function sourceOf({ source_project_id: id, target_project_id }: MergeRequest): Promise<string | null> {
    if (id === target_project_id) return path;
    const fork = id === null ? undefined : await client.get<Project>(projectAt(id)).catch(ignoring(404));
    return fork?.path_with_namespace ?? null;
  }

  async function pullRequestOf(it: MergeRequest): Promise<RemotePullRequest> {
    const isOver = it.state === "merged" || it.state === "closed";
    return {
      number: it.iid,
      url: it.web_url,
      body: it.description ?? "",
      author: it.author.username,
      title: it.title.replace(DRAFT_PREFIX, ""),
      state: isOver ? (it.state as "merged" | "closed") : it.draft ? "draft" : "open",
      head: { project: await sourceOf(it), branch: it.source_branch, commit: it.sha },
      base: { branch: it.target_branch, commit: it.diff_refs?.start_sha ?? "" },
      mayConflict: it.has_conflicts || it.detailed_merge_status === "conflict",
      isBlocked: it.detailed_merge_status !== "mergeable",
      // A fast-forward makes no commit of its own.
      mergeCommit: it.state === "merged" ? (it.merge_commit_sha ?? it.squash_commit_sha ?? it.sha) : null,
    };
  }

  async function pipelineFor(commit: string, number: number | undefined): Promise<Pipeline | undefined> {
    const latest = number === undefined ? undefined : (await readRequest(number)).head_pipeline;
    if (latest?.sha === commit) return latest;
    if (latest && /^refs\/merge-requests\/\d+\/(merge|train)$/.test(latest.ref)) {
      const route = `${projectAt(latest.project_id)}/repository/commits/${latest.sha}`;
      if ((await client.get<{ parent_ids: string[] }>(route)).parent_ids.includes(commit)) return latest;
    }
    return (await client.get<Pipeline[]>(`${project}/pipelines?sha=${commit}`).catch(ignoring(403)))?.[0];
  }

  async function jobsOf(pipeline: Pipeline, prefix = ""): Promise<Job[]> {
    const owner = projectAt(pipeline.project_id);
    const jobOf = (it: PipelineJob): Job => ({
      name: prefix + it.name,
      state: stateOfJob(it),
      url: it.web_url,
      ...(it.status === "canceled" && { isCancelled: true }),
      summary: it.failure_reason ?? "",
    });
    const own = await client.list<PipelineJob>(`${owner}/pipelines/${pipeline.id}/jobs`);
    const jobs: Job[] = own.map((it) => ({ ...jobOf(it), log: `${owner}/jobs/${it.id}/trace` }));
    for (const bridge of await client.list<PipelineJob>(`${owner}/pipelines/${pipeline.id}/bridges`)) {
      const child = stateOfJob(bridge) === "failed" && bridge.downstream_pipeline;
      const inside = child && (await jobsOf(child, `${prefix}${bridge.name} / `).catch(ignoring(403, 404)));
      jobs.push(...(inside || [jobOf(bridge)]));
    }
    // An outside service or a mistake in the CI file can fail a pipeline, or hold it up, with no job to show for it.
    const state = stateOfJob({ status: pipeline.status, allow_failure: false });
    const whole = { name: `${prefix}pipeline`, state, url: pipeline.web_url, summary: "" };
    return jobs.some((it) => it.state === state) ? jobs : [...jobs, whole];
  }

  async function discussion(number: number): Promise<Discussion> {
    const threads = await client.list<{ id: string; notes: Note[] }>(`${at(number)}/discussions`);
    const page = `${site.url}/${path}/-/merge_requests/${number}`;
    const comments = threads.flatMap(({ id, notes }) =>
      notes.filter(({ system }) => !system).map((it) => commentOf(it, id, page)),
    );
    type Person = { user: { username: string }; state?: string };
    const { approved_by } = await client.get<{ approved_by: Person[] }>(`${at(number)}/approvals`);
    const reviewers = await client.get<Person[]>(`${at(number)}/reviewers`);
    const objecting = reviewers.filter(({ state }) => state === "requested_changes");
    const verdicts = [...approved_by, ...objecting].map(({ user, state }) => ({
      author: user.username,
      approves: !state,
    }));
    return { comments, verdicts };
  }

  return {
    parent: async () => (await client.get<Project>(project)).forked_from_project?.path_with_namespace,
    async find(head) {
      const route = `${project}/merge_requests?state=opened&source_branch=${encodeURIComponent(head.branch)}`;
      const open = await Promise.all((await client.list<MergeRequest>(route)).map(pullRequestOf));
      return open.find((it) => it.head.project?.toLowerCase() === head.project.toLowerCase());
    },
    async create({ head, base, title, body, draft }) {
      const toParent = head.project !== path && {
        target_project_id: (await client.get<Project>(project)).id,
        allow_collaboration: true,
      };
      const created = await client.write<MergeRequest>("POST", `${projectAt(head.project)}/merge_requests`, {
        source_branch: head.branch,
        target_branch: base,
        description: withoutQuickActions(body),
        ...toParent,
        title: draft ? `Draft: ${title}` : title,
      });
      return pullRequestOf(created);
    },
    read: async (number) => pullRequestOf(await readRequest(number)),
    setDescription: (number, body) => client.write("PUT", at(number), { description: withoutQuickActions(body) }),
    setBase: (number, target_branch) => client.write("PUT", at(number), { target_branch }),
    async markReady(number) {
      await client.write("PUT", at(number), { title: (await readRequest(number)).title.replace(DRAFT_PREFIX, "") });
    },

    async jobs(commit, number) {
      const pipeline = await pipelineFor(commit, number);
      return pipeline ? jobsOf(pipeline) : [];
    },
    readLog: (log) => client.tail(log),

    discussion,
    async canWrite(user) {
      type Member = { username: string; access_level: number };
      const route = `${project}/members/all?query=${encodeURIComponent(user)}`;
      const members = await client.list<Member>(route).catch(ignoring(403));
      return members?.some(({ username, access_level }) => username === user && access_level >= DEVELOPER);
    },
    reply: (number, { thread }, text) => note(thread ? `${at(number)}/discussions/${thread}` : at(number), text),
    async resolve(number, thread) {
      await client.write("PUT", `${at(number)}/discussions/${thread}`, { resolved: true });
    },
    async postReview(number, commit, summary, findings) {
      const { diff_refs } = await readRequest(number);
      for (const { path, line, text } of findings) {
        const place = { position_type: "text", old_path: path, new_path: path, new_line: line };
        const position = { ...diff_refs, head_sha: commit, ...place };
        await client.write("POST", `${at(number)}/discussions`, { body: withoutQuickActions(text), position });
      }
      await note(at(number), summary);
    },

    async merge(number, sha) {
      const { squash_option, merge_trains_enabled } = await client.get<Project>(project);
      const squash = squash_option === "always" || squash_option === "default_on";
      if (merge_trains_enabled) {
        await client.write("POST", `${project}/merge_trains/merge_requests/${number}`, { sha, squash });
        return "queued";
      }
      const { state } = await client.write<MergeRequest>("PUT", `${at(number)}/merge`, { sha, squash });
      return state === "merged" ? "merged" : "queued";
    },
    async isQueued(number) {
      const entry = await client.get(`${project}/merge_trains/merge_requests/${number}`).catch(ignoring(403, 404));
      if (entry) return true;
      const { state, merge_when_pipeline_succeeds } = await readRequest(number);
      return state !== "opened" || merge_when_pipeline_succeeds === true;
    },
    async cancelAutoMerge(number) {
      if ((await readRequest(number)).merge_when_pipeline_succeeds)
        await client.write("POST", `${at(number)}/cancel_merge_when_pipeline_succeeds`);
    },
  };
}
