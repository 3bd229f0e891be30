import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createApp } from "../support/app.js";
import { commitFiles, git, writeProgram } from "../support/files.js";
import { HttpError } from "../support/forges/hosting.js";
import { useForges } from "../support/forges/index.js";
import { say, shell, write } from "../support/scripted-agent.js";

const hostOn = useForges();
const task = 1;

/** One task with an open pull request on the fake GitLab. */
async function inReview() {
  const app = await createApp({ files: { "a.txt": "one\ntwo\nthree\n", "b.txt": "b\n" } });
  const forge = await hostOn("gitlab", app);
  app.agent.script(write("a.txt", "one\n2\nthree\n"), say("Changed a.\n\n## Commit message\nChange a"));
  const { branch } = await app.callAndWait("new", { request: "Change a", pr: true });
  function rerun(...steps) {
    app.agent.script(...steps, say("Done."));
    return app.callAndWait("rerun", { task, message: "Go on" });
  }
  /** What the forge's "Update branch" does, after a new commit on main. */
  function updateBranch() {
    const main = forge.push("main", { "main.txt": "main\n" });
    git(forge.fetch(branch), "merge", "--no-edit", main);
    git(join(app.folder, "colleague"), "push", forge.pushAddress(), `HEAD:refs/heads/${branch}`);
  }
  const changedFiles = (name = branch) => forge.hosting.git("diff", "--name-status", `main...${name}`).split("\n");
  const sync = () => app.callAndWait("pr-sync", { task });
  return { ...app, forge, branch, rerun, updateBranch, changedFiles, sync };
}

const merging = (ref) => shell(`git add -A; git commit -m Mine; git merge --no-edit ${ref}`);

test("unpushed commits that the agent has merged stay unpublished, also past a colleague's conflict", async () => {
  const { forge, repo, branch, rerun, updateBranch, changedFiles } = await inReview();
  commitFiles(repo, { "private.txt": "not yet\n" }, "Unpushed");
  updateBranch();
  forge.push(branch, { "c.txt": "theirs\n" });
  await rerun(merging("main"), write("c.txt", "ours\n"), say("Done."), write("c.txt", "both\n"));
  expect([changedFiles(), forge.show(branch, "c.txt")]).toEqual([["M\ta.txt", "A\tc.txt"], "both"]);
});

test("the agent's own merge of the remote's branch is pushed as a merge", async () => {
  const { forge, repo, rerun, changedFiles } = await inReview();
  forge.push("main", { "main.txt": "main\n" });
  git(repo, "fetch", forge.pushAddress(), "main:refs/remotes/origin/main");
  await rerun(merging("origin/main"), write("c.txt", "c\n"));
  expect(changedFiles()).toEqual(["M\ta.txt", "A\tc.txt"]);
});

test("a force-push that drops a merge of the base does not make the next push undo the base", async () => {
  const { forge, branch, rerun, updateBranch, changedFiles, sync } = await inReview();
  const before = forge.hosting.tip(branch);
  updateBranch();
  await sync();
  forge.hosting.git("update-ref", `refs/heads/${branch}`, before);
  await sync();
  await rerun(write("c.txt", "c\n"));
  expect(changedFiles()).toEqual(["M\ta.txt", "A\tc.txt"]);
});

test("a colleague's secret holds up no push, and a change that the formatter takes back makes no commit", async () => {
  const { forge, repo, branch, rerun, sync } = await inReview();
  forge.push(branch, { "fixture.txt": `ghp_${"aB3".repeat(12)}\n` });
  await sync();
  writeProgram(join(repo, ".git/hooks/pre-commit"), "sed -i 's/ *$//' b.txt; git add -u");
  expect(await rerun(write("b.txt", "b  \n"))).toMatchObject({ state: "in_review", pullRequest: { unpushed: false } });
  expect(forge.log(branch)).toEqual(["A colleague's commit", "Change a", "Start"]);
});

test("a pull request that is opened again is followed again, and after its merge only what is new goes into the next", async () => {
  const { forge, call, rerun, changedFiles, sync } = await inReview();
  for (const action of ["pr-sync", "pr"]) {
    await forge.close(1);
    await sync();
    forge.hosting.pull(1).state = "open";
    await call("reopen", { task });
    expect(await call(action, { task })).toMatchObject({ state: "in_review", pullRequest: { number: 1 } });
  }
  await forge.merge(1);
  await sync();
  await call("reopen", { task });
  await rerun(write("a.txt", "one\nII\nthree\n"));
  const { branch } = forge.hosting.pull(2);
  expect([changedFiles(branch), forge.show(branch, "a.txt")]).toEqual([["M\ta.txt"], "one\nII\nthree"]);
});

test("options that can't work are refused, and --auto gives CI time to start", async () => {
  const { repo, call, refusal, sync } = await inReview();
  git(repo, "branch", "local");
  expect(await refusal("new", { request: "More", pr: true, base: "local" })).toContain("origin has no branch local");
  expect(await refusal("pr", { task, onto: "local" })).toContain("is open against main");
  expect(await refusal("pr", { task, draft: true })).toContain("is no draft");
  expect((await call("pr-merge", { task, auto: true })).state).toBe("in_review");
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 6 * 60_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  expect((await sync()).state).toBe("done");
});

test("a comment that quotes Baton is heard, and one that was answered is not answered by the next task", async () => {
  const { forge, agent, call, callAndWait, sync } = await inReview();
  await forge.comment("colleague", 1, "Add c");
  agent.script(write("c.txt", "c\n"), say("c1 done: Added."), say("c2 answer: Yes."), say("c1 done: It is there."));
  await sync();
  await forge.comment("colleague", 1, `Sure?\n\n${(await forge.comments(1))[1].text.replace(/^/gm, "> ")}`);
  await sync();
  expect(agent.jobs[2].prompt).toContain("Sure?");
  await call("mark-comments", { task, ids: ["c1"], status: "pending" });
  await sync();
  expect((await forge.comments(1)).at(-1).text).toContain("It is there.\n\nNothing was changed.");

  await call("close", { task });
  expect(await callAndWait("new", { from: "pr:1" })).toMatchObject({ state: "in_review", runs: [] });
});

test("the findings of a posted review reach the task that follows the pull request", async () => {
  const { agent, callAndWait, sync } = await inReview();
  const findings = [{ file: "a.txt", line: 2, summary: "Write it out", command: null }];
  agent.script(say(JSON.stringify({ findings })), say("c1 answer: No.\nc2 answer: Seen."));
  await callAndWait("review", { from: "pr:1", agent: "alpha" });
  await callAndWait("allow", { task: 2 });
  await sync();
  expect(agent.jobs[2].prompt).toContain("On a.txt:2\n> 2\nWrite it out");
  expect((await sync()).runs).toHaveLength(2);
});

test("a failed step stops showing once it has nothing left to do, and a merge whose answer is lost ends the task", async () => {
  const { forge, call, sync } = await inReview();
  const head = (await forge.pulls())[0].head;
  await forge.setJob(head, "test", "failed");
  forge.fault = ({ url }) => url.endsWith("/trace") && new HttpError(502, "Bad gateway");
  expect((await sync()).pullRequest.problem).toContain("HTTP 502");
  await forge.setJob(head, "test", "passed");
  expect((await sync()).pullRequest.problem).toBeNull();
  forge.fault = ({ method }) => method === "PUT" && forge.merge(1) && new HttpError(504, "Timeout");
  expect((await call("pr-merge", { task })).state).toBe("done");
});

test("a race with no winner gets its pull request from the candidate that is named", async () => {
  const app = await createApp();
  const forge = await hostOn("gitlab", app);
  app.agent.script(write("c.txt", "alpha\n"), say("Done."));
  app.addAgent("beta").script(write("c.txt", "beta\n"), say("Done."));
  const { runs } = await app.callAndWait("race", { request: "Add c", agents: ["alpha", "beta"], checks: ["false"] });
  const run = runs.find(({ agent }) => agent === "beta").number;
  expect(await app.call("pr", { task, run, force: true })).toMatchObject({
    state: "in_review",
    pullRequest: { unpushed: false },
  });
  expect(forge.show(forge.hosting.pull(1).branch, "c.txt")).toBe("beta");
});
