import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { GIT_WRAPPER } from "../../src/workspace/agent-git.js";
import { createApp } from "../support/app.js";
import { commitFiles, createRepository, git, writeFiles, writeProgram } from "../support/files.js";
import { say, shell } from "../support/model/replies.js";
import { scratchFolder } from "../support/scratch.js";

const FILES = { "a.txt": "one\n", ".gitignore": "*.log\n" };

test("the user's git folder is out of reach, and what the agent plants in its own never runs outside", async () => {
  const { agent, callAndWait, call, repo, folder } = await createApp({ files: FILES });
  git(repo, "remote", "add", "origin", "https://me:hunter2@example.com/a.git");
  git(repo, "config", "http.extraheader", "Authorization: hunter2");
  const mark = join(folder, "ran");
  const plant = `dir=$(git rev-parse --git-dir); git config -l > config.txt; ls ${repo}/.git > listed.txt
    touch ${repo}/.git/objects/x ${repo}/.git/x 2> /dev/null && echo wrote > wrote.txt
    mkdir -p $dir/hooks && printf '#!/bin/sh\\ntouch ${mark}' > $dir/hooks/reference-transaction && chmod +x $dir/hooks/*
    git config core.fsmonitor 'touch ${mark}'; git config filter.x.clean 'touch ${mark}; cat'; echo '* filter=x' > .gitattributes
    git add -A; git commit -qm Planted; rm $dir/index; ln -s ${mark} $dir/index`;
  writeFiles(folder, { "plant.sh": plant });
  agent.script(shell(`sh ${folder}/plant.sh`), say("Done."), shell("git log -1"), say("Done."));
  const task = await callAndWait("new", { request: "Go" });
  git(task.workspace, "commit", "--allow-empty", "-m", "By hand");
  await callAndWait("rerun", { task: 1 });
  await call("accept", { task: 1 });
  expect(git(repo, "show", "HEAD:config.txt")).toContain("url=https://example.com/a.git");
  expect(git(repo, "show", "HEAD:config.txt")).not.toContain("hunter2");
  expect(git(repo, "show", "HEAD:listed.txt")).toBe("objects\nworktrees");
  expect([mark, join(repo, "wrote.txt")].filter(existsSync)).toEqual([]);
});

test("an unfinished rebase keeps the task from being ready, and the next run can finish it", async () => {
  const { agent, callAndWait, call, repo } = await createApp({ files: FILES, settings: { repairRounds: 0 } });
  agent.script(
    shell("echo mine > a.txt && git commit -qam Mine && echo b > b.txt && git add . && git commit -qm B"),
    say("Done."),
  );
  await callAndWait("new", { request: "Go" });
  commitFiles(repo, { "a.txt": "theirs\n", "c.txt": "c\n" });
  agent.script(shell("git rebase main; echo both > a.txt"), say("Done."));
  const stuck = await callAndWait("rerun", { task: 1 });
  expect(stuck).toMatchObject({
    state: "failed",
    failure: { message: expect.stringContaining("rebase is unfinished") },
  });

  git(stuck.workspace, "add", "a.txt");
  agent.script(shell("git rebase --continue"), say("Done."));
  expect(await callAndWait("rerun", { task: 1 })).toMatchObject({ state: "ready" });
  expect((await call("diff", { task: 1 })).files.map(({ path }) => path)).toEqual(["a.txt", "b.txt"]);
});

test("the person can abort the agent's merge or rebase, and a rewind reaches its git too", async () => {
  const { agent, callAndWait, call, repo } = await createApp({ files: FILES, settings: { repairRounds: 0 } });
  agent.script(shell("echo mine > a.txt && git commit -qam Mine"), say("Done."));
  const { workspace } = await callAndWait("new", { request: "Go" });
  commitFiles(repo, { "a.txt": "theirs\n" });
  for (const operation of ["merge", "rebase"]) {
    agent.script(shell(`git ${operation} main`), say("Done."));
    expect((await callAndWait("rerun", { task: 1 })).state).toBe("failed");
    git(workspace, operation, "--abort");
    expect([git(workspace, "status", "--porcelain"), git(workspace, "log", "-1", "--format=%s")]).toEqual(["", "Mine"]);
  }
  await call("rewind", { task: 1, run: 1, before: true });
  agent.script(shell("git log -1 --format=%s > seen.log; git status --porcelain >> seen.log"), say("Done."));
  await callAndWait("rerun", { task: 1 });
  expect(execFileSync("cat", [join(workspace, "seen.log")], { encoding: "utf8" })).toMatch(/^Start\n/);
});

test("a stash, a side branch and deleted files can all be got back after the task has closed", async () => {
  const { agent, callAndWait, call, repo } = await createApp({ files: FILES });
  agent.script(
    shell("git switch -qc side && echo side > side.txt && git add . && git commit -qm Side && git switch -q -"),
    shell("echo stashed > a.txt && git stash -q && mkdir new && echo deleted > new/file.txt"),
    shell("rm -rf new && echo forced > kept.log && git add -f kept.log"),
    say("Done."),
  );
  const task = await callAndWait("new", { request: "Go" });
  expect(task).toMatchObject({ state: "ready", runs: [{ changedFiles: ["kept.log"] }] });
  const [, stash] = /git stash show -p (\w+)/.exec(task.warnings.join());
  await call("close", { task: 1 });
  git(repo, "gc", "--quiet", "--prune=now");
  expect(git(repo, "stash", "show", "-p", stash)).toContain("+stashed");
  const everything = git(repo, "log", "--all", "-p", "--format=");
  expect(["+side", "+deleted"].filter((line) => everything.includes(line))).toHaveLength(2);
  expect([git(repo, "branch", "--format=%(refname:short)"), git(repo, "stash", "list")]).toEqual(["main", ""]);
});

test("an approved push sends the agent's commits, and a fetch outside is seen inside", async () => {
  const { agent, callAndWait, repo, folder } = await createApp({ files: FILES });
  const remote = join(folder, "remote");
  git(folder, "clone", "--quiet", repo, remote);
  git(remote, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "Upstream");
  git(repo, "remote", "add", "origin", remote);
  agent.script(
    shell("git fetch origin"),
    shell("git merge -q origin/main && echo two > a.txt && git commit -qam Two"),
    shell("git push origin HEAD:refs/heads/pushed"),
    say("Done."),
  );
  const asked = [await callAndWait("new", { request: "Go" }), await callAndWait("allow", { task: 1 })];
  expect(asked.map(({ requests }) => requests[0].confined)).toEqual([false, false]);
  await callAndWait("allow", { task: 1 });
  expect(git(remote, "log", "--format=%s", "pushed")).toBe("Two\nUpstream\nStart");
});

test("the wrapper that macOS needs uses the private folder in the worktree, and nowhere else", () => {
  const folder = scratchFolder();
  const [worktree, own] = ["worktree", "own"].map((name) => createRepository(join(folder, name), { "sub/a": "" }));
  createRepository(join(worktree, "nested"));
  const wrapper = writeProgram(join(folder, "git"), GIT_WRAPPER);
  const env = { BATON_GIT: which.sync("git"), BATON_GIT_DIR: join(own, ".git"), BATON_WORKTREE: worktree };
  const gitDir = (cwd, ...args) =>
    execFileSync(wrapper, [...args, "rev-parse", "--absolute-git-dir"], { cwd, env, encoding: "utf8" }).trim();
  expect([gitDir(join(worktree, "sub")), gitDir(folder, "-C", "worktree"), gitDir(worktree, "-C", "nested")]).toEqual([
    join(own, ".git"),
    join(own, ".git"),
    join(worktree, "nested/.git"),
  ]);
});

test("a rebase crosses the project's settings files, and commits that the agent walks away from are named", async () => {
  const files = { ...FILES, ".claude/commands/x.md": "x\n", ".baton/notes.md": "n\n" };
  const { agent, callAndWait, repo } = await createApp({ files });
  agent.script(shell("echo two > a.txt && git commit -qam Two"), say("Done."));
  await callAndWait("new", { request: "Go" });
  commitFiles(repo, { ".claude/commands/x.md": "y\n", ".baton/notes.md": "m\n" });
  agent.script(shell("git rebase -q main && git status --short && git log --format=%s -1"), say("Done."));
  expect((await callAndWait("rerun", { task: 1 })).state).toBe("ready");
  expect(agent.heard.at(-1)).toBe("Two\n");

  agent.script(shell("git checkout -q main"), say("Done."));
  expect((await callAndWait("rerun", { task: 1 })).warnings.join()).toMatch(/left commits on .* so they will not land/);
});

test("outside the sandbox it is refused the person's stash, and a push of a branch that only it has", async () => {
  const { agent, callAndWait } = await createApp({ files: FILES });
  agent.script(
    shell("git stash && git pull"),
    shell("git switch -qc mine"),
    shell("git push origin mine"),
    say("Done."),
  );
  await callAndWait("new", { request: "Go" });
  expect(agent.heard).toEqual([
    expect.stringContaining("the stash is the person's"),
    "",
    expect.stringContaining("git push REMOTE HEAD:refs/heads/mine"),
  ]);
});

test("an ignored file of the person's outlasts the agent's git clean", async () => {
  const { agent, callAndWait, read, env } = await createApp({ files: FILES });
  agent.script(say("Done."), shell("git clean -fdxq"), say("Done."));
  const { workspace } = await callAndWait("new", { request: "Go" });
  writeFiles(workspace, { "notes.log": "Mine" });
  await callAndWait("rerun", { task: 1 });
  const kept = join(env.BATON_HOME, "tasks/1/kept");
  expect(existsSync(join(workspace, "notes.log"))).toBe(false);
  expect(readdirSync(kept).map((name) => read(`${name}/notes.log`, kept))).toEqual(["Mine"]);
});
