// The main path of a pull request. test/forges has the rest, on each forge.

import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { startGitLab } from "../support/forges/gitlab.js";
import { host } from "../support/forges/index.js";
import { say, write } from "../support/scripted-agent.js";

test("a draft is opened, reviewed, made ready and merged", async () => {
  const app = await createApp();
  const { agent, call, callAndWait } = app;
  const forge = host(await startGitLab(app.folder), app);
  agent.script(write("a.txt", "a\n"), say("Added a.\n\n## Commit message\nAdd a"));
  await callAndWait("new", { request: "Add a" });
  expect((await call("pr", { task: 1, draft: true })).pullRequest.state).toBe("draft");

  agent.script(say(JSON.stringify({ findings: [{ file: "a.txt", line: 1, summary: "Too short", command: null }] })));
  const review = await callAndWait("review", { from: "pr:1", agent: "alpha" });
  expect(review.requests).toMatchObject([{ kind: "post-review" }]);

  await call("pr-ready", { task: 1 });
  expect(await forge.pulls()).toMatchObject([{ state: "open", title: "Add a" }]);
  expect(await callAndWait("pr-merge", { task: 1 })).toMatchObject({ state: "done", pullRequest: { state: "merged" } });
});
