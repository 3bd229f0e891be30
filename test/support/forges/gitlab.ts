// A fake GitLab, written from its API documentation. It refuses any route, parameter or field that is not listed here.

import { onTestFinished } from "vitest";
import * as z from "zod";
import { Hosting, HttpError, matchRoute, PROJECT, pageOf, serveFake, WRITERS } from "./hosting.js";

const STATUSES = { passed: "success", failed: "failed", pending: "running", cancelled: "canceled" };
const QUICK_ACTION = /^\/(approve|merge|close|label|assign)\b/m;
const note = z
  .string()
  .min(1)
  .refine((it) => !QUICK_ACTION.test(it), "holds a quick action");
const sha = z.string().regex(/^[0-9a-f]{40}$/);
const position = z.strictObject({
  ...{ base_sha: sha, start_sha: sha, head_sha: sha, position_type: z.literal("text") },
  ...{ old_path: z.string(), new_path: z.string(), new_line: z.int() },
});
const mergeInput = { sha, squash: z.boolean().optional() };

export async function startGitLab(folder, whenFinished = onTestFinished) {
  const hosting = new Hosting(folder);
  const projects = () => [PROJECT, ...hosting.forks];
  const idOf = (path) => projects().indexOf(path) + 1;
  const commits = () => [...hosting.jobs.keys()];
  const isDraft = ({ title }) => title.startsWith("Draft:");

  function pipelineAt(commit) {
    const states = hosting.jobsAt(commit).map(({ state }) => state);
    const status = STATUSES[["pending", "failed", "cancelled"].find((it) => states.includes(it)) ?? "passed"];
    const id = commits().indexOf(commit) + 1;
    return id
      ? { id, project_id: 1, sha: commit, ref: "branch", status, web_url: `${fake.url}/-/pipelines/${id}` }
      : null;
  }
  function mergeStatus(pull) {
    if (pull.state !== "open") return "not_open";
    if (isDraft(pull)) return "draft_status";
    return !hosting.mergedTree(pull) ? "conflict" : hosting.isBlocked(pull) ? "ci_must_pass" : "mergeable";
  }
  const diffRefs = (pull) => ({
    base_sha: pull.baseAtStart,
    start_sha: hosting.tip(pull.base),
    head_sha: hosting.head(pull),
  });
  const listed = (pull) => ({
    ...{ iid: pull.number, title: pull.title, description: pull.body ?? null, author: { username: pull.author } },
    ...{ web_url: `${fake.url}/${PROJECT}/-/merge_requests/${pull.number}`, draft: isDraft(pull) },
    ...{ state: pull.state === "open" ? "opened" : pull.state, sha: pull.staleHead ?? hosting.head(pull) },
    ...{
      source_branch: pull.branch,
      target_branch: pull.base,
      source_project_id: idOf(pull.project),
      target_project_id: 1,
    },
    ...{ detailed_merge_status: mergeStatus(pull), has_conflicts: pull.state === "open" && !hosting.mergedTree(pull) },
    ...{
      merge_commit_sha: null,
      squash_commit_sha: pull.mergeCommit ?? null,
      merge_when_pipeline_succeeds: pull.autoMerge ?? false,
    },
  });
  const single = (pull) => ({
    ...listed(pull),
    diff_refs: diffRefs(pull),
    head_pipeline: pipelineAt(hosting.head(pull)),
  });
  function paged(items, url) {
    const { items: body, headers } = pageOf(items, url, 20);
    return { body, headers };
  }
  function discussions({ comments }) {
    const noteOf = ({ id, author, text, path, line, thread }) => ({
      ...{ id, body: text, author: { username: author }, system: false, resolvable: Boolean(path) },
      resolved: comments.find((it) => it.id === thread).resolved ?? false,
      ...(path && { position: { new_path: path, old_path: path, new_line: line, old_line: null } }),
    });
    const system = {
      id: 1,
      body: "added 1 commit",
      author: { username: "colleague" },
      system: true,
      resolvable: false,
    };
    const threads = comments.filter(({ id, thread }) => id === thread);
    return [
      { id: "d1", notes: [system] },
      ...threads.map(({ id }) => ({ id: `d${id}`, notes: comments.filter(({ thread }) => thread === id).map(noteOf) })),
    ];
  }
  function threadOf(pull, { thread }) {
    const first = pull.comments.find(({ id }) => `d${id}` === thread);
    if (!first) throw new HttpError(404, "404 Discussion Not Found");
    return first;
  }
  const verdicts = (pull, wanted) =>
    [...new Map(pull.reviews.map((it) => [it.author, it.verdict]))].flatMap(([username, verdict]) =>
      verdict === wanted ? { user: { username } } : [],
    );
  function requireMergeable(pull, { sha }) {
    if (sha !== hosting.head(pull)) throw new HttpError(409, "SHA does not match HEAD of source branch");
    if (mergeStatus(pull) !== "mergeable") throw new HttpError(405, "405 Method Not Allowed");
  }
  const created = (body) => ({ status: 201, body });
  const add = (pull, fields) => created({ id: hosting.addComment(pull, { author: "owner", ...fields }).id });

  const P = "/projects/{project}";
  const MR = `${P}/merge_requests/{iid}`;
  /** The fields of the body, or the query's parameters, and the answer. */
  const routes = {
    [`GET ${P}`]: [
      [],
      ({ project }) => ({
        body: {
          ...{
            id: idOf(project),
            path_with_namespace: project,
            squash_option: "default_on",
            merge_trains_enabled: hosting.hasQueue,
          },
          ...(project !== PROJECT && { forked_from_project: { path_with_namespace: PROJECT } }),
        },
      }),
    ],
    [`GET ${P}/merge_requests`]: [
      ["state", "source_branch"],
      ({ url }) =>
        paged(
          hosting.pulls
            .filter((it) => it.state === "open" && it.branch === url.searchParams.get("source_branch"))
            .map(listed),
          url,
        ),
    ],
    [`POST ${P}/merge_requests`]: [
      {
        ...{ source_branch: z.string(), target_branch: z.string(), title: z.string().max(255), description: note },
        ...{ target_project_id: z.literal(1).optional(), allow_collaboration: z.boolean().optional() },
      },
      ({ project, body: { source_branch: branch, target_branch: base, title, description, target_project_id } }) => {
        if (project !== PROJECT && !target_project_id) throw new Error("It would be opened in the fork");
        if (hosting.pulls.some((it) => it.state === "open" && it.branch === branch))
          throw new HttpError(409, "Another open merge request already exists for this source branch");
        return created(single(hosting.open({ project, branch, base, title, body: description })));
      },
    ],
    [`GET ${MR}`]: [[], ({ pull }) => ({ body: single(pull) })],
    [`PUT ${MR}`]: [
      { title: z.string().optional(), target_branch: z.string().optional(), description: note.optional() },
      ({ pull, body }) => ({
        body: single(
          Object.assign(pull, {
            base: body.target_branch ?? pull.base,
            title: body.title ?? pull.title,
            body: body.description ?? pull.body,
          }),
        ),
      }),
    ],
    [`GET ${MR}/discussions`]: [[], ({ pull, url }) => paged(discussions(pull), url)],
    [`POST ${MR}/discussions`]: [
      { body: note, position },
      ({
        pull,
        body: {
          body: text,
          position: { new_path: path, new_line: line },
        },
      }) => {
        if (!hosting.addedLines(pull, path).includes(line))
          throw new HttpError(400, "line_code must be a valid line code");
        return add(pull, { text, path, line });
      },
    ],
    [`POST ${MR}/notes`]: [{ body: note }, ({ pull, body }) => add(pull, { text: body.body })],
    [`POST ${MR}/discussions/{thread}/notes`]: [
      { body: note },
      ({ pull, params, body }) => {
        const { id, path, line } = threadOf(pull, params);
        return add(pull, { text: body.body, thread: id, path, line });
      },
    ],
    [`PUT ${MR}/discussions/{thread}`]: [
      { resolved: z.boolean() },
      ({ pull, params, body }) => ({ body: Object.assign(threadOf(pull, params), body) }),
    ],
    [`GET ${MR}/approvals`]: [[], ({ pull }) => ({ body: { approved_by: verdicts(pull, "approve") } })],
    [`GET ${MR}/reviewers`]: [
      [],
      ({ pull }) => ({ body: verdicts(pull, "reject").map((it) => ({ ...it, state: "requested_changes" })) }),
    ],
    [`PUT ${MR}/merge`]: [
      mergeInput,
      ({ pull, body }) => {
        requireMergeable(pull, body);
        hosting.squash(pull);
        return { body: single(pull) };
      },
    ],
    [`POST ${MR}/cancel_merge_when_pipeline_succeeds`]: [
      [],
      ({ pull }) => created(single(Object.assign(pull, { autoMerge: false }))),
    ],
    [`POST ${P}/merge_trains/merge_requests/{iid}`]: [
      mergeInput,
      ({ pull, body }) => {
        requireMergeable(pull, body);
        pull.isQueued = true;
        return created([]);
      },
    ],
    [`GET ${P}/merge_trains/merge_requests/{iid}`]: [
      [],
      ({ pull }) => {
        if (!pull.isQueued) throw new HttpError(404, "404 Not found");
        return { body: { id: 1, merge_request: { iid: pull.number }, status: "fresh" } };
      },
    ],
    [`GET ${P}/pipelines`]: [
      ["sha"],
      ({ url }) => paged([pipelineAt(url.searchParams.get("sha"))].filter(Boolean), url),
    ],
    [`GET ${P}/pipelines/{id}/jobs`]: [
      [],
      ({ params, url }) => {
        const jobs = hosting.jobsAt(commits()[params.id - 1]).map(({ id, name, state }) => ({
          ...{ id, name, allow_failure: false, web_url: `${fake.url}/-/jobs/${id}` },
          status: STATUSES[state],
        }));
        return paged(jobs, url);
      },
    ],
    [`GET ${P}/pipelines/{id}/bridges`]: [[], ({ url }) => paged([], url)],
    [`GET ${P}/jobs/{id}/trace`]: [
      [],
      ({ params, storage }) => ({ status: 302, headers: { location: `${storage}/${params.id}` } }),
    ],
    // The query matches any part of a name.
    [`GET ${P}/members/all`]: [
      ["query"],
      ({ url }) => {
        const members = [...WRITERS, "stranger-in-name"].map((username) => ({ username, access_level: 30 }));
        const all = [...members, { username: "stranger", access_level: 20 }];
        return paged(
          all.filter(({ username }) => username.includes(url.searchParams.get("query"))),
          url,
        );
      },
    ],
  };

  function answer(request) {
    const { method, url, body } = request;
    const { name, params } = matchRoute(routes, method, url.pathname.replace(/^\/api\/v4/, ""));
    const [input, handler] = routes[name];
    const known = Array.isArray(input) ? [...input, "page", "per_page"] : [];
    const unknown = [...url.searchParams.keys()].find((it) => !known.includes(it));
    if (unknown) throw new Error(`${name} has no parameter "${unknown}"`);
    (Array.isArray(input) ? z.undefined() : z.strictObject(input)).parse(body);
    const project = projects()[params.project - 1] ?? decodeURIComponent(params.project);
    if (!projects().includes(project)) throw new HttpError(404, "404 Project Not Found");
    return handler({ ...request, params, project, pull: params.iid && hosting.pull(params.iid) });
  }

  const fake = await serveFake("gitlab", hosting, answer, whenFinished);
  const { pulls } = fake;
  return Object.assign(fake, {
    tokenEnv: "GITLAB_TOKEN",
    pulls: async () =>
      (await pulls()).map((it) => (isDraft(it) ? { ...it, state: "draft", title: it.title.slice(7) } : it)),
  });
}
