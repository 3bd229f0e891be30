// A real Gitea on loopback, with the same controls as the fakes.

import { execFile, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import retry from "p-retry";
import which from "which";
import { ProcessFamily } from "../../../src/system/process-family.js";
import { ROOT } from "../environment.js";
import { freePort } from "../ports.js";
import { scratchFolder } from "../scratch.js";

// Found now, since a test may replace PATH.
const PROGRAM = which.sync("gitea", { nothrow: true }) ?? join(ROOT, "test/programs/.gitea/bin/gitea");
const PATH = `${dirname(which.sync("git"))}:/usr/bin:/bin`;
const PATIENCE = { retries: 300, factor: 1, minTimeout: 200 };

const settings = (folder, port) => `[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = ${folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[repository.pull-request]
DEFAULT_MERGE_STYLE = squash
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
`;

/** Returns a function that makes one repository on it. */
export async function startGitea(whenFinished) {
  const server = new ProcessFamily();
  const folder = scratchFolder((remove) => whenFinished(() => server.end().then(remove)));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  mkdirSync(join(folder, "home"));
  writeFileSync(join(folder, "app.ini"), settings(folder, port));
  // Gitea refuses to run as root.
  const asUser = process.getuid() === 0 ? ["unshare", "--map-user=65534", "--map-group=65534"] : [];
  const [command, ...prefix] = [...asUser, PROGRAM, "--work-path", folder, "--config", join(folder, "app.ini")];
  const env = { HOME: join(folder, "home"), USER: "gitea", PATH };
  const gitea = async (...args) =>
    (await promisify(execFile)(command, [...prefix, ...args], { env, cwd: folder })).stdout;
  await gitea("migrate");
  const admin = ["--admin", "--username=site", "--email=site@example.invalid", "--random-password", "--access-token"];
  const [adminToken] = /\b[0-9a-f]{40}\b/.exec(
    await gitea("admin", "user", "create", ...admin, "--access-token-scopes=all"),
  );
  server.add(spawn(command, [...prefix, "web"], { env, cwd: folder, stdio: "ignore" }).pid);

  async function api(user, method, path, body, authorization = `token ${adminToken}`) {
    const headers = { authorization, "content-type": "application/json", ...(user && { sudo: user }) };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
    const answer = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${answer}`);
    return answer && JSON.parse(answer);
  }
  await retry(() => api("", "GET", "/user"), PATIENCE);
  const tokens = {};
  for (const username of ["owner", "colleague", "stranger"]) {
    const password = "dummy-password";
    await api("", "POST", "/admin/users", {
      username,
      password,
      email: `${username}@example.invalid`,
      must_change_password: false,
    });
    const basic = `Basic ${btoa(`${username}:${password}`)}`;
    tokens[username] = (
      await api("", "POST", `/users/${username}/tokens`, { name: "tests", scopes: ["all"] }, basic)
    ).sha1;
  }

  let count = 0;
  return async () => {
    const name = `app${++count}`;
    const repo = `/repos/owner/${name}`;
    await api("owner", "POST", "/user/repos", { name, default_branch: "main" });
    await api("owner", "PUT", `${repo}/collaborators/colleague`, { permission: "write" });
    const remote = (user = "owner") => `${url}/${user}/${name}.git`;
    const summary = ({ user, body, path, position }) => ({ author: user.login, text: body, path, line: position });
    return {
      ...{ type: "gitea", url, project: `owner/${name}`, tokenEnv: "GITEA_TOKEN", token: tokens.owner, tokens, remote },
      gitSettings: `[credential "${url}"]\n\thelper = "!f() { echo username=site; echo password=${adminToken}; }; f"\n`,
      pushAddress: (user) => remote(user).replace("//", `//site:${adminToken}@`),
      async fork(user) {
        await api(user, "POST", `${repo}/forks`, {});
        await api(user, "PUT", `/repos/${user}/${name}/collaborators/site`, { permission: "write" });
      },
      openAs: async (user, { branch, title, body }) =>
        (
          await retry(
            () => api(user, "POST", `${repo}/pulls`, { head: `${user}:${branch}`, base: "main", title, body }),
            PATIENCE,
          )
        ).number,
      pulls: async () =>
        (await api("", "GET", `${repo}/pulls?state=all&sort=oldest`)).map(
          ({ number, title, body, state, merged, head, base }) => ({
            ...{
              number,
              body,
              title: title.replace("WIP: ", ""),
              head: head.sha,
              branch: head.label,
              base: base.ref,
              project: head.repo.full_name,
            },
            state: merged ? "merged" : title.startsWith("WIP: ") && state === "open" ? "draft" : state,
          }),
        ),
      setJob: (commit, context, state, log = "") =>
        api("colleague", "POST", `${repo}/statuses/${commit}`, {
          ...{ context, description: log.split("\n").at(-1) },
          state: { passed: "success", failed: "failure", pending: "pending" }[state],
        }),
      requireJob: (job) =>
        api("owner", "POST", `${repo}/branch_protections`, {
          ...{ rule_name: "main", enable_push: true },
          ...{ enable_status_check: true, status_check_contexts: [job] },
        }),
      review: (user, number, { verdict, comments = [] }) =>
        api(user, "POST", `${repo}/pulls/${number}/reviews`, {
          event: { approve: "APPROVED", reject: "REQUEST_CHANGES", unfinished: "PENDING" }[verdict] ?? "COMMENT",
          body: { reject: "See my comments.", unfinished: "Not yet" }[verdict] ?? "",
          comments: comments.map(({ path, line, text }) => ({ path, new_position: line, body: text })),
        }),
      comment: (user, number, body) => api(user, "POST", `${repo}/issues/${number}/comments`, { body }),
      async comments(number) {
        const all = await api("", "GET", `${repo}/issues/${number}/comments`);
        for (const review of await api("", "GET", `${repo}/pulls/${number}/reviews`))
          all.push(review, ...(await api("", "GET", `${repo}/pulls/${number}/reviews/${review.id}/comments`)));
        return all.filter(({ body }) => body).map(summary);
      },
      merge: (number) =>
        retry(() => api("colleague", "POST", `${repo}/pulls/${number}/merge`, { Do: "squash" }), PATIENCE),
      close: (number) => api("colleague", "PATCH", `${repo}/pulls/${number}`, { state: "closed" }),
    };
  };
}
