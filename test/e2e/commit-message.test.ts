import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git } from "../support/files.js";
import { say, write } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

const LONG = "Could you please have a look at why the client gives up so early when the server is briefly unavailable";
const landed = (repo, branch = "HEAD") => git(repo, "log", "-1", "--format=%B", branch);
const start = ({ json, scriptAgent }, script, ...more) => {
  scriptAgent(script);
  return json("new", LONG, "--agent", "script", "--wait", ...more);
};

test("the agent is shown the log's style, and its message names the commit, the task and the branch", async () => {
  const world = await createWorld({ agents: [] });
  commitFiles(world.repo, { "b.txt": "" }, "feat(api): add b");
  world.model.script(
    write("a.txt", "x"),
    say("Raised it.\n\n## Commit message\n```\nfix(api): retry on 503\n\nWhy.\n```"),
  );
  const task = await world.json("new", LONG, "--agent", "builtin", "--wait");
  expect(world.model.requests[0].text).toContain("latest commits:\n- feat(api): add b\n- Start");
  expect(task).toMatchObject({
    title: "fix(api): retry on 503",
    commitMessage: "fix(api): retry on 503\n\nWhy.",
    branch: expect.stringMatching(/^baton\/1-\w+-fix-api-retry-on-503$/),
    runs: [{ result: "Raised it." }],
  });
  expect(git(task.workspace, "branch", "--show-current")).toBe(task.branch);
  expect((await world.baton("open", 1)).stdout).toContain("Commit message\n  fix(api): retry on 503");
  await world.json("accept", 1);
  expect([landed(world.repo), git(world.repo, "branch")]).toEqual([task.commitMessage, "* main"]);
});

test("the agent's own commits give the message, and a rewind takes it back with the files", async () => {
  const world = await createWorld();
  const first = await start(world, "echo 1 > a.txt; git add -A; git commit -qm 'Retry on 503' -m Why.");
  expect(first.commitMessage).toBe("Retry on 503\n\nWhy.");
  world.scriptAgent("echo 2 > a.txt; git commit -qam 'Cover timeouts'");
  expect((await world.json("rerun", 1, "--wait")).commitMessage).toBe("Retry on 503\n\nWhy.\n\n- Cover timeouts");
  expect((await world.json("rewind", 1, "--run", 1)).commitMessage).toBe(first.commitMessage);

  const unnamed = { title: expect.stringMatching(/^Could you/), branch: expect.stringContaining("could-you") };
  expect(await world.json("rewind", 1, "--run", 0)).toMatchObject(unnamed);
  world.scriptAgent("echo 3 > b.txt");
  expect(await world.json("rerun", 1, "--wait")).toMatchObject({ ...unnamed, commitMessage: "Update b.txt" });
  expect(await world.json("rewind", 1, "--run", 1)).toMatchObject({ title: "Retry on 503" });
  expect(await world.json("rewind", 1, "--run", 3)).toMatchObject({ ...unnamed, commitMessage: "Update b.txt" });
});

test("with no message from the agent, a long request is never cut off to make one", async () => {
  const world = await createWorld();
  await start(world, "echo 1 > a.txt");
  await world.json("accept", 1);
  expect(landed(world.repo)).toBe("Update a.txt");
});

test("the person's message outlasts later runs, and can be edited at accept", async () => {
  const world = await createWorld();
  await start(world, "echo 1 > a.txt; printf '## Commit message\\nTheirs'");
  expect(await world.json("message", 1, "Mine\r\n\r\nBody")).toMatchObject({ title: "Mine" });
  await world.json("rerun", 1, "--wait");
  expect((await world.baton("message", 1)).stdout).toBe("Mine\n\nBody\n");
  await world.start(["accept", 1, "--edit"], { env: { EDITOR: "sed -i s/Mine/Edited/" } });
  expect(landed(world.repo)).toBe("Edited\n\nBody");
});

test("beside a branch called baton, tasks take another prefix", async () => {
  const world = await createWorld();
  git(world.repo, "branch", "baton");
  expect(await world.scripted("echo 1 > a.txt", "--check", "test -e a.txt")).toMatchObject({
    state: "ready",
    branch: expect.stringMatching(/^baton-task\//),
  });
  commitFiles(world.repo, { "b.txt": "" });
  await world.json("accept", 1);
  expect(git(world.repo, "branch")).toBe("  baton\n* main");
});

test("--base starts from a branch, local or remote, and lands there", async () => {
  const world = await createWorld();
  const { repo, folder, json } = world;
  git(folder, "clone", repo, "origin");
  git(join(folder, "origin"), "switch", "-c", "release");
  git(
    join(folder, "origin"),
    "-c",
    "user.name=T",
    "-c",
    "user.email=t@example.com",
    "commit",
    "--allow-empty",
    "-m",
    "Release",
  );
  git(repo, "remote", "add", "origin", join(folder, "origin"));
  git(repo, "fetch", "origin");
  git(repo, "tag", "v1");
  git(repo, "branch", "old");
  commitFiles(repo, { "later.txt": "" }, "Later");

  const cases = { "origin/release": ["release", "Release"], old: ["old", "Start"], v1: ["main", "Later"] };
  for (const [base, [target, parent]] of Object.entries(cases)) {
    const task = await world.scripted("ls > seen.txt", "--base", base);
    await json("accept", task.id);
    expect([task.target, landed(repo, `${target}~`), git(repo, "show", `${target}:seen.txt`)]).toEqual([
      target,
      parent,
      "README.md\nseen.txt",
    ]);
  }
  expect(await world.baton("new", "Go", "--agent", "script", "--base", "nowhere")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no such branch, tag or commit"),
  });
});
