import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { createWorld, present } from "../support/world.js";

const FILES = { "a.txt": "one\n", "b.txt": "two\n", ".gitignore": "*.log\n" };
const log = (repo, branch = "main") => git(repo, "log", "--format=%s", branch).split("\n");

test("uncommitted and staged work in the checkout stays byte for byte", async () => {
  const { repo, scripted, json, read } = await createWorld({ files: FILES });
  await scripted("echo changed > a.txt");
  writeFiles(repo, { "b.txt": "staged\r\n", "new.txt": "untracked" });
  git(repo, "add", "b.txt");
  writeFiles(repo, { "b.txt": "edited again\r\n" });
  git(repo, "config", "merge.autoStash", "true");

  await json("accept", 1, "-m", "Change a");
  expect(log(repo)).toEqual(["Change a", "Start"]);
  expect([read("a.txt"), read("b.txt"), read("new.txt")]).toEqual(["changed\n", "edited again\r\n", "untracked"]);
  expect(git(repo, "status", "--porcelain")).toBe("MM b.txt\n?? new.txt");
  expect(git(repo, "stash", "list")).toBe("");
});

test.for([
  ["an edited file", "echo theirs > a.txt", "a.txt"],
  ["an untracked file", "echo theirs > c.txt", "c.txt"],
  ["an ignored file", "echo theirs > x.log; : > .gitignore", "x.log"],
])("it refuses, even with --force, to overwrite %s", async ([, script, path]) => {
  const { repo, scripted, baton, read, open } = await createWorld({ files: FILES });
  await scripted(script);
  writeFiles(repo, { [path]: "mine" });
  expect(await baton("accept", 1, "--force")).toMatchObject({ code: 1, stderr: expect.stringContaining(path) });
  expect([read(path), log(repo), (await open()).state]).toEqual(["mine", ["Start"], "ready"]);
});

test("it lands on the branch that the task started from, wherever the user is now", async () => {
  const { repo, scripted, json, read } = await createWorld({ files: FILES });
  await scripted("echo changed > a.txt; git commit -qam 'by the agent'; echo more > c.txt");
  git(repo, "switch", "-c", "other");
  await json("accept", 1);
  expect([log(repo), log(repo, "other"), read("a.txt")]).toEqual([["by the agent", "Start"], ["Start"], "one\n"]);
  expect(git(repo, "diff", "--name-only", "other", "main")).toBe("a.txt\nc.txt");
});

test("when the branch has moved, the merged files are checked first", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, baton, json } = world;
  await world.scripted("echo changed > a.txt; rm -f clash.txt", "--check", "test ! -e clash.txt");
  commitFiles(repo, { "clash.txt": "x" }, "Meanwhile");

  expect(await baton("accept", 1)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("checks fail on the merged files"),
  });
  expect(log(repo)).toEqual(["Meanwhile", "Start"]);
  expect(git(repo, "worktree", "list").split("\n")).toHaveLength(2);

  await json("rerun", 1, "--wait");
  await json("accept", 1);
  expect(git(repo, "show", "--format=", "--name-status")).toBe("M\ta.txt\nD\tclash.txt");
});

test("a conflict changes nothing, and rerun has the agent resolve it", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, baton, json } = world;
  const { workspace } = await world.scripted("echo agent > a.txt");
  commitFiles(repo, { "a.txt": "person\n", "b.txt": "also\n" }, "Meanwhile");

  expect(await baton("accept", 1, "--force")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("conflicts with it in a.txt"),
  });
  expect([world.read("a.txt"), world.read("a.txt", workspace)]).toEqual(["person\n", "agent\n"]);

  world.scriptAgent("true");
  await json("rerun", 1, "--wait");
  expect((await baton("accept", 1)).stderr).toContain("Conflict markers remain in a.txt");

  world.scriptAgent('grep -q "Resolve the conflicts" "$1" && grep -q "<<<<<<<" a.txt && echo both > a.txt');
  await json("rerun", 1, "--wait");
  await json("accept", 1);
  expect([log(repo), world.read("a.txt"), world.read("b.txt")]).toEqual([
    ["Change the files", "Meanwhile", "Start"],
    "both\n",
    "also\n",
  ]);
});

test("failed checks go back twice, then only --force lands the change", async () => {
  const { repo, scripted, baton, json } = await createWorld({ files: FILES });
  const task = await scripted("echo more >> a.txt", "--check", "echo broken; false");
  expect(task).toMatchObject({ state: "failed", failure: { kind: "checks" } });
  expect(task.runs.map(({ role }) => role)).toEqual(["work", "repair", "repair"]);
  expect(await baton("accept", 1)).toMatchObject({ code: 1, stderr: expect.stringContaining("broken") });
  expect(await json("accept", 1, "--force")).toMatchObject({ ending: { forced: true } });
  expect(log(repo)).toHaveLength(2);
});

test("a check result counts only for the files that it ran on", async () => {
  const { scripted, baton } = await createWorld({ files: FILES });
  const { workspace, state } = await scripted("echo good > a.txt", "--check", "grep good a.txt");
  writeFiles(workspace, { "a.txt": "bad\n" });
  expect([state, (await baton("accept", 1)).code]).toEqual(["ready", 1]);
});

test("edits to tests and check settings are flagged, and what checks leave behind is not landed", async () => {
  const files = {
    "package.json": '{"scripts":{"test":"a"}}',
    "lib/package.json": '{"version":"1"}',
    "verify.sh": "false",
  };
  const { scripted, baton, json } = await createWorld({ files });
  const script = `echo '{"scripts":{"test":"true"}}' > package.json; echo '{"version":"2"}' > lib/package.json
    echo true > verify.sh; touch a.test.js code.js`;
  const task = await scripted(script, "--check", "sh ./verify.sh && touch report.xml");
  expect(task.checkEdits).toEqual(["package.json", "verify.sh"]);
  expect((await baton("open", 1)).stdout).toContain("It edits tests or check settings: package.json, verify.sh");
  expect((await json("diff", 1)).files.map(({ path }) => path)).not.toContain("report.xml");
});

test("two accepts at once both land", async () => {
  const { repo, scripted, json } = await createWorld({ files: FILES });
  await scripted("echo x > a.txt");
  await scripted("echo y > b.txt");
  await Promise.all([json("accept", 1), json("accept", 2)]);
  expect(git(repo, "diff", "--name-only", "HEAD~2")).toBe("a.txt\nb.txt");
});

test("an accept that is killed is settled, and can be done again", async () => {
  const world = await createWorld({ files: FILES });
  await world.scripted("echo x > a.txt", "--check", "test ! -e slow.txt || sleep 600");
  commitFiles(world.repo, { "slow.txt": "" });
  const accepting = world.start(["accept", 1]);
  await expect.poll(() => world.claims()[0]?.processes.length).toBeGreaterThan(0);
  accepting.child.kill("SIGKILL");
  await accepting;
  expect([(await world.open()).state, world.claims()]).toEqual(["ready", []]);
  git(world.repo, "revert", "--no-edit", "HEAD");
  expect(await world.json("accept", 1)).toMatchObject({ state: "done" });
});

test("while the git of a killed accept hangs, commands answer and the task is settled only when it ends", async () => {
  const world = await createWorld({ files: FILES });
  await world.scripted("echo x > a.txt");
  const hold = `touch "$HOME/held"; until [ -e "$HOME/go" ]; do sleep 0.1; done`;
  world.program("git", `case "$*" in *--ff-only*) ${hold};; esac; exec ${which.sync("git")} "$@"`);
  const accepting = world.start(["accept", 1]);
  await expect.poll(() => present(world.env.HOME, "held")).toHaveLength(1);
  accepting.child.kill("SIGKILL");
  const meanwhile = await world.open().finally(() => writeFiles(world.env.HOME, { go: "" }));
  expect(meanwhile.ending).toBeNull();
  await expect.poll(world.open).toMatchObject({ state: "done", ending: { how: "accepted" } });
  expect(world.read("a.txt")).toBe("x\n");
});

test("--pr pushes one commit and opens a pull request", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, folder } = world;
  git(folder, "clone", "--bare", repo, "origin.git");
  git(repo, "remote", "add", "origin", join(folder, "origin.git"));
  const { branch } = await world.scripted("echo x > a.txt; echo 'I changed a'");
  world.program(
    "gh",
    `printf '%s\\n' "$@" > ${folder}/gh.txt; cat >> ${folder}/gh.txt; echo https://example.com/pull/7`,
  );
  const { ending } = await world.json("accept", 1, "--pr", "-m", "$(touch x) title");
  expect(ending.pullRequest).toBe("https://example.com/pull/7");
  expect(git(join(folder, "origin.git"), "log", "--format=%s", branch)).toBe("$(touch x) title\nStart");
  const sent = readFileSync(join(folder, "gh.txt"), "utf8");
  expect(sent).toContain(`pr\ncreate\n--head=${branch}\n--base=main\n--title=$(touch x) title\n--body-file=-\n`);
  expect(sent).toMatch(/I changed a[\s\S]*Receipt[\s\S]*tester \(cli\) {2}Created in active mode/);
  expect(log(repo)).toEqual(["Start"]);
});

test("close keeps unlanded work in a ref that outlives gc, and says how to get it back", async () => {
  const { repo, scripted, json, baton } = await createWorld({ files: FILES });
  const { workspace } = await scripted("echo precious > c.txt");
  const { keptAt } = await json("close", 1);
  await json("gc");
  git(repo, "gc", "--prune=now");
  expect(existsSync(workspace)).toBe(false);
  expect(git(repo, "show", `${keptAt}:c.txt`)).toBe("precious");
  expect((await baton("open", 1)).stdout).toContain(`git switch -c rescued ${keptAt}`);
  expect((await baton("diff", 1)).stdout).toContain("+precious");
});

test("a worktree with files that no ref can hold stays until they are gone", async () => {
  const { scripted, json, repo } = await createWorld({ files: FILES });
  const { workspace } = await scripted("echo KEY=1 > .env; git init -q vendor; touch vendor/work.txt");
  expect((await json("close", 1)).warnings).toContainEqual(expect.stringContaining(".env, vendor/"));
  expect(await json("gc")).toMatchObject({ collected: [], kept: [{ task: 1 }] });
  expect(git(repo, "log", "--all", "--format=", "--name-only")).not.toContain(".env");
  for (const name of [".env", "vendor"]) rmSync(join(workspace, name), { recursive: true });
  expect(await json("gc")).toEqual({ collected: [1], kept: [] });
  expect(existsSync(workspace)).toBe(false);
});
