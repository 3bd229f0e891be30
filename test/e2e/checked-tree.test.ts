import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { createWorld, present } from "../support/world.js";

const FILES = { "a.txt": "one\n", "old.sh": "true\n", ".gitignore": "*.log\nnode_modules/\n" };
const IN_PLACE = ["--in-place", "--mode", "full-access"];
const setUp = (files = {}, settings = {}) =>
  createWorld({ files: { ...FILES, ...files }, settings: { repairRounds: 0, ...settings } });
const failedWith = (text) => ({ checkStatus: "failed", checks: [{ output: expect.stringContaining(text) }] });

test.for([
  ["a worktree", "sh strip.sh", []],
  ["place", "sh strip.sh", IN_PLACE],
  ["place, by its full path", "sh ROOT/strip.sh", IN_PLACE],
])("a filter's script is not run as an agent rewrote it in %s", async ([, command, options]) => {
  const world = await setUp({ "strip.sh": "cat\n", ".gitattributes": "*.nb filter=strip\n", "n.nb": "x\n" });
  git(world.repo, "config", "filter.strip.clean", command.replace("ROOT", world.repo));
  git(world.repo, "config", "filter.strip.smudge", "cat");
  git(world.repo, "config", "filter.strip.required", "true");
  // A file that is no older than the index is read again whenever the index is written.
  const script = `echo 'touch ${world.folder}/ran; cat' > strip.sh; echo y > n.nb; touch -t 209901010000 n.nb`;
  expect(await world.scripted(script, ...options)).toMatchObject({ state: "ready" });
  expect((await world.json("diff", 1)).diff).toContain("+y");
  expect(present(world.folder, "ran")).toEqual([]);
});

test("in place, a filter that needs no file of the project still runs", async () => {
  const world = await setUp({ ".gitattributes": "*.nb filter=upper\n" });
  git(world.repo, "config", "filter.upper.clean", "tr a-z A-Z");
  await world.scripted("echo quiet > n.nb", ...IN_PLACE);
  expect((await world.json("diff", 1)).diff).toContain("+QUIET");
});

test.for(["check", "setup"])(
  "an ignored file that the person writes during a %s outlasts the worktree",
  async (step) => {
    const waits = "touch started.log; until test -e notes.log; do sleep 0.05; done";
    const world = await setUp({}, step === "setup" ? { setup: waits } : { checks: [waits] });
    world.scriptAgent("echo x > a.txt");
    const { workspace } = await world.json("new", "Change a", "--agent", "script");
    await vi.waitUntil(() => existsSync(join(workspace, "started.log")), 20_000);
    writeFiles(workspace, { "notes.log": "mine\n" });
    await world.wait();
    await world.json("close", 1);
    await world.json("gc");
    const kept = join(world.env.BATON_HOME, "tasks/1/kept");
    expect(world.read("notes.log", join(kept, readdirSync(kept)[0]))).toBe("mine\n");
    expect((await world.baton("log", 1)).stdout).toContain("notes.log, started.log");
  },
);

test.for([
  ["an empty folder", [], "mkdir out", "echo hi > out/r.log", "will not have out/"],
  ["a mode that git ignores", ["core.fileMode", "false"], "chmod +x old.sh", "./old.sh", "gives old.sh"],
  ["line ends", ["core.autocrlf", "input"], "printf 'a\\r\\n' > f.txt", "test $(wc -c < f.txt) = 3", "gives f.txt"],
])("a check cannot pass thanks to %s", async ([, setting, script, check, reason]) => {
  const world = await setUp();
  if (setting.length > 0) git(world.repo, "config", ...setting);
  expect(await world.scripted(`echo x > a.txt; ${script}`, "--check", check)).toMatchObject(failedWith(reason));
  expect(await world.baton("accept", 1)).toMatchObject({ code: 1 });
});

test("a check runs in the workspace until an earlier one has left output there", async () => {
  const world = await setUp({}, { setup: "mkdir tmp" });
  const check = "pwd; if test -f old.sh; then cp old.sh built.log; fi; sh built.log";
  const first = await world.scripted("echo x > a.txt", "--check", check);
  expect(first.checks).toMatchObject([{ passed: true, output: `${first.workspace}\n` }]);
  world.scriptAgent("rm old.sh");
  expect(await world.json("rerun", 1, "--wait")).toMatchObject(failedWith("is not there: built.log"));
});

test("an install hides no hand edit to a package, made before it or after", async () => {
  const world = await setUp({ "package.json": "{}" });
  const packageOf = (name) => ({ [`node_modules/${name}/package.json`]: "{}", [`node_modules/${name}/i.sh`]: "false" });
  writeFiles(world.repo, { ...packageOf("old"), "node_modules/.package-lock.json": "{}" });
  const script = `echo x > a.txt; cd node_modules; echo true > old/i.sh
    for p in new other; do mkdir $p; echo {} > $p/package.json; echo false > $p/i.sh; done
    echo {} > .package-lock.json; touch -t 209901010000 new/i.sh`;
  const task = await world.scripted(script, "--check", "sh node_modules/old/i.sh");
  expect(task).toMatchObject(failedWith("will not have node_modules/"));
  const named = task.warnings.join().match(/node_modules\/[\w/.]+/g);
  expect(named.sort()).toEqual(["node_modules/new/i.sh", "node_modules/old/i.sh"]);
});

test("accept checks again where a stored pass does not name its tree", async () => {
  const world = await setUp();
  await world.scripted("echo true > x.log; echo '. ./x.log' > m.sh", "--check", "sh m.sh");
  const asReleased = JSON.stringify([{ command: "sh m.sh", passed: true, output: "", durationMs: 1 }]);
  const fields = "'$.runs[0].checks', json(?), '$.runs[0].outcome', 'succeeded', '$.failure', null";
  world.withDatabase((db) => db.prepare(`UPDATE tasks SET document = json_set(document, ${fields})`).run(asReleased));
  expect(await world.open()).toMatchObject({ checkStatus: "passed" });
  expect(await world.baton("accept", 1)).toMatchObject({ code: 1, stderr: expect.stringContaining("sh m.sh") });
});

test("a rewind in place names what it removes, which outlasts accept and gc", async () => {
  const world = await setUp();
  const { repo, json } = world;
  writeFiles(repo, { "my.log": "precious\n" });
  await world.scripted("echo node_modules/ > .gitignore; git commit -qm Agent .gitignore", ...IN_PLACE);
  writeFiles(repo, { "draft.txt": "draft\n" });
  const { stderr } = await world.baton("rewind", 1, "--run", 0);
  expect(stderr).toContain("removed draft.txt, my.log");
  await json("accept", 1);
  await json("gc");
  git(repo, "restore", /--source=\S+/.exec(stderr)[0], "--", "my.log");
  expect(world.read("my.log")).toBe("precious\n");
  await json("reopen", 1);
  await json("rewind", 1, "--undo");
  expect(world.read("draft.txt")).toBe("draft\n");
});

test("a rewind in place is refused once the person has moved to another commit", async () => {
  const world = await setUp();
  const { repo } = world;
  await world.scripted("echo x > a.txt", ...IN_PLACE);
  git(repo, "switch", "-c", "other");
  commitFiles(repo, { "mine.txt": "mine\n" });
  // A later run does not make the person's commit the task's.
  await world.json("rerun", 1, "Again", "--wait");
  expect(await world.baton("rewind", 1, "--run", 0)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has moved to another commit"),
  });
  expect(world.read("mine.txt")).toBe("mine\n");
});
