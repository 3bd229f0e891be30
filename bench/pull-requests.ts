import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { openApp } from "../src/engine/app.js";
import * as features from "../src/features/index.js";
import { Poller } from "../src/features/pull-requests/poller.js";
import { addScriptAgent, git, writeFiles } from "../test/support/files.js";
import { startGitHub } from "../test/support/forges/github.js";
import { withSite } from "./measure.js";

const [COUNT, HOUR_MS, HOURLY_LIMIT] = [50, 3_600_000, 5000];

/** The hub's own poller, with default settings and an empty cache, on a clock that runs through an hour. */
export const pullRequests = () =>
  withSite(undefined, async ({ folder, env, repo, json }) => {
    const cleanUps = [];
    const forge = await startGitHub(folder, (cleanUp) => cleanUps.push(cleanUp));
    const settings = (more) =>
      writeFiles(env.BATON_HOME, {
        "config.json": JSON.stringify({ forges: [{ type: "github", url: forge.url }], ...more }),
      });
    appendFileSync(join(env.HOME, ".gitconfig"), forge.gitSettings);
    env.GH_ENTERPRISE_TOKEN = forge.token;
    git(repo, "remote", "add", "origin", forge.remote());
    git(repo, "push", forge.pushAddress(), "main");
    addScriptAgent(env, "script", "echo new > $BATON_TASK.txt");
    settings({ pullRequests: { pollSeconds: 0 } });
    for (let count = 0; count < COUNT; count++) {
      const { pullRequest } = await json("new", "Add a file", "--agent", "script", "--pr", "--wait");
      await forge.setJob(pullRequest.head, "test", "passed");
      await forge.review("colleague", pullRequest.number, { verdict: "approve" });
    }

    settings({});
    const app = openApp(env, features);
    const poller = new Poller(
      app,
      new AbortController().signal,
      (problem) => problem && cleanUps.push(() => Promise.reject(problem)),
    );
    forge.requests.length = 0;
    for (let [start, passed] = [Date.now(), 0]; passed < HOUR_MS; passed += 1000) await poller.pollDue(start + passed);
    const read = app.store.tasks.inStates(["in_review"]).filter(({ pullRequest }) => pullRequest.review === "approved");
    if (read.length !== COUNT) throw new Error("Not every pull request was read");
    app.store.db.close();
    await Promise.all(cleanUps.map((cleanUp) => cleanUp()));

    const row = { against: "GitHub's hourly limit", base: HOURLY_LIMIT, unit: "requests" };
    const counted = forge.requests.filter(({ status }) => status !== 304);
    return [
      { ...row, name: `${COUNT} quiet pull requests, for an hour`, value: counted.length, target: 0.1 },
      { ...row, name: "With the answers of 304, which GitHub does not count", value: forge.requests.length },
    ];
  });
