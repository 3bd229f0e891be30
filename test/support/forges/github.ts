// A fake GitHub Enterprise. Each request and answer is held to GitHub's published REST and GraphQL schemas.

import { readFileSync } from "node:fs";
import { schema as published } from "@octokit/graphql-schema";
import Ajv from "ajv";
import { buildClientSchema, graphql } from "graphql";
import { onTestFinished } from "vitest";
import { Hosting, HttpError, matchRoute, PROJECT, pageOf, serveFake, WRITERS } from "./hosting.js";

const { operations, definitions } = JSON.parse(readFileSync(new URL("./github-schema.json", import.meta.url), "utf8"));
const ajv = new Ajv({ strict: false, allErrors: true }).addSchema({ definitions }, "github");
const graphSchema = buildClientSchema(published.json);

const resolve = (schema) => (schema.$ref ? definitions[schema.$ref.split("/").at(-1)] : schema);
const BLANKS = { string: "", integer: 0, number: 0, boolean: false };

/** Adds the required fields that the fake has nothing to say about. A field that the schema lacks is an error. */
function complete(given, value) {
  const schema = resolve(given);
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) {
    if (value == null && choices.some(({ type }) => type === "null")) return null;
    const fits = (it) => Object.keys(value ?? {}).every((key) => key in (resolve(it).properties ?? {}));
    const isWhole = (it) => (resolve(it).required ?? []).every((key) => key in (value ?? {}));
    return complete(choices.find((it) => fits(it) && isWhole(it)) ?? choices.find(fits) ?? choices[0], value);
  }
  if (schema.type === "array") return (value ?? []).map((item) => complete(schema.items, item));
  if (!schema.properties) return value ?? schema.enum?.[0] ?? BLANKS[schema.type] ?? {};
  const keys = new Set([
    ...(schema.required ?? []),
    ...Object.keys(value ?? {}).filter((key) => value[key] !== undefined),
  ]);
  const entries = [...keys].map((key) => {
    if (!schema.properties[key]) throw new Error(`GitHub's schema has no field "${key}" here`);
    return [key, complete(schema.properties[key], value?.[key])];
  });
  return Object.fromEntries(entries);
}

function requireValid(what, schema, value) {
  if (!ajv.validate(schema, value)) throw new Error(`${what}: ${ajv.errorsText()}`);
}

export async function startGitHub(folder, whenFinished = onTestFinished) {
  const hosting = new Hosting(folder);
  const user = (login) => ({ login });
  const link = (pull) => `${fake.url}/${PROJECT}/pull/${pull.number}`;
  const unprocessable = (message) => new HttpError(422, message);

  const simplePull = (pull) => ({
    ...{ number: pull.number, node_id: `PR_${pull.number}`, html_url: link(pull), title: pull.title, body: pull.body },
    ...{ user: user(pull.author), state: pull.state === "open" ? "open" : "closed", draft: pull.draft ?? false },
    merged_at: pull.state === "merged" ? "2026-01-01T00:00:00Z" : null,
    // While it is open, this is a trial merge.
    merge_commit_sha: pull.mergeCommit ?? "f".repeat(40),
    auto_merge: pull.autoMerge ? { merge_method: "squash" } : null,
    head: { ref: pull.branch, sha: pull.staleHead ?? hosting.head(pull), repo: { full_name: pull.project } },
    base: { ref: pull.base, sha: pull.baseAtStart },
  });
  function fullPull(pull) {
    const state =
      pull.state !== "open"
        ? "unknown"
        : !hosting.mergedTree(pull)
          ? "dirty"
          : hosting.isBlocked(pull)
            ? "blocked"
            : "clean";
    return { ...simplePull(pull), mergeable_state: state };
  }
  const comment = (pull, { id, author, text }) => ({
    id,
    user: user(author),
    body: text,
    html_url: `${link(pull)}#c${id}`,
  });
  const lineComment = (pull, it) => ({
    ...{ ...comment(pull, it), path: it.path, line: it.line, side: "RIGHT" },
    in_reply_to_id: it.thread === it.id ? undefined : it.thread,
  });
  const review = (pull, it) => ({
    ...comment(pull, it),
    state: { approve: "APPROVED", reject: "CHANGES_REQUESTED" }[it.verdict] ?? "COMMENTED",
  });
  function paged(items, url, wrap = (it) => it) {
    const page = pageOf(items, url, 30);
    return { body: wrap(page.items), headers: page.headers };
  }
  function whyNotMergeable(pull, sha) {
    if (pull.state !== "open") return "Pull Request is not mergeable";
    if (sha !== hosting.head(pull)) return "Head branch was modified. Review and try the merge again.";
    if (!hosting.mergedTree(pull)) return "Merge conflict: the pull request could not be merged.";
    return hosting.isBlocked(pull) ? "Required status check is expected." : undefined;
  }

  const REPO = "/repos/{owner}/{repo}";
  const PULL = `${REPO}/pulls/{pull_number}`;
  const routes = {
    [`GET ${REPO}`]: ({ params: { owner } }) => ({
      body: { allow_squash_merge: true, parent: owner === "owner" ? undefined : { full_name: PROJECT } },
    }),
    [`GET ${REPO}/pulls`]({ url }) {
      const isIt = (it) =>
        it.state === "open" && `${it.project.split("/")[0]}:${it.branch}` === url.searchParams.get("head");
      return paged(hosting.pulls.filter(isIt).map(simplePull), url);
    },
    [`POST ${REPO}/pulls`]({ body: { head, ...fields } }) {
      const [owner, branch] = head.split(":");
      if (hosting.pulls.some((it) => it.state === "open" && it.branch === branch))
        throw unprocessable("A pull request already exists");
      if (fields.body.length > 65_536) throw unprocessable("Body is too long");
      return { status: 201, body: fullPull(hosting.open({ ...fields, branch, project: `${owner}/app` })) };
    },
    [`GET ${PULL}`]: ({ pull }) => ({ body: fullPull(pull) }),
    [`PATCH ${PULL}`]: ({ pull, body }) => ({ body: fullPull(Object.assign(pull, body)) }),
    [`GET ${PULL}/reviews`]: ({ pull, url }) =>
      paged(
        pull.reviews.map((it) => review(pull, it)),
        url,
      ),
    [`POST ${PULL}/reviews`]({ pull, body }) {
      if (body.comments.some(({ path, line }) => !hosting.addedLines(pull, path).includes(line)))
        throw unprocessable("Line could not be resolved");
      for (const { path, line, body: text } of body.comments)
        hosting.addComment(pull, { author: "owner", path, line, text });
      pull.reviews.push({ id: hosting.nextId(), author: "owner", text: body.body });
      return { body: review(pull, pull.reviews.at(-1)) };
    },
    [`GET ${PULL}/comments`]: ({ pull, url }) =>
      paged(
        pull.comments.filter(({ path }) => path).map((it) => lineComment(pull, it)),
        url,
      ),
    [`POST ${PULL}/comments/{comment_id}/replies`]({ pull, params, body }) {
      const first = pull.comments.find(({ id, thread }) => id === Number(params.comment_id) && id === thread);
      if (!first) throw new HttpError(404, "Not Found");
      const { path, line, thread } = first;
      return {
        status: 201,
        body: lineComment(pull, hosting.addComment(pull, { author: "owner", path, line, thread, text: body.body })),
      };
    },
    [`PUT ${PULL}/merge`]({ pull, body }) {
      const message = whyNotMergeable(pull, body.sha);
      if (message) throw new HttpError(405, message);
      hosting.squash(pull);
      return { body: { merged: true, sha: pull.mergeCommit } };
    },
    [`PUT ${PULL}/merge-async`]({ pull, body }) {
      if (fake.isOldServer) throw new HttpError(404, "Not Found");
      if (pull.draft)
        return { status: 400, body: { status: "failed", details: { message: "Pull request is a draft." } } };
      const message = whyNotMergeable(pull, body.sha);
      if (!message && !hosting.hasQueue) hosting.squash(pull);
      const status = message ? "failed" : hosting.hasQueue ? "enqueued" : "merged";
      pull.isQueued = status === "enqueued";
      pull.mergeResult = { status, details: { message: message ?? status } };
      const details = {
        message: "",
        uuid: "u1",
        merge_method: body.merge_method,
        merge_action: "default",
        expected_head_sha: body.sha,
      };
      return { status: 202, body: { status: "pending", details } };
    },
    [`GET ${PULL}/merge-async/{uuid}`]: ({ pull }) => ({ body: pull.mergeResult }),
    [`GET ${REPO}/issues/{issue_number}/comments`]: ({ pull, url }) =>
      paged(
        pull.comments.filter(({ path }) => !path).map((it) => comment(pull, it)),
        url,
      ),
    [`POST ${REPO}/issues/{issue_number}/comments`]: ({ pull, body }) => ({
      status: 201,
      body: comment(pull, hosting.addComment(pull, { author: "owner", text: body.body })),
    }),
    [`GET ${REPO}/commits/{ref}/check-runs`]({ params, url }) {
      const runs = hosting.jobsAt(params.ref).map(({ id, name, state }) => ({
        ...{ id, name, app: { slug: "github-actions" }, html_url: `${fake.url}/${PROJECT}/runs/${id}` },
        status: state === "pending" ? "in_progress" : "completed",
        conclusion: { passed: "success", failed: "failure", cancelled: "cancelled" }[state] ?? null,
      }));
      return paged(runs, url, (check_runs) => ({ total_count: runs.length, check_runs }));
    },
    // With no status at all, GitHub says "pending".
    [`GET ${REPO}/commits/{ref}/status`]: () => ({ body: { state: "pending", statuses: [] } }),
    [`GET ${REPO}/actions/jobs/{job_id}/logs`]: ({ params, storage }) => ({
      status: 302,
      headers: { location: `${storage}/${params.job_id}` },
    }),
    [`GET ${REPO}/collaborators/{username}/permission`]: ({ params: { username } }) => ({
      body: { permission: WRITERS.includes(username) ? "write" : "read" },
    }),
  };

  const pullOf = ({ pullRequestId }) => hosting.pull(Number(/^PR_(\d+)$/.exec(pullRequestId)[1]));
  const rootValue = {
    repository: () => ({
      pullRequest: ({ number }) => ({
        isInMergeQueue: hosting.pull(number).isQueued === true,
        merged: hosting.pull(number).state === "merged",
        reviewThreads({ first, after }) {
          if (!(first >= 1 && first <= 100)) throw new Error("first must be from 1 to 100");
          const all = hosting.pull(number).comments.filter(({ id, thread, path }) => path && id === thread);
          const [from, to] = [Number(after ?? 0), Number(after ?? 0) + first];
          const nodes = all.slice(from, to).map(({ id, resolved = false }) => ({
            ...{ id: `T_${id}`, isResolved: resolved },
            comments: { nodes: [{ fullDatabaseId: String(id) }] },
          }));
          return { nodes, pageInfo: { hasNextPage: to < all.length, endCursor: String(to) } };
        },
      }),
    }),
    resolveReviewThread: ({ input }) =>
      Object.assign(
        hosting.pulls.flatMap(({ comments }) => comments).find(({ id }) => `T_${id}` === input.threadId),
        { resolved: true },
      ),
    markPullRequestReadyForReview: ({ input }) => Object.assign(pullOf(input), { draft: false }),
    disablePullRequestAutoMerge: ({ input }) => Object.assign(pullOf(input), { autoMerge: false }),
  };

  async function answer(request) {
    const { method, url, headers, body } = request;
    if (!headers["user-agent"]) throw new Error("GitHub requires a User-Agent");
    if (url.pathname === "/api/graphql") {
      const result = await graphql({
        schema: graphSchema,
        source: body.query,
        variableValues: body.variables,
        rootValue,
      });
      if (result.errors) throw result.errors[0];
      return { body: result };
    }
    const { name, params } = matchRoute(routes, method, url.pathname.replace(/^\/api\/v3/, ""));
    const { query, request: input, responses } = operations[name];
    const unknown = [...url.searchParams.keys()].find((it) => !query.includes(it));
    if (unknown) throw new Error(`${name} has no parameter "${unknown}"`);
    if (input) {
      requireValid(name, input, body);
      // This throws on a field that the schema does not have.
      complete(input, body);
    }
    const number = params.pull_number ?? params.issue_number;
    const { status = 200, ...result } = routes[name]({ ...request, params, pull: number && hosting.pull(number) });
    if (!(status in responses)) throw new Error(`${name} never answers ${status}`);
    if (responses[status]) {
      result.body = complete(responses[status], result.body);
      requireValid(`The answer to ${name}`, responses[status], result.body);
    }
    return { status, ...result };
  }

  const fake = await serveFake("github", hosting, answer, whenFinished);
  return Object.assign(fake, { tokenEnv: "GH_ENTERPRISE_TOKEN" });
}
