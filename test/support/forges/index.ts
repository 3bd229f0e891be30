import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll } from "vitest";
import { commitFiles, git } from "../files.js";
import { startGitea } from "./gitea.js";
import { startGitHub } from "./github.js";
import { startGitLab } from "./gitlab.js";

export const FORGES = ["gitea", "github", "gitlab"];

/** Call it at the top of a test file, whose tests then share one Gitea. */
export function useForges() {
  const cleanUps = [];
  let gitea = null;
  afterAll(() => Promise.all(cleanUps.map((it) => it())));
  async function start(type, folder) {
    if (type !== "gitea") return { github: startGitHub, gitlab: startGitLab }[type](folder);
    gitea ??= startGitea((cleanUp) => cleanUps.push(cleanUp));
    return (await gitea)();
  }
  return async (type, site, settings) => host(await start(type, site.folder), site, settings);
}

/** Puts the repository of a world or an app on a forge, and gives a colleague a clone. */
export function host(forge, { folder, repo, env, settings: save }, { pullRequests, ...settings } = {}) {
  appendFileSync(join(env.HOME, ".gitconfig"), forge.gitSettings);
  env[forge.tokenEnv] = forge.token;
  save({
    forges: [{ type: forge.type, url: forge.url }],
    pullRequests: { pollSeconds: 0, ...pullRequests },
    ...settings,
  });
  git(repo, "remote", "add", "origin", forge.remote());
  git(repo, "push", forge.pushAddress(), "main");
  const clone = join(folder, "colleague");
  git(folder, "clone", forge.pushAddress(), clone);
  appendFileSync(join(clone, ".git/config"), "[user]\n\tname = Colleague\n\temail = colleague@example.com\n");

  /** Checks a branch out in the colleague's clone. */
  function fetch(branch, user) {
    git(clone, "fetch", forge.pushAddress(user), branch);
    git(clone, "checkout", "--detach", "FETCH_HEAD");
    return clone;
  }
  return Object.assign(forge, {
    fetch,
    show: (branch, path, user) => git(fetch(branch, user), "show", `HEAD:${path}`),
    log: (branch, user) => git(fetch(branch, user), "log", "--first-parent", "--format=%s").split("\n"),
    push(branch, files, { from = branch, user, message = "A colleague's commit" } = {}) {
      const commit = commitFiles(fetch(from, user), files, message);
      git(clone, "push", forge.pushAddress(user), `HEAD:refs/heads/${branch}`);
      return commit;
    },
  });
}
