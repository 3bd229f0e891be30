// What the fake forges have in common: bare repositories, pull requests on them, and an HTTP server.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { git } from "../files.js";

export const PROJECT = "owner/app";
export const TOKEN = "dummy-forge-token-1";
export const WRITERS = ["owner", "colleague"];

export class HttpError extends Error {
  constructor(status, message, headers = {}) {
    super(message);
    Object.assign(this, { status, headers });
  }
}

export class Hosting {
  pulls = [];
  /** By commit. */
  jobs = new Map();
  requiredJobs = [];
  hasQueue = false;
  #ids = 100;

  constructor(folder) {
    this.root = join(folder, "hosted");
    this.forks = [];
    mkdirSync(this.path(), { recursive: true });
    git(this.path(), "init", "--bare", "--initial-branch=main");
  }

  path = (project = PROJECT) => join(this.root, `${project}.git`);
  nextId = () => ++this.#ids;
  git = (...args) => git(this.path(), "-c", "user.name=Forge", "-c", "user.email=forge@example.com", ...args);
  tip = (branch, project) => git(this.path(project), "rev-parse", `refs/heads/${branch}`);

  fork(user) {
    git(this.root, "clone", "--bare", this.path(), this.path(`${user}/app`));
    this.forks.push(`${user}/app`);
  }

  open({ project = PROJECT, branch, base = "main", author = "owner", ...rest }) {
    const pull = { number: this.pulls.length + 1, project, branch, base, author, state: "open", ...rest };
    this.pulls.push(Object.assign(pull, { comments: [], reviews: [], baseAtStart: this.tip(base) }));
    return pull;
  }

  pull(number) {
    const pull = this.pulls[number - 1];
    if (!pull) throw new HttpError(404, "Not Found");
    return pull;
  }

  head(pull) {
    if (pull.state === "open") pull.head = this.tip(pull.branch, pull.project);
    return pull.head;
  }

  /** Undefined if it conflicts. */
  mergedTree(pull) {
    const [head, base] = [this.head(pull), this.tip(pull.base)];
    if (pull.merge?.key === head + base) return pull.merge.tree;
    if (pull.project !== PROJECT) this.git("fetch", this.path(pull.project), pull.branch);
    pull.merge = { key: head + base };
    try {
      pull.merge.tree = this.git("merge-tree", "--write-tree", base, head);
    } catch (error) {
      if (error.status !== 1) throw error;
    }
    return pull.merge.tree;
  }

  jobsAt = (commit) => [...(this.jobs.get(commit)?.values() ?? [])];

  isBlocked(pull) {
    const passed = this.jobsAt(this.head(pull)).flatMap(({ name, state }) => (state === "passed" ? name : []));
    return !this.requiredJobs.every((name) => passed.includes(name));
  }

  squash(pull) {
    pull.mergeCommit = this.git("commit-tree", this.mergedTree(pull), "-p", this.tip(pull.base), "-m", pull.title);
    this.git("update-ref", `refs/heads/${pull.base}`, pull.mergeCommit);
    pull.state = "merged";
  }

  addComment(pull, { thread, ...fields }) {
    const id = this.nextId();
    pull.comments.push({ id, thread: thread ?? id, ...fields });
    return pull.comments.at(-1);
  }

  addedLines(pull, path) {
    this.mergedTree(pull);
    const diff = this.git("diff", "-U0", `${this.tip(pull.base)}...${this.head(pull)}`, "--", path);
    return [...diff.matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm)].flatMap(([, from, count = 1]) =>
      Array.from({ length: Number(count) }, (_, at) => Number(from) + at),
    );
  }
}

export function pageOf(items, { searchParams }, defaultSize) {
  const size = Math.min(Number(searchParams.get("per_page") ?? defaultSize), 100);
  const page = Number(searchParams.get("page") ?? 1);
  const headers =
    items.length > page * size ? { link: `<http://elsewhere.invalid/?page=${page + 1}>; rel="next"` } : {};
  return { items: items.slice((page - 1) * size, page * size), headers };
}

/** Matches a path against a template such as /pulls/{number}. */
export function matchRoute(routes, method, path) {
  for (const name of Object.keys(routes)) {
    const found = new RegExp(`^${name.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(`${method} ${path}`);
    if (found) return { name, params: { ...found.groups } };
  }
  throw new Error(`No such route: ${method} ${path}`);
}

async function listen(handler, whenFinished) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  whenFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Serves a fake, and gives the controls that the tests use on every forge. Any error but an HttpError is Baton's fault. */
export async function serveFake(type, hosting, answer, whenFinished) {
  const fake = { requests: [], problems: [], token: TOKEN, fault: undefined };
  // Logs are stored elsewhere, as GitHub's are.
  const storage = await listen((request, response) => {
    if (request.headers.authorization) fake.problems.push("The token was sent to the log store");
    response.end([...hosting.jobs.keys()].flatMap(hosting.jobsAt).find(({ id }) => `/${id}` === request.url)?.log);
  }, whenFinished);

  async function respond(request) {
    const raw = await text(request);
    const fault = await fake.fault?.(request);
    if (fault) throw fault;
    if (request.headers.authorization !== `Bearer ${fake.token}`) throw new HttpError(401, "Bad credentials");
    const body = raw ? JSON.parse(raw) : undefined;
    return answer({ method: request.method, url: new URL(request.url, url), headers: request.headers, body, storage });
  }

  const url = await listen(async (request, response) => {
    const {
      status = 200,
      headers,
      body,
    } = await respond(request).catch((error) => {
      if (!(error instanceof HttpError)) fake.problems.push(error.message);
      return {
        status: error instanceof HttpError ? error.status : 400,
        headers: error.headers,
        body: { message: error.message },
      };
    });
    const json = JSON.stringify(body) ?? "";
    const etag = `W/"${createHash("sha1").update(json).digest("hex")}"`;
    const isSame = status === 200 && request.method === "GET" && request.headers["if-none-match"] === etag;
    fake.requests.push({ method: request.method, path: request.url, status: isSame ? 304 : status });
    response
      .writeHead(isSame ? 304 : status, { ...headers, etag, "content-type": "application/json" })
      .end(isSame ? "" : json);
  }, whenFinished);
  whenFinished(() => {
    if (fake.problems.length > 0) throw new Error(`The fake ${type} was misused:\n${fake.problems.join("\n")}`);
  });

  return Object.assign(fake, {
    ...{ type, url, hosting, project: PROJECT, hasLogs: true, canResolve: true },
    // Git itself goes straight to the folder.
    gitSettings: `[url "${hosting.root}/"]\n\tinsteadOf = ${url}/\n`,
    remote: (user = "owner") => `${url}/${user}/app.git`,
    pushAddress: (user = "owner") => hosting.path(`${user}/app`),
    fork: async (user) => hosting.fork(user),
    openAs: async (author, { branch, title, body }) =>
      hosting.open({ project: `${author}/app`, author, branch, title, body }).number,
    pulls: async () =>
      hosting.pulls.map((it) => ({
        ...it,
        state: it.draft && it.state === "open" ? "draft" : it.state,
        head: hosting.head(it),
      })),
    async setJob(commit, name, state, log = "") {
      if (!hosting.jobs.has(commit)) hosting.jobs.set(commit, new Map());
      hosting.jobs.get(commit).set(name, { id: hosting.nextId(), name, state, log });
    },
    requireJob: async (name) => hosting.requiredJobs.push(name),
    async review(author, number, { verdict, comments = [] }) {
      if (verdict) hosting.pull(number).reviews.push({ id: hosting.nextId(), author, verdict, text: "" });
      for (const comment of comments) hosting.addComment(hosting.pull(number), { author, ...comment });
    },
    comment: async (author, number, text) => hosting.addComment(hosting.pull(number), { author, text }),
    comments: async (number) => [
      ...hosting.pull(number).comments,
      ...hosting.pull(number).reviews.filter(({ text }) => text),
    ],
    merge: async (number) => hosting.squash(hosting.pull(number)),
    async close(number) {
      hosting.head(hosting.pull(number));
      hosting.pull(number).state = "closed";
    },
  });
}
